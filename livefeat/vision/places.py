"""Which of the coarse search's places get a closer look, and in what order."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from livefeat.vision.appearance import FACE
from livefeat.vision.geometry import Similarity
from livefeat.vision.model import Model
from livefeat.vision.search import Atlas


class Effort(NamedTuple):
    """What a place must reach to go on to each dearer step, and how long the search goes on without a face."""

    peak: float
    """The coarse detectors' score."""
    sieve: float
    evidence: float
    """Of its best hypothesis, with the sieve's word added where that is in favour."""
    odds: float
    """The log of the product of that hypothesis's appearance odds and its transform's probability."""
    batches: int
    """Places are taken best first, a batch at a time, until so many batches in a row have held no face."""


GLANCE = Effort(1.0, 0.0, 28.0, -1.0, 4)
INSIST = Effort(-3.0, -6.0, 3.0, -5.0, 5)
"""Unpromising places are looked at too, until a sure face is found."""
INSIST_BRIEFLY = Effort(-3.0, -6.0, 6.0, -3.5, 3)
CROWD = Effort(-1.0, -2.0, 24.0, -1.0, 4)
_MOST_PEAKS = 400


class Place(NamedTuple):
    odds: float
    registration: Similarity


def overlaps(place: Similarity, taken: Sequence[Similarity]) -> bool:
    """Whether a place shows one of the taken faces, or a piece of one."""
    scale = abs(place.factor)
    return any(
        abs(place.centre - centre) < max(0.6 * scale, 1.2 * abs(factor)) and scale < 2.5 * abs(factor)
        for factor, centre in taken
    )


class Places:
    """An area's places, best first by the sieve, which sees the weaker peaks only if they are asked for."""

    def __init__(self, model: Model, atlas: Atlas, effort: Effort) -> None:
        self._sieve, self._atlas = model.sieve, atlas
        self._rows, self._columns, self._peaks = atlas.peaks(model.coarse, effort.peak, _MOST_PEAKS)
        self._sieved = 0
        self._waiting: list[tuple[float, int, int]] = []

    def take(self, count: int, effort: Effort, taken: Sequence[Similarity]) -> list[Place]:
        if self._sieved < len(self._peaks) and self._peaks.item(self._sieved) > effort.peak:
            due = slice(self._sieved, int(np.count_nonzero(self._peaks > effort.peak)))
            rows, columns, self._sieved = self._rows[due], self._columns[due], due.stop
            odds = self._sieve.judge(self._atlas.views(rows, columns))[:, FACE] + self._atlas.prior[rows, columns]
            self._waiting += zip(odds.tolist(), rows.tolist(), columns.tolist(), strict=True)
            self._waiting.sort()
        places: list[Place] = []
        while self._waiting and len(places) < count and self._waiting[-1][0] > effort.sieve:
            score, row, column = self._waiting.pop()
            if not overlaps(place := self._atlas.place(row, column), taken):
                places.append(Place(score, place))
        return places
