"""Fits a model, with the same code that later scores."""
