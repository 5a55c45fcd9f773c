"""A run on disk: its records, crops and summary."""
