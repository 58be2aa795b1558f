"""Any input becomes one Table: names, column kinds, target and codes."""
