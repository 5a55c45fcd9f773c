"""Colours, and text, lines and dots drawn between pixels on BGR pictures."""

from typing import NamedTuple

import cv2
import numpy as np

from livefeat.vision.geometry import to_points
from livefeat.vision.landmarks import Array

Colour = tuple[int, int, int]

WHITE: Colour = (240, 240, 240)
GREY: Colour = (170, 165, 165)
SLATE: Colour = (52, 45, 43)
DARK: Colour = (28, 24, 24)
RED: Colour = (30, 30, 230)
YELLOW: Colour = (60, 210, 255)
GREEN: Colour = (110, 230, 90)
BLUE: Colour = (255, 200, 90)
MAGENTA: Colour = (255, 120, 240)

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_FRACTION_BITS = 4
_UNIT_CIRCLE = to_points(np.exp(2j * np.pi * np.arange(24) / 24))


class Viewport(NamedTuple):
    """How a frame is shown in a picture. Marks follow a mirrored frame, and text stays readable."""

    scale: float = 1.0
    """The picture's size over the frame's."""
    mirrored: bool = False

    def place(self, image: Array, points: Array) -> Array:
        """Points (..., 2) of the frame in the picture's pixels."""
        placed = (points + 0.5) * self.scale - 0.5
        if self.mirrored:
            placed[..., 0] = image.shape[1] - 1 - placed[..., 0]
        return placed


def text_size(text: str, size: float) -> tuple[int, int]:
    """The width and height in pixels of the plate that `draw_text` covers."""
    return cv2.getTextSize(text, _FONT, size, _stroke(size))[0][0] + 2 * _padding(size), round(34 * size) + 4


def fitting_size(text: str, size: float, width: int) -> float:
    """The largest size, up to the one given, at which a text is no wider than `width`."""
    while size > 0.2 and text_size(text, size)[0] > width:
        size *= 0.95
    return size


def draw_text(
    image: Array, text: str, x: int, y: int, colour: Colour = WHITE, size: float = 0.5, plate: Colour = DARK
) -> None:
    """Write text on a plate whose top left is (x, y), moved if need be to lie inside the picture."""
    width, height = text_size(text, size)
    x, y = max(min(x, image.shape[1] - width), 0), max(min(y, image.shape[0] - height), 0)
    fill(image[y : y + height, x : x + width], plate)
    origin = x + _padding(size), y + round(0.73 * height)
    cv2.putText(image, text, origin, _FONT, size, colour, _stroke(size), cv2.LINE_AA)


def draw_lines(image: Array, lines: Array | list[Array], colour: Colour, width: int = 1, closed: bool = False) -> None:
    """Each line is (n, 2) points."""
    cv2.polylines(image, [_fixed(line) for line in lines], closed, colour, width, cv2.LINE_AA, _FRACTION_BITS)


def draw_circles(image: Array, centres: Array, radius: float, colour: Colour, outline: int = 0) -> None:
    """Filled, or with an `outline` of that width. As polygons, since OpenCV's own small circles are diamonds."""
    for polygon in _fixed(centres[:, None] + radius * _UNIT_CIRCLE):
        if outline:
            cv2.polylines(image, [polygon], True, colour, outline, cv2.LINE_AA, _FRACTION_BITS)
        else:
            cv2.fillConvexPoly(image, polygon, colour, cv2.LINE_AA, _FRACTION_BITS)


def fill(image: Array, colour: Colour) -> None:
    """As `image[:] = colour`, which is much slower."""
    if image.size:
        cv2.rectangle(image, (0, 0), image.shape[1::-1], colour, cv2.FILLED)


def fit_inside(region: Array, width: int, height: int) -> tuple[Array, float]:
    """The largest part in the middle of a region that has a picture's shape, and its size over that picture's."""
    scale = min(region.shape[1] / width, len(region) / height)
    width, height = max(round(width * scale), 1), max(round(height * scale), 1)
    return region[(len(region) - height) // 2 :, (region.shape[1] - width) // 2 :][:height, :width], scale


def paste(region: Array, image: Array, mirrored: bool = False, interpolation: int = cv2.INTER_LINEAR) -> None:
    """Stretch a picture over a region of another."""
    if len(image) > 3 * len(region):  # In one step, that would alias.
        image = cv2.resize(image, (2 * region.shape[1], 2 * len(region)))
    if image.shape != region.shape:
        image = cv2.resize(image, region.shape[1::-1], interpolation=interpolation)
    if mirrored:
        cv2.flip(image, 1, region)
    else:
        region[:] = image


def _fixed(points: Array) -> Array:
    return np.rint(points * 2**_FRACTION_BITS).astype(np.int32)


def _stroke(size: float) -> int:
    return max(1, round(1.6 * size))


def _padding(size: float) -> int:
    return max(3, round(9 * size))
