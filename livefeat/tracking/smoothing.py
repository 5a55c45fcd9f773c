"""Steadies points without making them lag."""

from math import exp
from operator import mul, sub, truediv

_RESTING_RATE = 2.5
"""Per second: how fast the points follow a face at rest."""
_CATCHING_UP = 60.0
"""What is added to that rate when a point is behind by its expected error. It grows with the distance squared."""


def smooth(
    previous: list[complex], points: list[complex], errors: list[float], scale: float, seconds: float
) -> list[complex]:
    """Move `previous` toward `points`, whose expected errors are `errors` times `scale`.

    A gap that noise could explain is closed slowly and a larger one at once. A gap that all the points share is
    motion, however small, so it counts for more.
    """
    gaps = list(map(sub, points, previous))
    scaled = list(map(truediv, gaps, errors))
    rate = -seconds * _CATCHING_UP / scale**2
    shared = 3 * rate * abs(sum(scaled) / len(scaled)) ** 2 - seconds * _RESTING_RATE
    left = [exp(shared + rate * size * size) for size in map(abs, scaled)]
    return list(map(sub, points, map(mul, gaps, left)))
