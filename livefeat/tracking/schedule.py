"""Decides when and where to search for faces that are not being followed. It goes by frame time alone."""

import math
from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np

from livefeat.vision.acquire.acquisition import Area
from livefeat.vision.geometry import Similarity
from livefeat.vision.landmarks import Array
from livefeat.vision.picture import Box, Picture

SWEEP_EVERY = 0.45
"""Seconds between sweeps while faces are followed. With the wait for the next frame, that is about half a second."""
EMPTY_SWEEP_EVERY = 0.2
THOROUGH_EVERY, EMPTY_THOROUGH_EVERY = 6.0, 1.0
"""Seconds between the sweeps that search everywhere, and not only where the picture has changed."""
_SLICE_SECONDS = 0.045
"""A thorough sweep has up to three slices, and a frame takes one for each such time since the frame before."""
_GRID = 40, 30
_CHANGE = 0.15
"""How much a cell's log brightness must change for it to be searched again."""
_CUT = 0.35
"""The share of the cells that change at a cut."""
_MARGIN = 2.0
"""Face units of context about the centre of a face."""


def around(picture: Picture, lost: Similarity, absent: float) -> Area | None:
    """Where to seek a face that has been absent for some seconds: near its last size, and ever further out."""
    unit, centre = abs(lost.factor), lost.centre
    reach = unit * min(3 + 3 * absent, 6)
    box = _clipped(picture, centre.real - reach, centre.imag - reach, centre.real + reach, centre.imag + reach)
    return Area(box, unit / math.sqrt(2), octaves=1) if box else None


def _clipped(picture: Picture, x0: float, y0: float, x1: float, y1: float) -> Box | None:
    box = max(int(x0), 0), max(int(y0), 0), min(int(x1), picture.width), min(int(y1), picture.height)
    return box if box[0] < box[2] and box[1] < box[3] else None


def _is_much(changed: Array) -> bool:
    return bool(np.count_nonzero(changed) >= _CUT * changed.size)


def _beside(followed: Sequence[Similarity], changed: Array, picture: Picture) -> Array:
    """The changed cells outside the followed heads, without lone ones: a face changes several cells together."""
    across, down = picture.width / _GRID[0], picture.height / _GRID[1]
    for factor, centre in followed:
        axes = round(1.7 * abs(factor) / across), round(2.2 * abs(factor) / down)
        cv2.ellipse(changed, (int(centre.real / across), int(centre.imag / down)), axes, 0, 0, 360, 0, -1)
    return changed * (cv2.boxFilter(changed, -1, (3, 3), normalize=False) >= 3)


class SearchScheduler:
    """Sweeps frames of one size. A thorough sweep is cut into slices, so that no one frame bears its cost."""

    def __init__(self, min_face: float) -> None:
        self._min_face = min_face
        self._searched = np.zeros(_GRID[::-1], np.float32)
        """Each cell's log brightness when it was last searched."""
        self._cells, self._jumped = self._searched.copy(), False
        """The same when it was last looked at, and whether much had then changed since the look before."""
        self._slices: deque[Area] = deque()
        self._time = self._swept = self._thorough = -math.inf
        self.last_cut = -math.inf
        """The time of the last frame that began a new shot."""

    def areas(self, picture: Picture, followed: Sequence[Similarity], time: float, disturbed: bool) -> list[Area]:
        """What to search in this frame. `disturbed` says that a face was just lost or changed, as at a cut."""
        elapsed, self._time = time - self._time, time
        due = time - self._swept >= (SWEEP_EVERY if followed else EMPTY_SWEEP_EVERY)
        if due or disturbed or not followed:
            self._plan(picture, followed, time, due, disturbed)
        if not self._slices:
            return []
        count = max(int(min(elapsed / _SLICE_SECONDS, len(self._slices))), 1, len(self._slices) - 2)
        return [self._slices.popleft() for _ in range(count)]

    def _plan(self, picture: Picture, followed: Sequence[Similarity], time: float, due: bool, disturbed: bool) -> None:
        samples = picture.thumbnail(2 * _GRID[0], 2 * _GRID[1]).astype(np.float32)
        cells = np.log(cv2.resize(samples, _GRID) + 16)
        changed = (abs(cells - self._searched) > _CHANGE).astype(np.uint8)
        # Without a face to be lost, a cut is a sudden change after a calm frame. A pan changes every frame.
        jumped = _is_much(abs(cells - self._cells) > _CHANGE)
        sudden = jumped and not self._jumped and not followed
        cut = _is_much(changed) and (disturbed or sudden)
        self._cells, self._jumped = cells, jumped
        if not (due or disturbed or cut):
            return
        self._swept = time
        if cut:
            self.last_cut = time
        if everywhere := time - self._thorough >= (THOROUGH_EVERY if followed else EMPTY_THOROUGH_EVERY):
            self._thorough, changed = time, np.ones_like(changed)
        else:
            changed = _beside(followed, changed, picture)
        x, y, columns, rows = cv2.boundingRect(changed)
        if not columns:
            return
        self._searched[y : y + rows, x : x + columns] = cells[y : y + rows, x : x + columns]
        across, down = picture.width / _GRID[0], picture.height / _GRID[1]
        x0, y0, x1, y1 = x * across, y * down, (x + columns) * across, (y + rows) * down
        pad = 2 * _MARGIN * self._min_face
        if everywhere or cut:
            self._slices += self._thorough_sweep(picture, x0, y0, x1, y1)
        elif box := _clipped(picture, x0 - pad, y0 - pad, x1 + pad, y1 + pad):
            self._slices.append(Area(box, self._min_face, scouted=2, changed=changed))

    def _thorough_sweep(self, picture: Picture, x0: float, y0: float, x1: float, y1: float) -> list[Area]:
        """The larger octaves; then the smallest, which is three quarters of the work, in two halves if it is wide."""
        small, pad, middle = self._min_face, _MARGIN * self._min_face, (x0 + x1) / 2
        spans = [(x0, middle), (middle, x1)] if x1 - x0 > 25 * small else [(x0, x1)]
        # A large face that has just shown one more feature reaches far beyond what changed.
        far = 3 * pad
        boxes = [_clipped(picture, x0 - far, y0 - far, x1 + far, y1 + far)]
        boxes += [_clipped(picture, left - pad, y0 - pad, right + pad, y1 + pad) for left, right in spans]
        return [Area(box, small, 1) if index else Area(box, 2 * small) for index, box in enumerate(boxes) if box]
