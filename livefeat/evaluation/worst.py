"""Collects the worst cases of a measure, and draws each."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from livefeat.vision.face import Face
from livefeat.vision.landmarks import Array
from livefeat.vision.picture import ArrayPicture, warp

_SIDE = 224
_TRUTH, _VISIBLE, _HIDDEN = (0, 255, 0), (0, 0, 255), (255, 160, 0)


class Case(NamedTuple):
    error: float
    caption: str
    picture: Array
    """Square, BGR. Labels are green; reported points are red, or blue where they are reported as hidden."""


class WorstCases:
    """Keeps the `count` worst cases for each sheet: `error`, `missed` or `false`."""

    def __init__(self, count: int = 35) -> None:
        self._count = count
        self._sheets: dict[str, dict[Hashable, Case]] = defaultdict(dict)

    def add(
        self,
        error: float,
        name: str,
        image: Array,
        truth: Array,
        faces: Sequence[Face],
        *,
        kind: Hashable = None,
        sheet: str = "error",
    ) -> None:
        """Offer a case. `truth` is its points (n, 2), or its box (4,). Of one `kind`, only the worst case is kept."""
        cases, kind = self._sheets[sheet], name if kind is None else kind
        if kind in cases or len(cases) == self._count:
            rival = kind if kind in cases else min(cases, key=lambda key: cases[key].error)
            if error <= cases[rival].error:
                return
            del cases[rival]
        picture = _draw(image, truth, faces, _VISIBLE if sheet == "false" else _TRUTH)
        cases[kind] = Case(error, f"{name[-20:]} {sheet} {error:.3g}", picture)

    def sheets(self) -> dict[str, list[Case]]:
        """The cases of each sheet, worst first."""
        return {name: sorted(cases.values(), key=lambda case: -case.error) for name, cases in self._sheets.items()}


def _draw(image: Array, truth: Array, faces: Sequence[Face], truth_colour: tuple[int, int, int]) -> Array:
    low, high = np.nanmin(truth.reshape(-1, 2), axis=0), np.nanmax(truth.reshape(-1, 2), axis=0)
    is_box = truth.ndim == 1
    step = (1.8 if is_box else 2.4) * max(float((high - low).max()), 8) / _SIDE
    corner = (low + high - step * _SIDE) / 2
    to_frame = (step, 0.0, float(corner[0])), (0.0, step, float(corner[1]))
    picture = warp(ArrayPicture(image), to_frame, _SIDE, _SIDE, colour=True)
    marks = [] if is_box else [(truth, truth_colour)]
    if is_box:
        start, end = ((np.array([low, high]) - corner) / step).round().astype(int).tolist()
        cv2.rectangle(picture, start, end, truth_colour)
    for face in faces:
        marks += [(face.points[face.visible], _VISIBLE), (face.points[~face.visible], _HIDDEN)]
    for points, colour in marks:
        for x, y in (points - corner) / step:
            if 0 <= x < _SIDE and 0 <= y < _SIDE:
                cv2.circle(picture, (round(16 * x), round(16 * y)), 24, colour, cv2.FILLED, cv2.LINE_AA, shift=4)
    return picture
