"""Folds, rows that belong together, metrics, the one procedure, curves and intervals."""
