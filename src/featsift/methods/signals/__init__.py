"""Distinct signals at a false discovery rate. `search.py` runs the stages in order."""
