"""The whole job: select, compare, checks, stability and the saved selection."""
