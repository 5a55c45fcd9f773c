"""Face space, in which all faces line up, and the pictures that are taken in it.

Its origin is the centroid of the mean face's points and its unit is that face's eye distance. A *registration* is the
2x3 map from face space to a frame.
"""

from typing import NamedTuple

import cv2
import numpy as np

from livefeat.vision.geometry import Rows
from livefeat.vision.landmarks import LEFT_EYE, MOUTH_CENTER, NOSE_TIP, RIGHT_EYE, Array
from livefeat.vision.picture import Pyramid, reduce


class Split(NamedTuple):
    """A picture as `mean + contrast * normalised`, all float32."""

    pixels: Array
    mean: Array
    contrast: Array
    normalised: Array


class View(NamedTuple):
    """A square picture centred on the origin of face space."""

    unit: int
    """Pixels per face-space unit."""
    side: int
    window: int
    """The side of the neighbourhood in which contrast is normalised."""

    def to_frame(self, registration: Rows) -> Rows:
        """The map from this view's pixels to the frame's."""
        (a, b, x), (c, d, y) = registration
        k, corner = 1 / self.unit, (1 - self.side) / 2 / self.unit
        return (a * k, b * k, x + (a + b) * corner), (c * k, d * k, y + (c + d) * corner)

    def sample(self, pyramid: Pyramid, registration: Rows) -> Array:
        """This view of a face, as uint8."""
        return pyramid.sample(self.to_frame(registration), self.side, self.side)

    def to_pixels(self, points: Array) -> Array:
        return points * self.unit + (self.side - 1) / 2

    def normalise(self, picture: Array) -> Array:
        """Remove the local mean of a uint8 picture and divide by the local contrast. The result is float32."""
        return self.split(picture).normalised

    def split(self, picture: Array) -> Split:
        window = (self.window, self.window)
        pixels = picture.astype(np.float32)
        mean = cv2.blur(pixels, window)
        detail = pixels - mean
        contrast: Array = cv2.blur(detail * detail, window)
        contrast += 2.0  # Grey levels squared: flat areas stay flat, yet a face in near darkness still shows.
        detail /= np.sqrt(contrast, contrast)
        return Split(pixels, mean, contrast, detail)


COARSE = View(unit=5, side=14, window=3)
"""What the four coarse detectors see of one face, together."""
PLACE = View(unit=10, side=36, window=5)
"""The closer look that a promising place gets."""
APPEARANCE = View(unit=16, side=40, window=13)
FINE = View(unit=32, side=80, window=9)


def halve(fine: Array) -> Array:
    """A FINE picture as an APPEARANCE one."""
    return reduce(fine, 2)


def reference_points(points: Array) -> Array:
    """The three points (..., 3, 2) that fix an affine registration: mid-eyes, an eye, and between nose and mouth."""
    right, left = points[..., RIGHT_EYE, :], points[..., LEFT_EYE, :]
    return np.stack(((right + left) / 2, left, (points[..., NOSE_TIP, :] + points[..., MOUTH_CENTER, :]) / 2), axis=-2)
