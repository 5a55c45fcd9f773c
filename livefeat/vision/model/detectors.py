"""The fine likelihood-ratio detectors, and how far they are trusted."""

import math
from dataclasses import dataclass

import numpy as np

from livefeat.vision.landmarks import Array

REGION = 5
"""The side of a confidence region, in FINE pixels."""


@dataclass
class Detectors:
    """Each feature's log likelihood ratio at a patch: sum_k weight_k * (filter_k . patch + offset_k)^2 + bias."""

    filters: Array
    """(12, filters, pixels)"""
    offsets: Array
    """(12, filters, 1)"""
    weights: Array
    """(12, 1, filters)"""
    bias: Array
    """(12, 1, 1)"""

    @property
    def side(self) -> int:
        """The side of a patch, in pixels."""
        return math.isqrt(self.filters.shape[-1])

    def score(self, patches: Array) -> Array:
        """(12, pixels, n) -> (12, 1, n), of arrays or of tensors."""
        return self.weights @ (self.filters @ patches + self.offsets) ** 2 + self.bias


@dataclass
class Trust:
    """The weights of the three sources of evidence in topology refinement."""

    appearance_precision: Array
    """(24, 24) the inverse covariance of the appearance model's errors, each over the size it predicts for it."""
    detector_gains: Array
    """(24,) for x0, y0, x1, ..."""
    topology_gain: Array
    """()"""


def grid_positions(side: int) -> Array:
    """(side^2, 2) the (x, y) of a square grid's positions, row by row, measured from its centre."""
    steps = np.arange(side, dtype=np.float32) - (side - 1) / 2
    return np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
