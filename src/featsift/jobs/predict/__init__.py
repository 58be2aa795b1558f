"""The kept model: its file, its predictions, and its test on another cohort."""
