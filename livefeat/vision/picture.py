"""A frame whose pixels are converted only where they are needed, and warps of it that do not alias."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import cv2
import numpy as np

from livefeat.vision.geometry import Rows, Similarity
from livefeat.vision.landmarks import Array

Box = tuple[int, int, int, int]
"""A region of a frame, as xyxy."""

_LONGEST_STEP = 1.8
"""The most pixels of its source that one pixel of a face-space picture may span."""
_WARP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


class Picture(ABC):
    """An upright frame with square pixels. Regions are xyxy, end-exclusive, non-empty and inside the frame.

    The arrays that come back may be views: do not write to them.
    """

    width: int
    height: int

    @abstractmethod
    def grey(self, x0: int, y0: int, x1: int, y1: int) -> Array:
        """A region as (rows, columns) uint8, full range."""

    @abstractmethod
    def bgr(self, x0: int, y0: int, x1: int, y1: int) -> Array:
        """A region as (rows, columns, 3) uint8."""

    def reduced(self, x0: int, y0: int, x1: int, y1: int, shrink: int) -> Array:
        """A grey region, `reduce`d."""
        return reduce(self.grey(x0, y0, x1, y1), shrink)

    def thumbnail(self, width: int, height: int) -> Array:
        """Grey samples on a regular grid over the frame. They are cheap, and they alias."""
        return cv2.resize(self.grey(0, 0, self.width, self.height), (width, height), interpolation=cv2.INTER_NEAREST)

    def warp_bgr(self, to_frame: Rows, width: int, height: int, longest_step: float) -> Array:
        """The colour half of `warp`, for a subclass that can warp first and convert afterwards."""
        return _warp_region(self.bgr, to_frame, self, width, height, longest_step)


class ArrayPicture(Picture):
    """A BGR or grey uint8 array."""

    def __init__(self, image: Array) -> None:
        if not isinstance(image, np.ndarray):
            raise TypeError(f"image must be a NumPy array, not {type(image).__name__}")
        if image.dtype != np.uint8:
            raise TypeError(f"image must be uint8 (0 to 255), not {image.dtype}")
        if image.ndim == 3 and image.shape[2] == 1:
            image = image[:, :, 0]
        if not (image.ndim == 2 or (image.ndim == 3 and image.shape[2] == 3)) or image.size == 0:
            raise ValueError(f"image must have shape (height, width) or (height, width, 3), not {image.shape}")
        self.image = image
        self.height, self.width = image.shape[:2]

    def grey(self, x0: int, y0: int, x1: int, y1: int) -> Array:
        region = self.image[y0:y1, x0:x1]
        # A part of a frame is seldom in the processor's cache, and a plain copy fetches it fastest.
        return region if region.ndim == 2 else cv2.cvtColor(np.ascontiguousarray(region), cv2.COLOR_BGR2GRAY)

    def bgr(self, x0: int, y0: int, x1: int, y1: int) -> Array:
        region = self.image[y0:y1, x0:x1]
        return region if region.ndim == 3 else cv2.cvtColor(region, cv2.COLOR_GRAY2BGR)

    def thumbnail(self, width: int, height: int) -> Array:
        samples = cv2.resize(self.image, (width, height), interpolation=cv2.INTER_NEAREST)
        return ArrayPicture(samples).grey(0, 0, width, height)


def reduce(region: Array, shrink: int) -> Array:
    """The mean of each square of `shrink` pixels, which divides the region's sides. Halving has a fast path."""
    while shrink > 1:
        step = 2 if shrink % 2 == 0 else shrink
        size = region.shape[1] // step, region.shape[0] // step
        region, shrink = cv2.resize(region, size, interpolation=cv2.INTER_AREA), shrink // step
    return region


def as_picture(image: Array | Picture) -> Picture:
    return ArrayPicture(image) if isinstance(image, np.ndarray) or not isinstance(image, Picture) else image


class Pyramid:
    """A region of a frame and its successive halves, from which any scale can be sampled without aliasing."""

    def __init__(self, region: Array, x0: int = 0, y0: int = 0, shrink: int = 1) -> None:
        self._octaves = [region]
        self._x0, self._y0, self._shrink = x0, y0, shrink

    @classmethod
    def of(cls, picture: Picture, box: Box, step: float) -> "Pyramid":
        """Of a grey region, given as xyxy. It is read no finer than samples `step` pixels apart need."""
        x0, y0, x1, y1 = box
        shrink = 1
        while step > _LONGEST_STEP * shrink and 2 * shrink <= min(x1 - x0, y1 - y0):
            shrink *= 2
        if shrink == 1:
            return cls(picture.grey(x0, y0, x1, y1), x0, y0)
        return cls(picture.reduced(x0, y0, x1 - (x1 - x0) % shrink, y1 - (y1 - y0) % shrink, shrink), x0, y0, shrink)

    def sample(self, to_frame: Rows, width: int, height: int, longest_step: float = _LONGEST_STEP) -> Array:
        """Resample through the 2x3 map from the result's pixels to the frame's. Beyond the region its edge repeats.

        It reads the first octave in which one pixel of the result spans at most `longest_step` pixels.
        """
        (a, b, x), (c, d, y) = to_frame
        region, shrink = self._octave(math.sqrt(abs(a * d - b * c)) / longest_step)
        x, y = (x - self._x0 + 0.5) / shrink - 0.5, (y - self._y0 + 0.5) / shrink - 0.5
        matrix = np.array((a / shrink, b / shrink, x, c / shrink, d / shrink, y)).reshape(2, 3)
        return cv2.warpAffine(region, matrix, (width, height), None, _WARP, cv2.BORDER_REPLICATE)

    def level(self, step: float) -> tuple[Array, Similarity]:
        """The whole region at `step` pixels of the frame to one of its own, and the map from those to the frame's."""
        region, shrink = self._octave(step / 1.999)
        if step != shrink and min(region.shape) * shrink >= step:
            region = cv2.resize(region, None, fx=shrink / step, fy=shrink / step)
        return region, Similarity(step, complex(self._x0, self._y0) + (step - 1) * (0.5 + 0.5j))

    def _octave(self, least_shrink: float) -> tuple[Array, int]:
        """The first octave that is reduced by at least that much, or else the last; and by how much it is."""
        octaves, octave = self._octaves, 0
        while self._shrink << octave < least_shrink and min(size := octaves[octave].shape[:2]) >= 2:
            octave += 1
            if octave == len(octaves):
                octaves.append(reduce(octaves[-1][: size[0] // 2 * 2, : size[1] // 2 * 2], 2))
        return octaves[octave], self._shrink << octave


def grey_view(picture: Picture, to_frame: Similarity, side: int) -> Array:
    """A grey square through the map from its pixels to the frame's. Only that part of the frame is read."""
    rows = to_frame.rows()
    return Pyramid.of(picture, footprint(picture, rows, side, side), abs(to_frame.factor)).sample(rows, side, side)


def footprint(picture: Picture, to_frame: Rows, width: int, height: int) -> Box:
    """The region, as xyxy, that a warp reads. It is never empty."""
    (a, b, x), (c, d, y) = to_frame
    pad = math.sqrt(abs(a * d - b * c)) + 2
    a, b, c, d = a * (width - 1) / 2, b * (height - 1) / 2, c * (width - 1) / 2, d * (height - 1) / 2
    x, y, across, down = x + a + b, y + c + d, abs(a) + abs(b) + pad, abs(c) + abs(d) + pad
    x0, y0 = min(max(int(x - across), 0), picture.width - 1), min(max(int(y - down), 0), picture.height - 1)
    x1, y1 = min(int(x + across + 1), picture.width), min(int(y + down + 1), picture.height)
    return x0, y0, max(x1, x0 + 1), max(y1, y0 + 1)


def warp(
    picture: Picture, to_frame: Rows, width: int, height: int, *, colour: bool = False, longest_step: float = 1.5
) -> Array:
    """Resample a part of the frame, low-passed first where it shrinks. Outside the frame the edge is repeated.

    `to_frame` is the 2x3 affine map from the result's pixels to the frame's. For `longest_step` see `Pyramid`.
    """
    if colour:
        return picture.warp_bgr(to_frame, width, height, longest_step)
    return _warp_region(picture.grey, to_frame, picture, width, height, longest_step)


def _warp_region(
    read: Callable[..., Array], to_frame: Rows, picture: Picture, width: int, height: int, longest_step: float
) -> Array:
    box = footprint(picture, to_frame, width, height)
    return Pyramid(read(*box), box[0], box[1]).sample(to_frame, width, height, longest_step)
