"""Rows that belong together, found by how much more alike they are than other rows."""
