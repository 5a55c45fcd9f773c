"""Topology refinement: the sub-pixel points that suit the fine detectors, the appearance and the topology together."""

from dataclasses import dataclass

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
_MOMENTS = np.concatenate((_GRID, _GRID**2), axis=1)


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
    scores -= scores.max(axis=2, keepdims=True)
    likelihoods = np.exp(scores, out=scores)
    likelihoods /= likelihoods.sum(axis=2, keepdims=True)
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

    def solve(self, topology: Topology, verdicts: Array, likelihoods: Array, expected: Array) -> Array:
        """The face-space points (n, 12, 2) that maximise the product of three Gaussians.

        They are the appearance model's estimate, the topology model, and each region's likelihood, summarised by its
        mean and variance and weighted by the chance that the feature is visible.
        """
        count, start = len(verdicts), verdicts[:, POINTS]
        moments = likelihoods @ _MOMENTS
        mean = moments[..., :2]
        sharpness = 1 / (moments[..., 2:] - mean * mean + 0.05)
        trust = (self.detector_gains / (1 + np.exp(np.minimum(-verdicts[:, VISIBLE], 30))))[..., None]
        pull = (mean - expected) * sharpness * trust * FINE.unit
        stiffness = np.maximum(sharpness - _FOCUS, 0) * trust * FINE.unit**2

        certainty = np.exp(-verdicts[:, LOG_ERROR]).repeat(2, axis=1)
        shape = self.topology_gain * topology.precision
        system = self.appearance_precision * (certainty[:, :, None] * certainty[:, None]) + shape
        system.reshape(count, -1)[:, :: 2 * POINT_COUNT + 1] += stiffness.reshape(count, -1)
        force = pull.reshape(count, -1) + (topology.mean.ravel() - start) @ shape
        return (start + np.linalg.solve(system, force[..., None])[..., 0]).reshape(count, POINT_COUNT, 2)
