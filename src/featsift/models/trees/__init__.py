"""Trees on byte codes: the coding, the grower and the forest."""
