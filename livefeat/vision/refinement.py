"""Topology refinement: the sub-pixel points that suit the fine detectors, the appearance and the topology together.

At these sizes a NumPy call costs more than its arithmetic, and least on contiguous arrays of one shape and type.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from livefeat.vision.appearance import LOG_ERROR, POINTS, VISIBLE
from livefeat.vision.detectors import Detectors, grid_positions, region_patches, region_pixels
from livefeat.vision.face_space import FINE
from livefeat.vision.landmarks import POINT_COUNT, Array
from livefeat.vision.topology import Topology

REGION = 5
"""The side of a confidence region, in FINE pixels."""
_FOCUS = 1 / 1.1**2
"""The precision of a Gaussian laid over each region, so that rounding the region's position leaves no trace."""
_LEAST_VARIANCE = 0.05
_GRID = grid_positions(REGION)
_PULL, _FALLOFF = _FOCUS * _GRID.T, np.tile(-0.5 * _FOCUS * (_GRID**2).sum(axis=1), (POINT_COUNT, 1))
_ONES, _SQUARES = np.ones_like(_GRID), _GRID**2 + _LEAST_VARIANCE
_STEPS = np.array((1, FINE.side), np.float32)
_PER_COORDINATE = np.r_[VISIBLE, LOG_ERROR].repeat(2)
_LEAST, _MOST = (np.full(_FALLOFF.shape, score, np.float32) for score in (-60, 60))
_IDENTITY = np.eye(2 * POINT_COUNT, dtype=np.float32)


class Regions:
    """Each feature's confidence region, around where the appearance model expects it."""

    def __init__(self, detectors: Detectors, verdict: Array) -> None:
        self._detectors = detectors.for_regions(REGION)
        last = FINE.side + 1 - REGION - detectors.side
        expected = np.minimum(np.maximum(verdict[POINTS].reshape(POINT_COUNT, 2) * FINE.unit + last / 2, 0), last)
        corners = np.rint(expected)
        self.expected = expected - corners
        """(12, 2) the expected points, in pixels from each region's centre."""
        self._pixels = region_pixels(corners.dot(_STEPS).astype(np.intp), REGION, detectors.side, FINE.side)
        self._focus = self.expected.dot(_PULL) + _FALLOFF
        self._levelled = False

    def likelihoods(self, picture: Array) -> Array:
        """(12, REGION^2) of each position in a normalised FINE picture, over its region's best in the first one."""
        scores = self._detectors.score(region_patches(picture, self._pixels)).reshape(POINT_COUNT, -1) + self._focus
        if not self._levelled:
            best = np.maximum.reduce(scores, 1, keepdims=True)
            self._focus, scores, self._levelled = self._focus - best, scores - best, True
        return np.exp(np.minimum(np.maximum(scores, _LEAST), _MOST))


@dataclass
class Refinement:
    """How far each source of evidence is trusted."""

    appearance_precision: Array
    """(24, 24) the inverse covariance of the appearance model's errors, each over the size it predicts for it."""
    detector_gains: Array
    """(24,) for x0, y0, x1, ..."""
    topology_gain: Array
    """()"""


class Solution:
    """The points that maximise the product of three Gaussians.

    They are the appearance model's estimate, the topology model, and each region's likelihood, summarised by its mean
    and variance and weighted by the chance that the feature is visible.
    """

    def __init__(
        self, refinement: Refinement, topology: Topology, verdict: Array, expected: Array, likelihoods: Array
    ) -> None:
        # The odds of each coordinate being hidden, and one over its expected error.
        both = np.exp(-np.maximum(verdict.take(_PER_COORDINATE), -30))
        hidden, certainty = both[: 2 * POINT_COUNT], both[None, 2 * POINT_COUNT :]
        trust = refinement.detector_gains * FINE.unit / (1 + hidden)
        total = likelihoods.dot(_ONES)
        self._mean = mean = likelihoods.dot(_GRID) / total
        self._weights = trust / (likelihoods.dot(_SQUARES) / total - mean * mean).ravel()
        stiffness = _IDENTITY * (np.maximum(self._weights - _FOCUS * trust, 0) * FINE.unit)

        start, shape = verdict[POINTS], topology.precision * refinement.topology_gain
        precision = refinement.appearance_precision * certainty.T.dot(certainty) + shape + stiffness
        self._covariance = cv2.invert(precision, None, cv2.DECOMP_CHOLESKY)[1]
        forces = (mean - expected).ravel() * self._weights + (topology.coordinates - start).dot(shape)
        self.points: Array = (start + self._covariance.dot(forces)).view(np.complex64)
        """(12,) in face space."""

    def moved(self, likelihoods: Array) -> Array:
        """The points in a later picture that is nearly the same, from how the regions' likelihoods have shifted."""
        shifts = likelihoods.dot(_GRID) / likelihoods.dot(_ONES) - self._mean
        return self.points + self._covariance.dot(shifts.ravel() * self._weights).view(np.complex64)
