"""The decimated multi-resolution search: every eighth position of each level of an octave pyramid is ranked."""

import math
from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import cv2
import numpy as np

from livefeat.vision.face_space import local_contrast
from livefeat.vision.geometry import Similarity
from livefeat.vision.landmarks import Array
from livefeat.vision.model.network import Network

CELL = 8
"""Pixels between the positions that are ranked."""
SMALLEST_UNIT, RANKED_UNIT = 6, 8.5
"""The face unit, in a level's pixels, of the smallest face that is sought in it, and of the middle one."""
_SMALLEST_LEVEL = 12
"""Pixels. A smaller level could only show a face whose features are mostly outside the frame."""
_SMALL = 6000
"""Pixels."""
_AROUND = np.ones((3, 3), np.uint8)


class Place(NamedTuple):
    """Where a face may be, at any roll."""

    log_odds: float
    centre: complex
    unit: float


class Level(NamedTuple):
    pixels: Array
    to_frame: Similarity


def octaves(level: Array, to_frame: Similarity) -> Iterator[Level]:
    """A grey picture and its successive halves, each with the map from its pixels to the frame's."""
    while min(level.shape) >= _SMALLEST_LEVEL:
        yield Level(level, to_frame)
        level = cv2.resize(level, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        to_frame = to_frame.after(Similarity(2, 0.5 + 0.5j))


def rank_levels(ranker: Network, levels: Sequence[Level], least_odds: float) -> list[Place]:
    """The local maxima of the ranker's log odds over successive octaves.

    For each cell the ranker gives those odds, the face's offset in cells, and log(unit / RANKED_UNIT). The small
    octaves lie side by side in one picture, since a call costs more than they do.
    """
    large = [[level] for level in levels if level.pixels.size > _SMALL]
    groups = [*large, levels[len(large) :]]
    return [place for group in groups if group for place in _rank_side_by_side(ranker, group, least_odds)]


def _rank_side_by_side(ranker: Network, levels: Sequence[Level], least_odds: float) -> Iterator[Place]:
    starts = list(accumulate((math.ceil(level.pixels.shape[1] / CELL) + 1 for level in levels), initial=0))
    atlas = np.zeros((math.ceil(len(levels[0].pixels) / CELL) * CELL, (starts[-1] - 1) * CELL), np.float32)
    for (pixels, _), start in zip(levels, starts, strict=False):
        atlas[: len(pixels), start * CELL : start * CELL + pixels.shape[1]] = local_contrast(pixels)
    outputs = ranker(atlas[None, None])[0]
    odds = outputs[0]
    for row, column in np.argwhere((odds > least_odds) & (odds == cv2.dilate(odds, _AROUND))).tolist():
        index = bisect(starts, column) - 1
        log_odds, x, y, log_scale = outputs[:, row, column].tolist()
        to_frame = levels[index].to_frame
        centre = CELL * complex(column - starts[index] + x, row + y) + (CELL - 1) * (0.5 + 0.5j)
        yield Place(log_odds, to_frame(centre), abs(to_frame.factor) * RANKED_UNIT * math.exp(log_scale))
