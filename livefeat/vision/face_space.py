"""Face space, in which all faces line up, and the pictures that are taken in it.

Its unit is the face unit, and its origin lies near the middle of the head's outline at any yaw. A *registration* is
the similarity from face space to a frame.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from livefeat.vision.geometry import Similarity
from livefeat.vision.landmarks import Array

NOISE_VARIANCE = 2.0
"""Grey levels squared, added to every contrast: flat areas stay flat, yet a face in near darkness still shows."""


class View(NamedTuple):
    """A square grey picture centred on the origin of face space."""

    unit: int
    """Pixels per face-space unit."""
    side: int

    def to_frame(self, registration: Similarity) -> Similarity:
        """The map from this view's pixels to the frame's."""
        step = registration.factor / self.unit
        return Similarity(step, registration.centre - step * (self.side - 1) * (0.5 + 0.5j))

    def to_pixels(self, points: Array) -> Array:
        """Face-space points (..., 2) in this view's pixels."""
        return points * self.unit + (self.side - 1) / 2


PLACE = View(unit=10, side=32)
"""What the feature detectors see of a promising place, at whatever roll the face has."""
APPEARANCE = View(unit=16, side=48)
"""What the appearance model and the descriptor see of a registered face."""
FINE = View(unit=32, side=96)
"""The same at twice the resolution, for the fine detectors."""
_INNER = slice(8, 40), slice(10, 38)
"""The part of an APPEARANCE view that is all face."""


def local_contrast(picture: Array, window: int = 9) -> Array:
    """(picture - mean) / sqrt(variance + noise) as float32, with the mean and variance of a window about each pixel."""
    detail = picture.astype(np.float32)
    detail -= cv2.blur(detail, (window, window))
    variance: Array = cv2.blur(detail * detail, (window, window))
    variance += NOISE_VARIANCE
    detail /= np.sqrt(variance, out=variance)
    return detail


def view_difference(first: Array, second: Array) -> float:
    """The root mean square difference of two views' inner parts, in grey levels."""
    inner = first[_INNER]
    return cv2.norm(inner, second[_INNER]) / math.sqrt(inner.size)


def view_contrast(view: Array) -> float:
    return float(cv2.meanStdDev(view[_INNER])[1][0, 0]) + 1
