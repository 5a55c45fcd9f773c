"""Pictures that turn, mirror or stretch another one, region by region."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from livefeat.vision.geometry import Rows, compose
from livefeat.vision.landmarks import Array
from livefeat.vision.picture import ArrayPicture, Picture, reduce, warp


class Orientation(NamedTuple):
    """Rows and columns are swapped first, and then mirrored."""

    swap: bool = False
    mirror_x: bool = False
    mirror_y: bool = False


def upright(stored: Picture, orientation: Orientation) -> Picture:
    return TurnedPicture(stored, orientation) if any(orientation) else stored


def fitted(picture: Picture, size: tuple[int, int] | None, shape: tuple[int, int] | None = None) -> Picture:
    """The picture stretched to the proportions of `shape`, as large as fits in the middle of `size`.

    Both are a width and a height. `shape` defaults to the picture's own, and `size` to `shape`.
    """
    width, height = shape or (picture.width, picture.height)
    size = size or (width, height)
    if size == (width, height) == (picture.width, picture.height):
        return picture
    scale = min(size[0] / width, size[1] / height)
    return FittedPicture(picture, *size, inner_width=scale * width, inner_height=scale * height)


class TurnedPicture(Picture):
    def __init__(self, stored: Picture, orientation: Orientation) -> None:
        self._stored = stored
        self._orientation = orientation
        self.width, self.height = (stored.height, stored.width) if orientation.swap else (stored.width, stored.height)

    def grey(self, x0: int, y0: int, x1: int, y1: int) -> Array:
        return self._turn(self._stored.grey(*self._stored_region(x0, y0, x1, y1)))

    def reduced(self, x0: int, y0: int, x1: int, y1: int, shrink: int) -> Array:
        return self._turn(self._stored.reduced(*self._stored_region(x0, y0, x1, y1), shrink))

    def bgr(self, x0: int, y0: int, x1: int, y1: int) -> Array:
        return self._turn(self._stored.bgr(*self._stored_region(x0, y0, x1, y1)))

    def thumbnail(self, width: int, height: int) -> Array:
        return self._turn(self._stored.thumbnail(*((height, width) if self._orientation.swap else (width, height))))

    def warp_bgr(self, to_frame: Rows, width: int, height: int, longest_step: float) -> Array:
        swap, mirror_x, mirror_y = self._orientation
        x, y = to_frame
        x = (-x[0], -x[1], self.width - 1 - x[2]) if mirror_x else x
        y = (-y[0], -y[1], self.height - 1 - y[2]) if mirror_y else y
        return warp(self._stored, (y, x) if swap else (x, y), width, height, colour=True, longest_step=longest_step)

    def _stored_region(self, x0: int, y0: int, x1: int, y1: int) -> tuple[int, int, int, int]:
        swap, mirror_x, mirror_y = self._orientation
        if mirror_x:
            x0, x1 = self.width - x1, self.width - x0
        if mirror_y:
            y0, y1 = self.height - y1, self.height - y0
        return (y0, x0, y1, x1) if swap else (x0, y0, x1, y1)

    def _turn(self, region: Array) -> Array:
        swap, mirror_x, mirror_y = self._orientation
        if swap:
            region = cv2.transpose(region)
        if mirror_x or mirror_y:
            region = cv2.flip(region, -1 if mirror_x and mirror_y else int(mirror_x))
        return region


@dataclass
class FittedPicture(Picture):
    """A picture stretched to `inner_width` by `inner_height`, in the middle of `width` by `height`."""

    stored: Picture
    width: int
    height: int
    inner_width: float
    inner_height: float

    def grey(self, x0: int, y0: int, x1: int, y1: int) -> Array:
        return self._region(x0, y0, x1, y1, colour=False)

    def bgr(self, x0: int, y0: int, x1: int, y1: int) -> Array:
        return self._region(x0, y0, x1, y1, colour=True)

    def reduced(self, x0: int, y0: int, x1: int, y1: int, shrink: int) -> Array:
        half = shrink // 2
        stored_width, stored_height = (side - side % half for side in (self.stored.width, self.stored.height))
        if half == 1 or 4 * (x1 - x0) * (y1 - y0) < self.width * self.height or max(self._bars()) >= 1:
            return reduce(self.grey(x0, y0, x1, y1), shrink)
        # For a large region it is cheaper to reduce first and to stretch afterwards.
        small = ArrayPicture(self.stored.reduced(0, 0, stored_width, stored_height, half))
        to_small = self._to_stored(x0, y0)
        to_small[:, 2] = (to_small @ ((half - 1) / 2, (half - 1) / 2, 1) + 0.5) / half - 0.5
        width, height = (x1 - x0) // half, (y1 - y0) // half
        return reduce(warp(small, to_small.tolist(), width, height), 2)

    def thumbnail(self, width: int, height: int) -> Array:
        if max(self._bars()) < 1:
            return self.stored.thumbnail(width, height)
        return super().thumbnail(width, height)

    def warp_bgr(self, to_frame: Rows, width: int, height: int, longest_step: float) -> Array:
        return warp(
            self.stored,
            compose(self._to_stored(0, 0), np.array(to_frame)).tolist(),
            width,
            height,
            colour=True,
            longest_step=longest_step,
        )

    def _bars(self) -> tuple[float, float]:
        return (self.width - self.inner_width) / 2, (self.height - self.inner_height) / 2

    def _to_stored(self, x0: int, y0: int) -> Array:
        left, top = self._bars()
        across, down = self.stored.width / self.inner_width, self.stored.height / self.inner_height
        return np.array(((across, 0, (x0 - left + 0.5) * across - 0.5), (0, down, (y0 - top + 0.5) * down - 0.5)))

    def _region(self, x0: int, y0: int, x1: int, y1: int, *, colour: bool) -> Array:
        region = warp(self.stored, self._to_stored(x0, y0).tolist(), x1 - x0, y1 - y0, colour=colour)
        left, top = map(round, self._bars())
        region[: max(top - y0, 0)] = region[max(self.height - top - y0, 0) :] = 0
        region[:, : max(left - x0, 0)] = region[:, max(self.width - left - x0, 0) :] = 0
        return region
