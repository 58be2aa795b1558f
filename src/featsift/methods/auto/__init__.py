"""The default method: a screen, then the search that suits the table."""
