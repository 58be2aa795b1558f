"""The default method: a screen, then a greedy search that helps the rows still confused."""
