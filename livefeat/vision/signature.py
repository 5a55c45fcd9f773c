"""What tells one face from another over a few seconds: three parts of its face-space picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from livefeat.vision.face_space import APPEARANCE
from livefeat.vision.geometry import homogeneous
from livefeat.vision.landmarks import POINT_COUNT, Array

PART = 16
_ALIGNED = APPEARANCE._replace(side=2 * PART)
_PIXELS = np.arange(_ALIGNED.side**2).reshape(_ALIGNED.side, -1)
_PARTS = np.array((_PIXELS[:PART, :PART], _PIXELS[:PART, : PART - 1 : -1], _PIXELS[PART:, PART // 2 : -PART // 2]))
PART_OF_POINT = np.array([0] * 3 + [1] * 3 + [2] * (POINT_COUNT - 6))
"""The parts are the right eye and brow, the left ones in a mirror, and the nose and mouth."""


def alignment(mean: Array) -> Array:
    """(3, 12) what turns a shape into the least-squares affine map from the aligned picture to its view."""
    return np.linalg.pinv(homogeneous(_ALIGNED.to_pixels(mean)))


def cut_parts(view: Array, shape: Array, solver: Array) -> Array:
    """The parts (3, 1, pixels) of a normalised APPEARANCE view in which the points are `shape`."""
    matrix = APPEARANCE.to_pixels(shape).T.dot(solver.T)
    aligned = cv2.warpAffine(view, matrix, (_ALIGNED.side,) * 2, None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return aligned.take(_PARTS).reshape(len(_PARTS), 1, -1)


@dataclass
class Signature:
    """Projects each part onto the directions in which people differ most, and light, pose and expression least."""

    solver: Array
    """See `alignment`."""
    mean: Array
    """(3, 1, pixels)"""
    projection: Array
    """(3, pixels, n)"""

    def describe(self, view: Array, shape: Array) -> Array:
        """(3, n) unit vectors. For two strangers, their dot products scatter around zero."""
        vectors = (cut_parts(view, shape, self.solver) - self.mean) @ self.projection
        return (vectors / np.sqrt(vectors @ vectors.swapaxes(1, 2) + 1e-9))[:, 0]
