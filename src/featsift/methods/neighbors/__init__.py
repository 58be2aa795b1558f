"""Scores from each row's nearest neighbours."""
