"""Decides when and where to search for faces that are not being followed. It goes by frame time alone."""

import math

import cv2
import numpy as np

from livefeat.vision.landmarks import Array
from livefeat.vision.picture import Picture
from livefeat.vision.search import LEVEL_STEP, Area, frame_area, level_count

_CELLS = 32, 24
_CHANGE = 0.12
"""How much a cell's log brightness must change for it to be searched again."""
_TURN_EVERY = 0.22
"""Seconds between turns while faces are followed. Turns alternate between the smallest faces and all the others.
While none is followed, every frame has a turn, and one in so many seconds insists."""
_THOROUGH_EVERY = 5.0
"""Seconds after which even what has not changed is searched again."""
_LONGEST_REACH = 6.0


def around(factor: complex, centre: complex, absent: float) -> Area:
    """Where to seek a face that has been absent for some seconds: near its last size and roll, ever further out."""
    side = abs(factor) * min(4.5 + 6 * absent, 2 * _LONGEST_REACH)
    return Area(centre, side, side, abs(factor) / LEVEL_STEP, 3, factor / abs(factor))


class _Band:
    """Some pyramid levels, and the frame as it was when they were last searched."""

    def __init__(self, area: Area) -> None:
        self.area, self.thorough = area, -math.inf
        self.cells = np.zeros(_CELLS[::-1], np.float32)

    def take(self, cells: Array, explained: Array, time: float) -> Area | None:
        """The part of the area that needs a search now."""
        area = self.area
        if time - self.thorough >= _THOROUGH_EVERY:
            self.cells[:], self.thorough = cells, time
            return area
        changed = ((abs(cells - self.cells) > _CHANGE) & ~explained).view(np.uint8)
        # A face changes several cells together; noise changes lone ones.
        x, y, columns, rows = cv2.boundingRect(changed * (cv2.boxFilter(changed, -1, (3, 3), normalize=False) >= 3))
        if not columns:
            return None
        self.cells[y : y + rows, x : x + columns] = cells[y : y + rows, x : x + columns]
        # A face that has just shown one more feature reaches beyond what changed.
        across, down = area.width / _CELLS[0], area.height / _CELLS[1]
        levels = min(area.levels, max(level_count(area.smallest, max(columns * across, rows * down)), 1))
        pad = 1.5 * area.smallest * LEVEL_STEP ** min(levels - 1, 3)
        x0, x1 = max(x * across - pad, 0), min((x + columns) * across + pad, area.width)
        y0, y1 = max(y * down - pad, 0), min((y + rows) * down + pad, area.height)
        return area._replace(centre=complex(x0 + x1 - 1, y0 + y1 - 1) / 2, width=x1 - x0, height=y1 - y0, levels=levels)


class Lookout:
    """For frames of one size."""

    def __init__(self, width: int, height: int, min_face: float | None) -> None:
        self.size = width, height
        whole = frame_area(width, height, min_face)
        rest = whole._replace(smallest=whole.smallest * LEVEL_STEP, levels=whole.levels - 1)
        self._whole = _Band(whole)
        self._bands = [_Band(area) for area in (whole._replace(levels=min(whole.levels, 1)), rest) if area.levels > 0]
        self._next_turn = self._insisted = -math.inf

    def turn(self, picture: Picture, followed: list[tuple[complex, complex]], time: float) -> tuple[Area | None, bool]:
        """What to search in this frame, given each followed face's (factor, centre), and whether to insist."""
        if not self._bands or (followed and time < self._next_turn):
            return None, False
        self._next_turn = self._next_turn + _TURN_EVERY if 0 <= time - self._next_turn < 0.1 else time + _TURN_EVERY
        samples = picture.thumbnail(4 * _CELLS[0], 4 * _CELLS[1]).astype(np.float32)
        cells = np.log(cv2.resize(samples, _CELLS, interpolation=cv2.INTER_AREA) + 16)
        explained = np.zeros(_CELLS[::-1], np.uint8)
        across, down = _CELLS[0] / picture.width, _CELLS[1] / picture.height
        for factor, centre in followed:
            axes = round(1.6 * abs(factor) * across), round(2.1 * abs(factor) * down)
            cv2.ellipse(explained, (int(centre.real * across), int(centre.imag * down)), axes, 0, 0, 360, 1, -1)
        if followed:
            self._whole.thorough = -math.inf
            self._bands.reverse()
            return self._bands[0].take(cells, explained > 0, time), False

        area = self._whole.take(cells, explained > 0, time)
        for band in self._bands:
            band.cells[:], band.thorough = self._whole.cells, self._whole.thorough
        insist = area is not None and time - self._insisted >= _TURN_EVERY
        if insist:
            self._insisted = time
        return area, insist
