"""Decides when and where to search for faces that are not being followed. It goes by frame time alone."""

import math

import cv2
import numpy as np

from livefeat.vision.geometry import Similarity
from livefeat.vision.picture import Picture
from livefeat.vision.places import GLANCE, INSIST, INSIST_BRIEFLY, Effort
from livefeat.vision.search import LEVEL_STEP, Area, frame_area, level_count

_CELLS = 32, 24
_CHANGE = 0.12
"""How much a cell's log brightness must change for it to be searched again."""
_TURN_EVERY = 0.42
"""Seconds between turns while faces are followed, and between those that insist while none is."""
_EMPTY_REST = 0.11
"""Seconds of rest after searching the whole of a frame in which nobody is known; less after a part of it."""
_LARGEST_SHARE = 0.4
"""Of the frame. While faces are followed, a larger turn leaves its smallest faces to the next frame."""
_THOROUGH_EVERY = 5.0
"""Seconds after which even what has not changed is searched again."""
_LONGEST_REACH = 6.0


def around(factor: complex, centre: complex, absent: float) -> Area:
    """Where to seek a face that has been absent for some seconds: near its last size and roll, ever further out."""
    side = abs(factor) * min(4.5 + 6 * absent, 2 * _LONGEST_REACH)
    return Area(centre, side, side, abs(factor) / LEVEL_STEP, 3, factor / abs(factor))


class Lookout:
    """For frames of one size."""

    def __init__(self, width: int, height: int, min_face: float | None) -> None:
        self.size = width, height
        self._whole = frame_area(width, height, min_face)
        self._cells = np.zeros(_CELLS[::-1], np.float32)
        """The frame as it was when each part of it was last searched."""
        self._left_over: Area | None = None
        self._next_turn = self._insisted = self._thorough = -math.inf

    def is_resting(self, time: float) -> bool:
        """Whether this frame can do without a turn."""
        return time < self._next_turn and not self._left_over

    def turn(self, picture: Picture, followed: list[Similarity], time: float) -> tuple[Area | None, Effort]:
        """What to search in this frame, given the followed faces' registrations, and how hard."""
        area, self._left_over = self._left_over, None
        if area:
            return area, GLANCE
        area = self._changed(picture, followed, time)
        share = area.width * area.height / math.prod(self.size) if area else 0.0
        if not followed:
            self._next_turn = time + _EMPTY_REST * share
            if not area or time - self._insisted < _TURN_EVERY:
                return area, GLANCE
            self._insisted = time
            return area, INSIST if self._thorough == time else INSIST_BRIEFLY
        self._next_turn = self._next_turn + _TURN_EVERY if 0 <= time - self._next_turn < 0.05 else time + _TURN_EVERY
        if area and area.levels > 1 and share > _LARGEST_SHARE:
            self._left_over = area._replace(levels=1)
            area = area._replace(smallest=area.smallest * LEVEL_STEP, levels=area.levels - 1)
        return area, GLANCE

    def _changed(self, picture: Picture, followed: list[Similarity], time: float) -> Area | None:
        """The part of the frame that needs a search now."""
        samples = picture.thumbnail(4 * _CELLS[0], 2 * _CELLS[1]).astype(np.float32)
        cells = np.log(cv2.resize(samples, _CELLS, None, 0, 0, cv2.INTER_AREA) + 16)
        area = self._whole
        if time - self._thorough >= _THOROUGH_EVERY:
            self._cells, self._thorough = cells, time
            return area
        changed = (abs(cells - self._cells) > _CHANGE).view(np.uint8)
        across, down = area.width / _CELLS[0], area.height / _CELLS[1]
        for factor, centre in followed:
            axes = round(1.6 * abs(factor) / across), round(2.1 * abs(factor) / down)
            cv2.ellipse(changed, (int(centre.real / across), int(centre.imag / down)), axes, 0, 0, 360, 0, -1)
        # A face changes several cells together; noise changes lone ones.
        if np.count_nonzero(changed) < 3:
            return None
        x, y, columns, rows = cv2.boundingRect(changed * (cv2.boxFilter(changed, -1, (3, 3), normalize=False) >= 3))
        if not columns:
            return None
        self._cells[y : y + rows, x : x + columns] = cells[y : y + rows, x : x + columns]
        # A face that has just shown one more feature reaches beyond what changed.
        levels = min(area.levels, max(level_count(area.smallest, max(columns * across, rows * down)), 1))
        pad = 1.5 * area.smallest * LEVEL_STEP ** min(levels - 1, 3)
        x0, x1 = max(x * across - pad, 0), min((x + columns) * across + pad, area.width)
        y0, y1 = max(y * down - pad, 0), min((y + rows) * down + pad, area.height)
        return area._replace(centre=complex(x0 + x1 - 1, y0 + y1 - 1) / 2, width=x1 - x0, height=y1 - y0, levels=levels)
