"""Greedy selection by mutual information or by F and correlation."""
