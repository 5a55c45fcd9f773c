"""Topology refinement: the sub-pixel points that suit the fine detectors, the appearance and the topology together.

What follows from the appearance model's verdict alone is worked out once, since a verdict may serve many frames.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from livefeat.vision.appearance import LOG_ERROR, POINTS, VISIBLE
from livefeat.vision.detectors import Detectors, grid_positions, region_patches
from livefeat.vision.face_space import FINE
from livefeat.vision.landmarks import POINT_COUNT, Array
from livefeat.vision.topology import Topology

REGION = 5
"""The side of a confidence region, in FINE pixels."""
_FOCUS = 1 / 1.1**2
"""The precision of a Gaussian laid over each region, so that rounding the region's position leaves no trace."""
_LEAST_VARIANCE = 0.05
_GRID = grid_positions(REGION)
_PULL, _FALLOFF = _FOCUS * _GRID.T, -0.5 * _FOCUS * (_GRID**2).sum(axis=1)
_MOMENTS = np.array((np.ones_like(_GRID), _GRID, _GRID**2 + _LEAST_VARIANCE))
_PER_COORDINATE = np.r_[VISIBLE, LOG_ERROR].repeat(2)


class Regions:
    """Each feature's confidence region, around where the appearance model expects it."""

    def __init__(self, detectors: Detectors, verdict: Array) -> None:
        last = FINE.side + 1 - REGION - detectors.side
        expected = np.minimum(np.maximum(verdict[POINTS] * FINE.unit + last / 2, 0), last)
        corners = np.rint(expected)
        self.expected = expected - corners
        """(24,) the expected points, in pixels from each region's centre."""
        self.detectors, self._starts = detectors, corners.astype(np.intp).reshape(POINT_COUNT, 2).dot((1, FINE.side))
        self._focus = self.expected.reshape(POINT_COUNT, 2).dot(_PULL) + _FALLOFF

    def likelihoods(self, picture: Array) -> Array:
        """(12, REGION^2) of each position in a normalised FINE picture, over that of its region's best."""
        scores = self.detectors.score(region_patches(picture, self._starts, REGION, self.detectors.side))[:, 0]
        scores += self._focus
        scores -= np.maximum.reduce(scores, axis=1, keepdims=True)
        return np.exp(scores, out=scores)


@dataclass
class Refinement:
    """How far each source of evidence is trusted."""

    appearance_precision: Array
    """(24, 24) the inverse covariance of the appearance model's errors, each over the size it predicts for it."""
    detector_gains: Array
    """(24,) for x0, y0, x1, ..."""
    topology_gain: Array
    """()"""


class Solver:
    """Finds the points that maximise the product of three Gaussians.

    They are the appearance model's estimate, the topology model, and each region's likelihood, summarised by its mean
    and variance and weighted by the chance that the feature is visible.
    """

    def __init__(self, refinement: Refinement, topology: Topology, verdict: Array, expected: Array) -> None:
        # The odds of each coordinate being hidden, and one over its expected error.
        both = np.exp(-np.maximum(verdict.take(_PER_COORDINATE), -30))
        hidden, certainty = both[: 2 * POINT_COUNT], both[2 * POINT_COUNT :]
        shape = topology.precision * float(refinement.topology_gain)
        self._start, self._expected = verdict[POINTS].astype(np.float64), expected
        self._trust = refinement.detector_gains * FINE.unit**2 / (1 + hidden)
        self._focus = _FOCUS * self._trust
        self._forces = np.subtract(topology.mean.ravel(), verdict[POINTS], dtype=np.float32).dot(shape) * FINE.unit
        self._system = refinement.appearance_precision * certainty * certainty[:, None] + shape
        self._diagonal = self._system.ravel()[:: 2 * POINT_COUNT + 1]
        self._stiffness = self._diagonal.copy()

    def solve(self, likelihoods: Array) -> Array:
        """The twelve points in face space, as complex numbers."""
        moments = (likelihoods @ _MOMENTS).reshape(3, -1)
        total = moments[0]
        mean = moments[1] / total
        weights = self._trust / (moments[2] / total - mean * mean)
        np.add(self._stiffness, np.maximum(weights - self._focus, 0), out=self._diagonal)
        forces = (mean - self._expected) * weights + self._forces
        pixels = cv2.solve(self._system, forces[:, None], flags=cv2.DECOMP_CHOLESKY)[1].ravel()
        return (self._start + pixels / FINE.unit).view(np.complex128)
