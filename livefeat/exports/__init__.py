"""What is made from a run: tables, videos and the report."""
