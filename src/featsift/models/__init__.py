"""What predicts: a file or folder per model, and the table of their names."""
