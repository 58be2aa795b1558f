"""A file per kind of target, and the table of kinds."""
