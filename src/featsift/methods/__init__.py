"""The selectors: a base class, a folder per family, and the table of names."""
