"""Candidates for the large features, from the likelihood-ratio detectors' maps of a place."""

from typing import NamedTuple

import cv2
import numpy as np

from livefeat.vision.geometry import to_complex
from livefeat.vision.landmarks import LARGE_FEATURES, Array
from livefeat.vision.model.detectors import grid_positions

MAP_SIDE, MAP_UNIT = 16, 5
"""A map's positions across, and per face-space unit."""
PER_FEATURE = 2
_POSITIONS = to_complex(grid_positions(MAP_SIDE)) / MAP_UNIT
_NEIGHBOURS = np.argsort(abs(_POSITIONS[:, None] - _POSITIONS), axis=1)[:, :9]


class Detections(NamedTuple):
    """The feature network's outputs for n places."""

    log_odds: Array
    """(n,) that a face is there."""
    yaw: Array
    maps: Array
    """(n, 6, MAP_SIDE^2) each large feature's log likelihood ratio, row by row."""

    @classmethod
    def of(cls, outputs: Array) -> "Detections":
        return cls(outputs[:, 0], outputs[:, 1], outputs[:, 2:].reshape(-1, len(LARGE_FEATURES), MAP_SIDE**2))


def find_candidates(maps: Array) -> Array:
    """(n, 6, PER_FEATURE) the highest local maxima of each map, as complex positions in the place's face space.

    Each is the centroid of the likelihood over the nine positions about the maximum.
    """
    scores = maps.reshape(-1, MAP_SIDE**2)
    stacked = scores.reshape(-1, MAP_SIDE)
    maxima = np.where(stacked == cv2.dilate(stacked, None), stacked, -np.inf)  # type: ignore[call-overload]
    around = _NEIGHBOURS[np.argpartition(-maxima.reshape(scores.shape), range(PER_FEATURE))[:, :PER_FEATURE]]
    nearby = scores[np.arange(len(scores))[:, None, None], around]
    likelihoods = np.exp(nearby - nearby.max(axis=2, keepdims=True))
    centroids = (likelihoods * _POSITIONS[around]).sum(axis=2) / likelihoods.sum(axis=2)
    return centroids.reshape(*maps.shape[:2], PER_FEATURE)


def support(maps: Array, places: Array, shapes: Array) -> Array:
    """(h,) the mean log likelihood ratio of the features at `shapes` (h, 6), in the maps of `places` (h,)."""
    cells = (shapes.view(float) * MAP_UNIT + MAP_SIDE / 2).clip(0, MAP_SIDE - 1).astype(np.intp)
    return maps[places[:, None], np.arange(shapes.shape[1]), cells[:, 1::2] * MAP_SIDE + cells[:, ::2]].mean(axis=1)
