"""Steadies points without making them lag."""

import numpy as np

from livefeat.vision.landmarks import Array

_RESTING_RATE = 2.5
"""Per second: how fast the points follow a face at rest."""
_CATCHING_UP = 60.0
"""What is added to that rate when a point is behind by its expected error. It grows with the distance squared."""


def smooth(previous: Array, points: Array, errors: Array, seconds: float) -> Array:
    """Move complex points `previous` toward `points`, whose expected errors are in the same unit.

    A gap that noise could explain is closed slowly and a larger one at once. A gap that all the points share is
    motion, however small, so it counts for more.
    """
    gaps = points - previous
    scaled = gaps / errors
    shared = _RESTING_RATE + 3 * _CATCHING_UP * abs(sum(scaled.tolist()) / len(scaled)) ** 2
    return points - gaps * np.exp(abs(scaled) ** 2 * (-seconds * _CATCHING_UP) - seconds * shared)
