"""Folds, metrics, default models and the top-k curve."""
