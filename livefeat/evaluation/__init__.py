"""Measures a system against labelled pictures and clips."""
