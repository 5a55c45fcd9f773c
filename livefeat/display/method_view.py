"""The window's view of the method: how one face was acquired, on the left, and how it is tracked, on the right."""

from collections.abc import Sequence

import numpy as np

from livefeat.display.acquisitions import Acquisition, Acquisitions, pyramid_of
from livefeat.display.drawing import DARK, GREY, SLATE, WHITE, draw_text, fill, fit_inside, fitting_size, text_size
from livefeat.display.figures import draw_face_space, draw_pyramid, draw_triplets
from livefeat.display.overlay import colour_of
from livefeat.vision.face import Face
from livefeat.vision.landmarks import Array
from livefeat.vision.picture import Picture

_SEARCH = "1  Search", "A pyramid is ranked, one part at a time. Peaks may be faces."
_TRIPLETS = "2  Triplets", "Three features fix roll and scale. Unlikely shapes are pruned."
_FIT = "3  Fit", "In face space, only these regions are scored. Bright is likely."
_RESULT = "4  Result", "Topology refines the points, and seeds the next frame."
_LEFT_SHARE, _FIT_SHARE = 0.53, 0.63
_GAP, _LINE = 8, 24
"""In pixels of the smallest window."""


def draw_method(
    stage: Array, picture: Picture, faces: Sequence[Face], acquisitions: Acquisitions, mirrored: bool, zoom: float
) -> Array:
    """Draw the first three steps, and return the room that is left for the result."""
    gap, line = round(_GAP * zoom), round(_LINE * zoom)
    left, right = np.hsplit(stage[gap:, gap:-gap], [round(_LEFT_SHARE * stage.shape[1])])
    left = left[:, : -2 * gap]
    search, triplets = np.array_split(left[line:], 2)
    fit, result = np.split(right[line:], [round(_FIT_SHARE * (len(right) - line))])
    search, triplets = _caption(search, *_SEARCH, zoom), _caption(triplets, *_TRIPLETS, zoom)
    fit, result = _caption(fit, *_FIT, zoom), _caption(result, *_RESULT, zoom)

    if subject := acquisitions.subject(faces):
        face, acquisition = subject
        _draw_heading(left[:line], f"Acquired {_when(face, acquisition, acquisitions.time)}", face, zoom)
        _draw_heading(right[:line], "Tracked on every frame", face, zoom)
        draw_pyramid(search, acquisition.levels, acquisition, mirrored, zoom)
        draw_triplets(triplets, acquisition, mirrored, zoom)
        draw_face_space(fit, picture, face, mirrored, zoom)
    else:
        _draw_heading(left[:line], "Searching for a face", None, zoom)
        _draw_heading(right[:line], "Tracked on every frame", None, zoom)
        draw_pyramid(search, pyramid_of(picture), None, mirrored, zoom)
        _draw_blank(fit_inside(triplets, 2, 1)[0], zoom)
        _draw_blank(fit_inside(fit, 1, 1)[0], zoom)
    return result


def _when(face: Face, acquisition: Acquisition, now: float) -> str:
    seconds = now - acquisition.time
    span = f"{seconds:.1f} s" if seconds < 100 else f"{seconds / 60:.0f} min"
    when = f"once, {span} ago" if seconds > 0 else "in this frame"
    return when if face.id == acquisition.person else f"{when}, as face {acquisition.person}"


def _draw_heading(bar: Array, title: str, face: Face | None, zoom: float) -> None:
    size, x = 0.5 * zoom, 0
    fill(bar, SLATE)
    y = (len(bar) - text_size("", size)[1]) // 2
    if face:
        x = text_size(f"face {face.id}", size)[0]
        fill(bar[:, :x], colour_of(face.id))
        draw_text(bar, f"face {face.id}", 0, y, DARK, size, plate=colour_of(face.id))
    draw_text(bar, title, x, y, WHITE, size, plate=SLATE)


def _draw_blank(figure: Array, zoom: float) -> None:
    text, size = "when a face comes into sight", 0.42 * zoom
    width, height = text_size(text, size)
    fill(figure, SLATE)
    draw_text(figure, text, (figure.shape[1] - width) // 2, (len(figure) - height) // 2, GREY, size, plate=SLATE)


def _caption(cell: Array, title: str, caption: str, zoom: float) -> Array:
    """Write a step's line at the top of its cell, and return the rest."""
    line, margin = round(_LINE * zoom), round(3 * zoom)
    size = fitting_size(f"{title}    {caption}", 0.42 * zoom, cell.shape[1])
    y = margin + (line - text_size("", size)[1]) // 2
    draw_text(cell, title, 0, y, WHITE, size)
    draw_text(cell, caption, text_size(title, size)[0], y, GREY, size)
    return cell[line + margin :]
