"""A frame whose pixels are converted only where they are needed, and warps of it that do not alias."""

import math
from abc import ABC, abstractmethod

import cv2
import numpy as np

from livefeat.vision.landmarks import Array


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
        return region if region.ndim == 2 else cv2.cvtColor(region, cv2.COLOR_BGR2GRAY)

    def bgr(self, x0: int, y0: int, x1: int, y1: int) -> Array:
        region = self.image[y0:y1, x0:x1]
        return region if region.ndim == 3 else cv2.cvtColor(region, cv2.COLOR_GRAY2BGR)


def as_picture(image: Array | Picture) -> Picture:
    return image if isinstance(image, Picture) else ArrayPicture(image)


def warp(picture: Picture, to_frame: Array, width: int, height: int, *, colour: bool = False) -> Array:
    """Resample a part of the frame, low-passed first where it shrinks. Outside the frame the edge is repeated.

    `to_frame` is the 2x3 affine map from the result's pixels to the frame's.
    """
    (a, b, x), (c, d, y) = to_frame.tolist()
    step = math.sqrt(abs(a * d - b * c))
    across, down = (a * (width - 1), c * (width - 1)), (b * (height - 1), d * (height - 1))
    pad = step + 2
    x0 = min(max(int(x + min(across[0], 0) + min(down[0], 0) - pad), 0), picture.width - 1)
    y0 = min(max(int(y + min(across[1], 0) + min(down[1], 0) - pad), 0), picture.height - 1)
    x1 = max(min(int(x + max(across[0], 0) + max(down[0], 0) + pad + 1), picture.width), x0 + 1)
    y1 = max(min(int(y + max(across[1], 0) + max(down[1], 0) + pad + 1), picture.height), y0 + 1)
    region = (picture.bgr if colour else picture.grey)(x0, y0, x1, y1)
    shrink = 1
    while step > 1.5 * shrink and min(region.shape[:2]) >= 2:
        rows, columns = region.shape[0] // 2, region.shape[1] // 2
        region = cv2.resize(region[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)
        shrink *= 2
    x, y = (x - x0 + 0.5) / shrink - 0.5, (y - y0 + 0.5) / shrink - 0.5
    matrix = np.array(((a / shrink, b / shrink, x), (c / shrink, d / shrink, y)))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(region, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
