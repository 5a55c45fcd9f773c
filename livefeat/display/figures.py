"""The method view's figures. Each is drawn into the picture that it is given."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from livefeat.display.acquisitions import Acquisition
from livefeat.display.drawing import (
    BLUE,
    DARK,
    GREEN,
    GREY,
    MAGENTA,
    WHITE,
    YELLOW,
    Viewport,
    draw_circles,
    draw_lines,
    draw_text,
    fit_inside,
    paste,
)
from livefeat.vision.acquire.ranking import RANKED_UNIT, Level
from livefeat.vision.face import Face
from livefeat.vision.face_space import View
from livefeat.vision.geometry import Similarity, fit_affine, to_complex, to_points, transform
from livefeat.vision.landmarks import Array
from livefeat.vision.picture import Picture, grey_view

_TAPER = 0.78
"""A level's drawn size over that of the one below. At the true half, the upper ones could not be seen."""
_FACE_SPAN = 1.9
"""Face units across the picture of face space."""
_CORNERS = np.array(((0, 0), (1, 0), (1, 1), (0, 1)))


class _Peak(NamedTuple):
    """In the pixels of its level."""

    level: int
    centre: Array
    """(1, 2)"""
    unit: float


def draw_pyramid(
    image: Array, levels: Sequence[Level], acquisition: Acquisition | None, mirrored: bool, zoom: float
) -> None:
    """The levels in a stack with their peaks, and beside it the one that held the face, enlarged."""
    if not levels:
        return
    peaks = _peaks(acquisition) if acquisition else []
    chosen = peaks[-1].level if peaks else 0
    stack, beside = np.hsplit(image, [round(0.46 * image.shape[1])])
    stack, to_stack = stack[:, : -round(10 * zoom)], []
    for index, (level, outline) in enumerate(zip(levels, _sheets(stack, len(levels)), strict=True)):
        to_stack.append(_lay(stack, _in_colour(level.pixels), outline[[1, 0, 3, 2]] if mirrored else outline))
        colour, width = (WHITE, round(1.6 * zoom)) if index == chosen else (GREY, 1)
        draw_lines(stack, [outline], colour, width, closed=True)

    pixels = levels[chosen].pixels
    enlarged, scale = fit_inside(beside, *pixels.shape[::-1])
    paste(enlarged, _in_colour(pixels), mirrored, cv2.INTER_NEAREST_EXACT)
    for peak in peaks:
        colour, dot = GREEN if peak is peaks[-1] else YELLOW, transform(to_stack[peak.level], peak.centre)
        draw_circles(stack, dot, 3.6 * zoom, DARK)
        draw_circles(stack, dot, 2.6 * zoom, colour)
        if peak.level == chosen:
            centre = Viewport(scale, mirrored).place(enlarged, peak.centre)
            draw_circles(enlarged, centre, 1.3 * peak.unit * scale, colour, outline=round(1.4 * zoom))
    draw_text(enlarged, f"{pixels.shape[1]} x {len(pixels)} pixels", 0, len(enlarged), WHITE, 0.36 * zoom)


def draw_triplets(image: Array, acquisition: Acquisition, mirrored: bool, zoom: float) -> None:
    """The triplets that were pruned, and beside them the one that won."""
    origin, gap = acquisition.origin, round(4 * zoom)
    side = min(len(image), image.shape[1] // 2 - gap)
    both, _ = fit_inside(image, 2 * (side + gap), side)
    left, right = both[:, :side], both[:, -side:]
    viewport = Viewport(side / len(acquisition.place), mirrored)
    for half in (left, right):
        paste(half, _in_colour(acquisition.place, 0.7), mirrored)

    pruned = viewport.place(left, _in_view(acquisition.place_to_frame, origin.pruned))
    lines = left.copy()
    draw_lines(lines, pruned, MAGENTA, closed=True)
    left[:] = cv2.addWeighted(left, 0.45, lines, 0.55, 0)
    draw_circles(left, pruned.reshape(-1, 2), 2.5 * zoom, MAGENTA)
    draw_text(left, f"{len(pruned)} pruned", 0, side, MAGENTA, 0.42 * zoom)

    triplet = viewport.place(right, _in_view(acquisition.place_to_frame, origin.triplet))
    draw_lines(right, [triplet], GREEN, round(1.6 * zoom), closed=True)
    draw_circles(right, triplet, 3.5 * zoom, GREEN)
    draw_text(right, "the winner", 0, side, GREEN, 0.42 * zoom)


def draw_face_space(image: Array, picture: Picture, face: Face, mirrored: bool, zoom: float) -> None:
    """The face as the tracker looked at it, under each feature's confidence region, likelihoods and point."""
    assert face.evidence
    viewpoint, regions, likelihoods, _ = face.evidence()
    square, _ = fit_inside(image, 1, 1)
    view, viewport = View(round(len(square) / _FACE_SPAN), len(square)), Viewport(1, mirrored)
    to_frame = view.to_frame(viewpoint)
    paste(square, _in_colour(grey_view(picture, to_frame, view.side), 0.85), mirrored)

    outlines = viewport.place(square, _in_view(to_frame, regions))
    for outline, heat in zip(outlines[face.visible], _heat_maps(likelihoods[face.visible]), strict=True):
        _lay(square, heat, outline, opacity=0.6, interpolation=cv2.INTER_NEAREST)
    draw_lines(square, outlines[~face.visible], GREY, max(1, int(zoom)), closed=True)
    draw_lines(square, outlines[face.visible], BLUE, max(1, int(zoom)), closed=True)
    points = viewport.place(square, _in_view(to_frame, face.points if face.raw_points is None else face.raw_points))
    draw_circles(square, points, 2.2 * zoom, DARK)
    draw_circles(square, points, 1.3 * zoom, WHITE)


def _peaks(acquisition: Acquisition) -> list[_Peak]:
    """Each on the level that ranks faces of its size. The one nearest the face comes last."""
    face, maps, peaks = acquisition.registration, [level.to_frame for level in acquisition.levels], []
    steps = np.array([abs(to_frame.factor) for to_frame in maps])
    for _, centre, unit in sorted(acquisition.origin.peaks, key=lambda peak: -_distance(face, *peak[1:])):
        level = int(abs(np.log(unit / steps / RANKED_UNIT)).argmin())
        peaks.append(_Peak(level, to_points(maps[level].inverse()(np.array([centre]))), unit / steps[level]))
    return peaks


def _distance(registration: Similarity, centre: complex, unit: float) -> float:
    size = abs(registration.factor)
    return abs(centre - registration.centre) / size + abs(math.log(unit / size))


def _sheets(image: Array, count: int) -> Array:
    """(count, 4, 2) the corners of sheets that lie one above another and fill the picture, the lowest first."""
    sizes = _TAPER ** np.arange(count)
    tops = -np.cumsum(0.88 * sizes)
    x = sizes[:, None] * (-0.3, 0.5, 0.3, -0.5)
    y = tops[:, None] + sizes[:, None] * (0, 0, 1, 1)
    corners = np.stack((x, y), axis=-1)
    corners -= corners.min(axis=(0, 1))
    return 2 + corners / corners.max(axis=(0, 1)) * (np.array(image.shape[1::-1]) - 5)


def _lay(
    image: Array, sheet: Array, corners: Array, opacity: float = 1, interpolation: int = cv2.INTER_LINEAR
) -> Array:
    """Lay a picture on the parallelogram of its corners (4, 2), and return the map from its pixels."""
    matrix = fit_affine(_CORNERS[:3] * sheet.shape[1::-1] - 0.5, corners[:3])
    x0, y0 = np.maximum(corners.min(axis=0), 0).astype(int).tolist()
    x1, y1 = np.maximum(corners.max(axis=0) + 2, 0).astype(int).tolist()
    part = image[y0:y1, x0:x1]
    if part.size:
        to_part = matrix - ((0, 0, x0), (0, 0, y0))
        laid = cv2.warpAffine(sheet, to_part, part.shape[1::-1], part.copy(), interpolation, cv2.BORDER_TRANSPARENT)
        part[:] = cv2.addWeighted(part, 1 - opacity, laid, opacity, 0)
    return matrix


def _in_view(to_frame: Similarity, points: Array) -> Array:
    """Points (..., 2) of the frame in the pixels of a view of it."""
    return to_points(to_frame.inverse()(to_complex(points)))


def _in_colour(grey: Array, brightness: float = 1) -> Array:
    return cv2.cvtColor(cv2.convertScaleAbs(grey, alpha=brightness), cv2.COLOR_GRAY2BGR)


def _heat_maps(likelihoods: Array) -> list[Array]:
    """Maps (k, n, n) as heat pictures, each scaled to its own peak."""
    levels = 255 * np.sqrt(likelihoods / np.maximum(likelihoods.max(axis=(1, 2), keepdims=True), 1e-12))
    return [cv2.applyColorMap(each, cv2.COLORMAP_INFERNO) for each in levels.astype(np.uint8)]
