"""Fitted models as plain numbers, and back."""
