"""Which columns can be claimed, at a false discovery rate."""
