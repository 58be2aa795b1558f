"""Selectors that rank by a random forest."""
