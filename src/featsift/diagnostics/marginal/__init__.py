"""Each column against the target, on its own."""
