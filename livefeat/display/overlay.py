"""Draws faces, and the method at work, on BGR pictures.

`scale` is the picture's size over the frame's. With `mirrored`, the picture is the frame's mirror image: the
marks follow it and the text stays readable.
"""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from livefeat.vision.face import Face
from livefeat.vision.landmarks import Array
from livefeat.vision.picture import Picture

Colour = tuple[int, int, int]

STATE_COLOURS: dict[str, Colour] = {
    "acquired": (60, 210, 255),
    "tracked": (110, 230, 90),
    "reacquired": (255, 120, 240),
}
HIDDEN: Colour = (30, 30, 230)
REGION: Colour = (255, 220, 120)
WHITE: Colour = (240, 240, 240)
DARK: Colour = (28, 24, 24)

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_FRACTION_BITS = 4


def text_size(text: str, size: float) -> tuple[int, int]:
    """The width and height in pixels of what `draw_text` covers."""
    return cv2.getTextSize(text, _FONT, size, 1)[0][0] + 8, round(34 * size) + 4


def draw_text(image: Array, text: str, x: int, y: int, colour: Colour = WHITE, size: float = 0.5) -> None:
    """Write ASCII text on a dark plate whose top left is (x, y), moved if need be to lie inside the picture."""
    width, height = text_size(text, size)
    x, y = max(min(x, image.shape[1] - width), 0), max(min(y, image.shape[0] - height), 0)
    image[y : y + height, x : x + width] = DARK
    cv2.putText(image, text, (x + 4, y + round(0.73 * height)), _FONT, size, colour, 1, cv2.LINE_AA)


def _place(image: Array, points: Array, scale: float, mirrored: bool) -> Array:
    placed = (points + 0.5) * scale - 0.5
    if mirrored:
        placed[..., 0] = image.shape[1] - 1 - placed[..., 0]
    return placed


def _fixed(points: Array) -> Array:
    return np.rint(points * (1 << _FRACTION_BITS)).astype(np.int32)


def _lines(image: Array, lines: Array, colour: Colour, width: int = 1, *, closed: bool = False) -> None:
    cv2.polylines(image, list(_fixed(lines)), closed, colour, width, cv2.LINE_AA, _FRACTION_BITS)


def _dot(image: Array, centre: Sequence[int], radius: float, colour: Colour, width: int = cv2.FILLED) -> None:
    cv2.circle(image, centre, round(radius * (1 << _FRACTION_BITS)), colour, width, cv2.LINE_AA, _FRACTION_BITS)


def _draw_points(image: Array, points: Array, visible: Array, radius: float, colour: Colour) -> None:
    for centre in _fixed(points[visible]).tolist():
        _dot(image, centre, radius, colour)
    if not visible.all():
        arms = 1.6 * radius * np.array((((-1, -1), (1, 1)), ((-1, 1), (1, -1))))
        crosses = (points[~visible, None, None] + arms).reshape(-1, 2, 2)
        _lines(image, crosses, WHITE, 3)  # red alone is lost on a hand
        _lines(image, crosses, HIDDEN)


def draw_faces(
    image: Array, faces: Iterable[Face], *, scale: float = 1.0, mirrored: bool = False, points: bool = True
) -> None:
    """Draw each face's box, id and state, a dot on each visible point and a red cross on each hidden one."""
    text = max(0.45, min(image.shape[:2]) / 1300)
    for face in faces:
        colour = STATE_COLOURS[face.state]
        radius = max(1.5, face.size * scale / 32)
        if points:
            _draw_points(image, _place(image, face.points, scale, mirrored), face.visible, radius, colour)
        box = np.sort(_place(image, np.reshape(face.box, (2, 2)), scale, mirrored), axis=0)
        (x0, y0), (x1, y1) = box.astype(int).tolist()
        cv2.rectangle(image, (x0, y0), (x1, y1), colour, max(1, round(radius / 3)))
        label = f"{face.id} {face.state}"
        draw_text(image, label, x0, y0 - text_size(label, text)[1], colour, text)


def annotated(picture: Picture, faces: Iterable[Face]) -> Array:
    """A copy of a whole frame with its faces drawn on it."""
    image = picture.bgr(0, 0, picture.width, picture.height).copy()
    draw_faces(image, faces)
    return image


def draw_method(image: Array, face: Face, *, scale: float = 1.0, mirrored: bool = False) -> None:
    """Draw each feature's confidence region with its likelihood map in it, and the triplet that acquired the face."""
    if face.evidence is None:
        return
    evidence = face.evidence()
    regions = _place(image, evidence.regions, scale, mirrored)
    for corners, heat in zip(regions, likelihood_pictures(evidence.likelihoods), strict=True):
        x0, y0 = np.maximum(corners.min(axis=0), 0).astype(int).tolist()
        x1, y1 = np.maximum(corners.max(axis=0) + 2, 0).astype(int).tolist()
        part = image[y0:y1, x0:x1]
        if part.size:
            edges = np.array(((0, 0), (1, 0), (1, 1)), np.float32) * len(heat) - np.float32(0.5)
            matrix = cv2.getAffineTransform(edges, (corners[:3] - (x0, y0)).astype(np.float32))
            cv2.warpAffine(heat, matrix, part.shape[1::-1], part, cv2.INTER_NEAREST, cv2.BORDER_TRANSPARENT)
    _lines(image, regions, REGION, closed=True)
    triplet, colour = _place(image, evidence.triplet, scale, mirrored), STATE_COLOURS["reacquired"]
    _lines(image, triplet[None], colour, closed=True)
    for centre in _fixed(triplet).tolist():
        _dot(image, centre, max(4.0, face.size * scale / 8), colour, 1)


def likelihood_pictures(likelihoods: Array) -> Array:
    """Maps (k, n, n) as (k, n, n, 3) heat pictures, each scaled to its own peak."""
    count, side, _ = likelihoods.shape
    levels = 255 * np.sqrt(likelihoods / np.maximum(likelihoods.max(axis=(1, 2), keepdims=True), 1e-12))
    heat = cv2.applyColorMap(levels.astype(np.uint8).reshape(-1, side), cv2.COLORMAP_INFERNO)
    return heat.reshape(count, side, side, 3)
