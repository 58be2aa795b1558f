"""Figures and the HTML page, from plain data."""
