"""`compare`, its protocols, and its result."""
