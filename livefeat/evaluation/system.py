"""What is measured: livefeat, or anything else that reports the twelve points."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from livefeat.tracking.tracker import MAX_FACES, Tracker, detect
from livefeat.vision.face import Face
from livefeat.vision.landmarks import Array

Update = Callable[[Array, float], Sequence[Face]]
"""From a BGR frame and its time in seconds to its faces."""


class System(Protocol):
    """The points that a system does not have are NaN."""

    def detect(self, image: Array) -> Sequence[Face]: ...

    def tracker(self) -> Update:
        """A tracker that has seen nothing yet."""


@dataclass(frozen=True)
class Livefeat:
    model: Path | str | None = None
    max_faces: int = MAX_FACES
    min_face: float | None = None
    smooth: bool = True

    def detect(self, image: Array) -> Sequence[Face]:
        return detect(image, model=self.model, max_faces=self.max_faces, min_face=self.min_face)

    def tracker(self) -> Update:
        return Tracker(model=self.model, max_faces=self.max_faces, min_face=self.min_face, smooth=self.smooth).update


def nearest(faces: Sequence[Face], truth: Array) -> tuple[Face | None, float]:
    """The face nearest to the true points, and its mean distance in pixels over the points that both have."""
    best, least = None, np.inf
    for face in faces:
        distance = mean(np.linalg.norm(face.points - truth, axis=1))
        if distance < least:
            best, least = face, distance
    return best, least


def mean(values: Array | Sequence[float]) -> float:
    """The mean of the values that are not NaN, or NaN if there is none."""
    known = np.asarray(values, float)
    known = known[~np.isnan(known)]
    return float(known.mean()) if known.size else np.nan
