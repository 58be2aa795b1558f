"""The elastic-net path, on any loss."""
