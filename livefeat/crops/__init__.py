"""Aligned crops and their quality."""
