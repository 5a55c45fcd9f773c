"""The decimated multi-resolution search: places that may hold a face, and each feature's candidates there."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from livefeat.vision.detectors import STRIDE, Detectors, grid_positions
from livefeat.vision.face_space import COARSE, PLACE
from livefeat.vision.geometry import Similarity
from livefeat.vision.landmarks import Array, default_min_face
from livefeat.vision.picture import Pyramid

LEVEL_STEP = 1.41
COARSE_CELLS = ((0, 0), (2, 0), (1, 1), (1, 2))
"""Where the patches of the right eye, left eye, nose and mouth lie in a COARSE view: (column, row) in strides."""
HIDDEN_SCORE = -3.0
"""The least that a large feature adds to a place's score, so that two good ones outweigh two hidden ones."""
_FIRST_LEVEL = LEVEL_STEP**0.5
"""The first level's scale over the smallest face's; a level finds faces up to half a step from its own scale."""
_LARGEST_FACE = 0.55
"""The scale of a face that fills the frame, over the frame's shorter side."""
_LEVEL_ODDS = 0.5
"""Each level has fewer places than the one before, so each of its places is that much likelier to hold a face."""
_UNSUPPORTED = -6.0
_MARGIN = 4
"""Pixels of repeated edge around a pyramid level, for faces that the edge cuts."""
_MIDDLE = (1 + 1j) * (COARSE.side - 1) / 2
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_NEIGHBOUR_STEPS = grid_positions(3) * (STRIDE / PLACE.unit)


class Area(NamedTuple):
    """A rectangle to search, which may be turned. Points are complex numbers, x + iy, in the frame."""

    centre: complex
    width: float
    height: float
    smallest: float
    """The scale of the first pyramid level, in pixels per face-space unit."""
    levels: int
    turn: complex = 1 + 0j
    """The direction of its x axis."""


class Candidates(NamedTuple):
    """Each feature's best positions, best first, in the face space of each place."""

    positions: Array
    """(places, 12, n, 2)"""
    scores: Array
    """(places, 12, n) log odds of the feature being there rather than absent."""
    maps: Array
    """(12, places, side, side) those log odds at every position."""

    def support(self, places: Array, shapes: Array) -> Array:
        """(n,) how well the maps of `places` (n,) bear out shapes (2, n, 12). A hidden feature costs a bounded sum."""
        features, count, side, _ = self.maps.shape
        cells = np.minimum(np.maximum(shapes * (PLACE.unit / STRIDE) + side / 2, 0), side - 1).astype(np.intp)
        starts = np.arange(0, features * count, count) + places[:, None]
        scores = self.maps.take((starts * side + cells[1]) * side + cells[0])
        return np.maximum(scores - _UNSUPPORTED, 0).dot(np.ones(features, np.float32))


def level_count(smallest: float, largest: float) -> int:
    """How many pyramid levels from scale `smallest` it takes to cover `largest`."""
    return max(math.ceil(math.log(largest / smallest, LEVEL_STEP) + 0.5), 0)


def frame_area(width: int, height: int, min_face: float | None) -> Area:
    """A whole frame, from the smallest face that is asked for up to one that fills it."""
    smallest = (min_face or default_min_face(width, height)) * _FIRST_LEVEL
    levels = level_count(smallest, _LARGEST_FACE * min(width, height))
    return Area(complex(width - 1, height - 1) / 2, width, height, smallest, levels)


def _pack(sizes: list[tuple[int, int]], limit: int) -> list[tuple[int, int, int, int]]:
    """Boxes (x, y, width, height) of these sizes in a strip `limit` wide, each as high up as it fits."""
    boxes: list[tuple[int, int, int, int]] = []
    for w, h in sizes:
        spots = [(0, 0)] + [spot for x, y, bw, bh in boxes for spot in ((y, x + bw), (y + bh, x), (y + bh, 0))]
        y, x = next(
            (y, x)
            for y, x in sorted(spots)
            if x + w <= limit
            and all(x >= bx + bw or bx >= x + w or y >= by + bh or by >= y + h for bx, by, bw, bh in boxes)
        )
        boxes.append((x, y, w, h))
    return boxes


def _extent(boxes: list[tuple[int, int, int, int]]) -> tuple[int, int]:
    return max(y + h for _, y, _, h in boxes), max(x + w for x, _, w, _ in boxes)


@lru_cache(maxsize=256)
def _atlas_layout(width: int, height: int, levels: int) -> tuple[list[tuple[int, int, int, int]], Array, Array]:
    """Pack all levels into one picture, so that each step of the search is one call.

    Returns each level's (x, y, width, height), and for each place of the atlas its level, or -1 if it straddles two,
    and its prior log odds.
    """

    def padded(length: int, level: int) -> int:
        return max(2 * round(length / LEVEL_STEP**level / 2) + 2 * _MARGIN, COARSE.side)

    sizes = [(padded(width, level), padded(height, level)) for level in range(levels)]
    widths = [w for w, _ in sizes]
    limits = widths[0], sum(widths[:2]), max(widths[0], sum(widths[1:3]))
    boxes = min((_pack(sizes, limit) for limit in limits), key=lambda boxes: math.prod(_extent(boxes)))
    rows, columns = ((n - COARSE.side) // STRIDE + 1 for n in _extent(boxes))
    owner = np.full((rows, columns), -1, np.int8)
    for level, (x, y, w, h) in enumerate(boxes):
        owner[y // 2 : (y + h - COARSE.side) // 2 + 1, x // 2 : (x + w - COARSE.side) // 2 + 1] = level
    return boxes, owner, np.where(owner < 0, -np.inf, _LEVEL_ODDS * np.minimum(owner, 3)).astype(np.float32)


class Atlas:
    """An area's coarse pyramid, normalised, as one picture."""

    def __init__(self, pyramid: Pyramid, area: Area) -> None:
        step = area.smallest / COARSE.unit
        boxes, self.owner, self.prior = _atlas_layout(round(area.width / step), round(area.height / step), area.levels)
        pixels = np.zeros([(n - 1) * STRIDE + COARSE.side for n in self.owner.shape], np.uint8)
        self._maps = []
        for level, (x, y, w, h) in enumerate(boxes):
            factor = complex(area.turn * step * LEVEL_STEP**level)
            corner = area.centre - factor * complex(w - 1, h - 1) / 2
            pixels[y : y + h, x : x + w] = pyramid.sample(Similarity(factor, corner).rows(), w, h)
            self._maps.append((factor, corner - factor * complex(x, y)))
        self.picture = COARSE.normalise(pixels)

    def peaks(self, detectors: Detectors, threshold: float, limit: int) -> tuple[Array, Array, Array]:
        """The rows, columns and scores of the best local maxima of the place score, best first."""
        rows, columns = self.owner.shape
        maps = detectors.scan(self.picture[None])[:, 0]
        maps = np.maximum(maps, np.full(maps.shape[-1], HIDDEN_SCORE, np.float32))
        total = self.prior.copy()
        for scores, (x, y) in zip(maps, COARSE_CELLS, strict=True):
            total += scores[y : y + rows, x : x + columns]
        found = ((total > threshold) & (total == cv2.dilate(total, _NEIGHBOURS))).ravel().nonzero()[0]
        scores = total.take(found)
        order = (-scores).argsort()[:limit]
        return *divmod(found.take(order), columns), scores.take(order)

    def views(self, rows: Array, columns: Array) -> Array:
        """The normalised COARSE views (n, side, side) at positions."""
        down, across = self.picture.strides
        shape, steps = (*self.owner.shape, COARSE.side, COARSE.side), (STRIDE * down, STRIDE * across, down, across)
        return np.ndarray(shape, self.picture.dtype, self.picture, 0, steps)[rows, columns]

    def place(self, row: int, column: int) -> Similarity:
        """The registration that a position stands for."""
        factor, corner = self._maps[self.owner.item(row, column)]
        return Similarity(factor * COARSE.unit, corner + factor * (STRIDE * complex(column, row) + _MIDDLE))

    def places(self, rows: Array, columns: Array) -> list[Similarity]:
        return list(map(self.place, rows.tolist(), columns.tolist()))


@cache
def _neighbourhoods(side: int) -> tuple[Array, Array]:
    """Each position's 3x3 neighbours in a square map, and the positions in face space."""
    index = np.pad(np.arange(side * side).reshape(side, side), 1, mode="reflect")
    neighbours = np.lib.stride_tricks.sliding_window_view(index, (3, 3)).reshape(-1, 9)
    return neighbours, grid_positions(side) * (STRIDE / PLACE.unit)


def place_pictures(pyramid: Pyramid, places: Sequence[Similarity]) -> Array:
    """The places' normalised PLACE views (n, side, side)."""
    return np.array([PLACE.normalise(PLACE.sample(pyramid, place.rows())) for place in places])


def find_candidates(detectors: Detectors, pictures: Array, count: int = 2) -> Candidates:
    """Score all twelve features over PLACE views, and take each one's `count` best peaks to sub-pixel positions."""
    scores = np.ascontiguousarray(detectors.scan(pictures))
    features, places, side, _ = scores.shape
    neighbours, grid = _neighbourhoods(side)
    maps = scores.reshape(features * places, -1).copy()
    starts, peaks, around = np.arange(0, maps.size, side * side)[:, None], [], []
    for _ in range(count):
        peaks.append(maps.argmax(1))
        near = neighbours.take(peaks[-1], 0) + starts
        around.append(maps.take(near))
        maps.put(near, -1e4)
    values = np.concatenate(around)
    best = values[:, 4]
    weights = np.exp(np.maximum(values - best[:, None], -30))
    mass = weights.dot(np.ones(9, np.float32))
    positions = grid.take(np.concatenate(peaks), 0) + weights.dot(_NEIGHBOUR_STEPS) / mass[:, None]
    return Candidates(
        positions.reshape(count, features, places, 2).swapaxes(0, 2),
        (best + np.log(mass)).reshape(count, features, places).swapaxes(0, 2),
        scores,
    )
