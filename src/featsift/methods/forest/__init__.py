"""Random forests grown only to rank columns."""
