"""A face as it was last judged. While its picture stays near that one, the verdict and the lighting stand."""

import numpy as np

from livefeat.vision.face_space import APPEARANCE, Split, halve
from livefeat.vision.geometry import Similarity
from livefeat.vision.landmarks import Array
from livefeat.vision.refinement import Regions, Solution

_NEAR = 0.33
"""The largest RMS change of the picture, in units of its local contrast, that keeps the verdict."""
_CENTRED = 0.06
"""A face no further than this from the middle of its picture is kept there, so that the next pictures compare."""


def _attention() -> Array:
    """Weights over an APPEARANCE picture, whose squares sum to one: most on the eyes, and none on the background."""
    y, x = (np.indices((APPEARANCE.side,) * 2) - (APPEARANCE.side - 1) / 2) / APPEARANCE.unit
    face = np.hypot(x / 0.95, y / 1.0) < 1
    eyes = np.hypot((abs(x) - 0.5) / 0.3, (y + 0.45) / 0.2) < 1
    weights = face + 1.0 * eyes
    return (weights / np.linalg.norm(weights)).astype(np.float32)


_ATTENTION, _FLOAT = _attention(), np.dtype(np.float32)


class Anchor:
    def __init__(self, small: Split, fine: Split, regions: Regions, solution: Solution, move: Similarity) -> None:
        """`small` and `fine` are the judged pictures, and `move` is the registration of the points in them."""
        self._pixels, self._weights = small.pixels.ravel(), (_ATTENTION / small.contrast).ravel()
        self._mean, self._contrast = fine.mean, fine.contrast
        self._regions, self._solution = regions, solution
        self.offset = move.inverse() if move.size() < _CENTRED else Similarity(1, 0)
        """Where to look from, in the face space of the points, for the face to lie as it does in these pictures."""

    def follow(self, fine: Array) -> tuple[Array, Array] | None:
        """The shape and the likelihoods in a uint8 FINE picture. None if it needs a new verdict."""
        change = (halve(fine).astype(_FLOAT).ravel() - self._pixels) * self._weights
        if float(change.dot(change)) > _NEAR**2:
            return None
        likelihoods = self._regions.likelihoods((fine.astype(_FLOAT) - self._mean) / self._contrast)
        return self._solution.moved(likelihoods), likelihoods
