"""Robust sparse regression under l2,p norms."""
