"""Topology refinement: the sub-pixel points that suit the fine detectors, the appearance and the topology together."""

from dataclasses import dataclass
from functools import cached_property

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
_GRID = grid_positions(REGION)
_PULL, _FALLOFF = _FOCUS * _GRID.T, -0.5 * _FOCUS * (_GRID**2).sum(axis=1)
_EVERY = np.ones((REGION**2, REGION**2), np.float32)
_MOMENTS = np.array((_GRID, _GRID**2))
_PER_COORDINATE = np.r_[VISIBLE, LOG_ERROR].repeat(2)


def score_regions(detectors: Detectors, pictures: Array, verdicts: Array) -> tuple[Array, Array]:
    """Score each feature's region in normalised FINE pictures, around where the appearance model expects it.

    Returns the likelihoods (n, 12, REGION^2), which sum to one, and the expected points (n, 12, 2) in pixels from
    each region's centre.
    """
    reach = REGION + detectors.side - 2
    expected = verdicts[:, POINTS].reshape(-1, POINT_COUNT, 2) * FINE.unit + (FINE.side - 1 - reach) / 2
    expected = np.minimum(np.maximum(expected, 0), FINE.side - 1 - reach)
    corners = np.rint(expected)
    expected -= corners
    scores = detectors.score(region_patches(pictures, corners.astype(np.intp), REGION, detectors.side))[:, :, 0]
    scores += expected @ _PULL + _FALLOFF
    scores -= np.maximum.reduce(scores, axis=2, keepdims=True)
    likelihoods = np.exp(scores, out=scores)
    likelihoods /= likelihoods @ _EVERY
    return likelihoods, expected


@dataclass
class Refinement:
    """How far each source of evidence is trusted."""

    appearance_precision: Array
    """(24, 24) the inverse covariance of the appearance model's errors, each over the size it predicts for it."""
    detector_gains: Array
    """(12,)"""
    topology_gain: Array
    """()"""

    @cached_property
    def _gains(self) -> Array:
        return self.detector_gains.repeat(2) * FINE.unit

    def solve(self, topology: Topology, verdicts: Array, likelihoods: Array, expected: Array) -> Array:
        """The face-space points (n, 12, 2) that maximise the product of three Gaussians.

        They are the appearance model's estimate, the topology model, and each region's likelihood, summarised by its
        mean and variance and weighted by the chance that the feature is visible.
        """
        count, start = len(verdicts), verdicts[:, POINTS]
        mean, square = (likelihoods.reshape(-1, REGION**2) @ _MOMENTS).reshape(2, count, -1)
        sharpness = 1 / (square - mean * mean + 0.05)
        # The odds of each coordinate being hidden, and one over its expected error.
        both = np.exp(-np.maximum(verdicts.take(_PER_COORDINATE, axis=1), -30))
        hidden, certainty = both[:, : 2 * POINT_COUNT], both[:, 2 * POINT_COUNT :]
        trust = self._gains / (1 + hidden)
        stiffness = np.maximum(sharpness - _FOCUS, 0) * trust * FINE.unit
        shape = self.topology_gain * topology.precision
        forces = (mean - expected.reshape(count, -1)) * sharpness * trust + (topology.mean.ravel() - start) @ shape

        moves = np.empty(start.shape)
        for face in range(count):
            system = self.appearance_precision * certainty[face] * certainty[face, :, None] + shape
            system.ravel()[:: 2 * POINT_COUNT + 1] += stiffness[face]
            moves[face] = cv2.solve(system, forces[face, :, None], flags=cv2.DECOMP_CHOLESKY)[1].ravel()
        return (start + moves).reshape(count, POINT_COUNT, 2)
