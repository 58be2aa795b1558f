"""`select`, its result, and the saved selection."""
