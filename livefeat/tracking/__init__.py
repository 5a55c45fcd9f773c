"""Tracks, identity and smoothing."""
