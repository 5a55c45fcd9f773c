"""Placing the points of a face whose registration is roughly known."""
