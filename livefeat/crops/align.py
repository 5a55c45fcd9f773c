"""Aligned face crops in the framings that recognisers and generators expect."""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from livefeat.vision import landmarks as lm
from livefeat.vision.face import Face
from livefeat.vision.geometry import Similarity
from livefeat.vision.landmarks import Array
from livefeat.vision.picture import Picture, as_picture, warp

MAX_SIZE = 4096
MAX_MARGIN = 4.0

_NOSE_BASE_DROP = 0.093
"""How far the base of the nose lies below the nostrils' midpoint, in distances from the eyes to the mouth.

It is the median for dlib's own five points on 387 training faces.
"""
_FRONTAL_WIDTH, _TURNED_WIDTH = 0.75, 0.35
"""The eye distance over the distance from the eyes to the mouth, at about 40 and 70 degrees of yaw.

It is over 0.75 on 99.5% of the frontal training faces.
"""


def _mean_of(*indices: int) -> Array:
    """The twelve weights that average some points."""
    return np.bincount(indices, minlength=lm.POINT_COUNT) / len(indices)


# An eye is the midpoint of its corners: the iris moves with the gaze, and the crop would wobble with it.
_RIGHT_EYE = _mean_of(lm.RIGHT_EYE_OUTER, lm.RIGHT_EYE_INNER)
_LEFT_EYE = _mean_of(lm.LEFT_EYE_INNER, lm.LEFT_EYE_OUTER)
_EYES = (_RIGHT_EYE + _LEFT_EYE) / 2
_DOWN = _mean_of(lm.MOUTH_RIGHT, lm.MOUTH_LEFT) - _EYES
_NOSE_BASE = _mean_of(lm.RIGHT_NOSTRIL, lm.LEFT_NOSTRIL) + _NOSE_BASE_DROP * _DOWN
_AXES = np.array((_EYES, _LEFT_EYE - _RIGHT_EYE, _DOWN), complex)
"""From the points to the midpoint of the eyes, the step from right eye to left, and the step from eyes to mouth."""

Square = tuple[complex, complex]
"""A crop in the frame: its centre, and its top edge from left to right. Points are complex numbers, x + iy."""


class Preset(NamedTuple):
    side: int
    """The crop's side in pixels, unless another is asked for."""
    frontal: Callable[[Array], Square]
    """The framing as its authors define it, from the twelve points."""
    eye_line: float
    mouth_line: float
    """Where that framing puts the eyes and the mouth of a typical face, as shares of the side from the top."""

    def turned(self, eyes: complex, down: complex) -> Square:
        """The framing from the face's vertical axis alone, which does not shorten as the head turns."""
        edge = -1j * down / (self.mouth_line - self.eye_line)
        return eyes + 1j * edge * (0.5 - self.eye_line), edge


def _template(side: int, anchors: list[tuple[Array, complex]]) -> Callable[[Array], Square]:
    """The least-squares similarity that takes weighted means of the points to pixels of the crop."""
    weights = np.array([weight for weight, _ in anchors], complex)
    targets = (np.array([target for _, target in anchors]) - (side - 1) / 2 * (1 + 1j)) / side
    mean_weights, mean_target = weights.mean(axis=0), complex(targets.mean())
    centred = weights - mean_weights
    rows = np.vstack((mean_weights, targets.conj() @ centred, centred))

    def square(points: Array) -> Square:
        mean, overlap, *spread = rows.dot(points).tolist()
        edge = math.hypot(*map(abs, spread)) ** 2 / overlap.conjugate()
        return mean - edge * mean_target, edge

    return square


def _portrait(points: Array) -> Square:
    eyes, across, down = (_AXES @ points).tolist()
    direction = across - 1j * down
    return eyes + 0.1 * down, direction / abs(direction) * 2 * max(2 * abs(across), 1.8 * abs(down))


_ARCFACE = [
    (_RIGHT_EYE, 38.2946 + 51.6963j),
    (_LEFT_EYE, 73.5318 + 51.5014j),
    (_mean_of(lm.NOSE_TIP), 56.0252 + 71.7366j),
    (_mean_of(lm.MOUTH_RIGHT), 41.5493 + 92.3655j),
    (_mean_of(lm.MOUTH_LEFT), 70.7299 + 92.2041j),
]
_DLIB = [
    (_mean_of(lm.RIGHT_EYE_OUTER), 37.06 + 46.37j),
    (_mean_of(lm.RIGHT_EYE_INNER), 58.41 + 47.91j),
    (_mean_of(lm.LEFT_EYE_INNER), 89.61 + 47.90j),
    (_mean_of(lm.LEFT_EYE_OUTER), 110.96 + 46.35j),
    (_NOSE_BASE, 74.01 + 87.78j),
]
PRESETS = {
    "arcface": Preset(112, _template(112, _ARCFACE), eye_line=0.465, mouth_line=0.82),
    "dlib": Preset(150, _template(150, _DLIB), eye_line=0.315, mouth_line=0.695),
    "portrait": Preset(256, _portrait, eye_line=17 / 36, mouth_line=27 / 36),
}


def align(
    image: Array | Picture, face: Face, preset: str = "arcface", *, size: int | None = None, margin: float = 0.0
) -> Array:
    """The face cut from its frame, upright, as a (side, side, 3) BGR uint8 array.

    `preset` is "arcface" (112 px), "dlib" (150 px) or "portrait" (256 px, FFHQ's framing). `size` gives the same
    framing at another side. `margin` widens the view by that share of its width on every side: 0.5 shows twice as
    much. Where the crop reaches outside the frame, the frame's edge is repeated.
    """
    to_frame, side = crop_to_frame(face.points, preset, size, margin)
    return warp(as_picture(image), to_frame.rows(), side, side, colour=True)


def crop_matrix(
    points: Array, preset: str = "arcface", size: int | None = None, margin: float = 0.0
) -> tuple[Array, int]:
    """The 2x3 map from the frame's pixels to those of the crop that `align` makes, and the crop's side."""
    to_frame, side = crop_to_frame(points, preset, size, margin)
    return np.array(to_frame.inverse().rows()), side


def outside_share(points: Array, width: int, height: int, preset: str = "arcface", margin: float = 0.0) -> float:
    """The share of the crop's area, 0 to 1, that lies outside a frame of this size."""
    centre, edge = _square(points, preset, margin)
    centre += 0.5 + 0.5j  # from pixel centres to pixel edges
    reach = (abs(edge.real) + abs(edge.imag)) / 2
    if reach <= centre.real <= width - reach and reach <= centre.imag <= height - reach:
        return 0.0
    corners = centre + edge * np.array((-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j)) / 2
    crop = corners.astype(np.complex64).view(np.float32).reshape(4, 2)
    frame = np.array(((0, 0), (width, 0), (width, height), (0, height)), np.float32)
    inside, _ = cv2.intersectConvexConvex(crop, frame)
    return min(max(1 - inside / abs(edge) ** 2, 0.0), 1.0)


def crop_to_frame(
    points: Array, preset: str = "arcface", size: int | None = None, margin: float = 0.0
) -> tuple[Similarity, int]:
    """The map from the crop's pixels to the frame's, and the crop's side."""
    centre, edge = _square(points, preset, margin)
    side = PRESETS[preset].side if size is None else size
    if not isinstance(side, int | np.integer) or not 1 <= side <= MAX_SIZE:
        raise ValueError(f"size must be a whole number from 1 to {MAX_SIZE}, not {size!r}")
    step = edge / int(side)
    return Similarity(step, centre - step * (side - 1) / 2 * (1 + 1j)), int(side)


def _square(points: Array, preset: str, margin: float) -> Square:
    if preset not in PRESETS:
        raise ValueError(f"preset must be one of {', '.join(PRESETS)}, not {preset!r}")
    if not 0 <= margin <= MAX_MARGIN:
        raise ValueError(f"margin must be from 0 to {MAX_MARGIN:g}, not {margin!r}")
    points = np.ascontiguousarray(points, np.float64)
    if points.shape != (lm.POINT_COUNT, 2):
        raise ValueError(f"points must have shape ({lm.POINT_COUNT}, 2), not {points.shape}")
    try:
        centre, edge = _framing(PRESETS[preset], points.view(complex)[:, 0])
    except ZeroDivisionError:
        centre = edge = 0j
    if not 1e-3 < abs(edge) < math.inf:
        raise ValueError("the points must be finite and must not all coincide")
    return centre, edge * (1 + 2 * margin)


def _framing(preset: Preset, points: Array) -> Square:
    """The frontal framing, which passes into the turned one as the eyes draw together.

    The weight of the turned one rises linearly from 0 at `_FRONTAL_WIDTH` to 1 at `_TURNED_WIDTH`, so that the crop
    of a turning head never jumps.
    """
    eyes, across, down = (_AXES @ points).tolist()
    width = (1j * across / down).real
    if width >= _FRONTAL_WIDTH:
        return preset.frontal(points)
    centre, edge = preset.turned(eyes, down)
    if width <= _TURNED_WIDTH:
        return centre, edge
    weight = (_FRONTAL_WIDTH - width) / (_FRONTAL_WIDTH - _TURNED_WIDTH)
    frontal_centre, frontal_edge = preset.frontal(points)
    return weight * centre + (1 - weight) * frontal_centre, weight * edge + (1 - weight) * frontal_edge
