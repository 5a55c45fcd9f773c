"""Collects the worst cases of a measure, and draws them."""

from collections.abc import Hashable, Sequence

import cv2
import numpy as np

from livefeat.display.sheet import contact_sheet
from livefeat.vision.face import Face
from livefeat.vision.geometry import Similarity, invert, transform
from livefeat.vision.landmarks import Array
from livefeat.vision.picture import ArrayPicture, warp

_SIDE = 224
_TRUTH, _VISIBLE, _HIDDEN = (0, 255, 0), (0, 0, 255), (255, 160, 0)


class WorstCases:
    """Labels are drawn green; reported points are red, or blue where they are reported as hidden."""

    def __init__(self, count: int = 35) -> None:
        self._count = count
        self._cases: dict[Hashable, tuple[float, str, Array]] = {}

    def add(
        self, error: float, name: str, image: Array, around: Array, faces: Sequence[Face], *, kind: Hashable = None
    ) -> None:
        """Offer a case. `around` holds its true points. Of the cases of one `kind`, only the worst is kept."""
        kind = name if kind is None else kind
        if kind in self._cases:
            if error <= self._cases[kind][0]:
                return
        elif len(self._cases) == self._count:
            mildest = min(self._cases, key=lambda key: self._cases[key][0])
            if error <= self._cases[mildest][0]:
                return
            del self._cases[mildest]
        self._cases[kind] = error, f"{name[-26:]} {error:.2f}", _draw(image, around, faces)

    def sheet(self) -> Array | None:
        """The cases on one BGR picture, worst first, or None if there is none."""
        cases = sorted(self._cases.values(), key=lambda case: -case[0])
        return contact_sheet([case[2] for case in cases], [case[1] for case in cases], columns=7) if cases else None


def _draw(image: Array, truth: Array, faces: Sequence[Face]) -> Array:
    low, high = np.nanmin(truth, axis=0), np.nanmax(truth, axis=0)
    step = 2.4 * max(float((high - low).max()), 8) / _SIDE
    to_frame = Similarity(step, complex(*((low + high - step * _SIDE) / 2))).rows()
    picture = warp(ArrayPicture(image), to_frame, _SIDE, _SIDE, colour=True)
    marks = [(truth, _TRUTH)]
    for face in faces:
        marks += [(face.points[face.visible], _VISIBLE), (face.points[~face.visible], _HIDDEN)]
    for points, colour in marks:
        for x, y in transform(invert(np.array(to_frame)), points):
            if 0 <= x < _SIDE and 0 <= y < _SIDE:
                cv2.circle(picture, (round(16 * x), round(16 * y)), 24, colour, cv2.FILLED, cv2.LINE_AA, shift=4)
    return picture
