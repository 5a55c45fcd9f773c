"""The transform prior: which affine maps from face space to a frame are likely, and the regions that follow."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from livefeat.vision.landmarks import Array

SCALE_BOUNDS = (0.62, 1.5)
"""A face's scale, relative to that of the place where it is sought."""
_SIGNED = np.array(((1, 0, -1, 0), (0, 1, 0, -1)), np.float32)


class Parts(NamedTuple):
    """A linear map as scale * rotation * diag(e^squeeze, e^-squeeze) * [[1, shear], [0, 1]] * reflection."""

    reflected: Array
    shear: Array
    squeeze: Array
    rotation: Array
    scale: Array


def decompose(maps: Array) -> Parts:
    """Split affine maps (..., 2, 3). The translation is their last column; the reflection swaps x and y."""
    a, b, c, d = maps[..., 0, 0], maps[..., 0, 1], maps[..., 1, 0], maps[..., 1, 1]
    determinant = a * d - b * c
    reflected = determinant < 0
    x, y = np.where(reflected, b, a), np.where(reflected, d, c)
    area, first = abs(determinant) + 1e-12, x * x + y * y + 1e-12
    return Parts(reflected, (a * b + c * d) / first, 0.5 * np.log(first / area), np.arctan2(y, x), np.sqrt(area))


def recompose(shear: Array, squeeze: Array, rotation: Array, scale: Array) -> Array:
    """The linear maps (..., 2, 2), without reflection, that have these parts."""
    cos, sin, wide, tall = np.cos(rotation), np.sin(rotation), scale * np.exp(squeeze), scale * np.exp(-squeeze)
    parts = (cos * wide, cos * wide * shear - sin * tall, sin * wide, sin * wide * shear + cos * tall)
    return np.stack(parts, axis=-1).reshape(*np.shape(shear), 2, 2)


@dataclass
class TransformPrior:
    spread: Array
    """(3,) the standard deviations of shear, squeeze and rotation, which are independent and centred on zero."""
    regions: Array
    """(12, 12, 4) confidence regions: where the second feature may lie, as xyxy relative to the first."""

    def log_probability(self, maps: Array) -> Array:
        """Relative to the identity's. It is -inf for a reflection or a scale out of bounds."""
        reflected, shear, squeeze, rotation, scale = decompose(maps)
        exponent = self._curvatures.dot(np.square((shear, squeeze, rotation)))
        return np.where(reflected | (scale < SCALE_BOUNDS[0]) | (scale > SCALE_BOUNDS[1]), -np.inf, exponent)

    def compatible(self, features: Array, positions: Array) -> Array:
        """(..., n, n) whether candidate j is in candidate i's confidence region, for features (..., n)."""
        bounds = self._bounds.take(features[..., :, None] * len(self.regions) + features[..., None, :], 0)
        signed = positions.dot(_SIGNED)
        return (signed[..., None, :, :] - signed[..., :, None, :] < bounds).view(np.uint32)[..., 0] == 0

    @cached_property
    def _curvatures(self) -> Array:
        return (-0.5 / self.spread**2).astype(np.float32)

    @cached_property
    def _bounds(self) -> Array:
        """The regions as lower bounds on x, y, -x and -y."""
        return (self.regions * (1, 1, -1, -1)).reshape(-1, 4).astype(np.float32)
