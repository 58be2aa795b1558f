"""What to know before trusting a selection: checks, stability, stand-ins and drift."""
