"""Geometry, detectors, topology, triplets and appearance: arrays in, arrays out."""
