"""Chooses, among good crops of one person, those that differ most."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from livefeat.app.enroll.manifest import Crop, Framing
from livefeat.crops.align import align, crop_matrix
from livefeat.crops.quality import Quality, face_patch
from livefeat.runs.crops import encode_image
from livefeat.sources.frame import Frame
from livefeat.vision.face import Face
from livefeat.vision.geometry import transform
from livefeat.vision.landmarks import Array
from livefeat.vision.picture import ArrayPicture, Picture

NEAR_IDENTICAL = 0.11
"""The distance between two appearances under which a second crop adds nothing."""
SHORTEST_GAP = 0.2
"""The least time between two crops of one recording, in seconds."""


@dataclass(slots=True, eq=False)
class Candidate:
    """A crop that passed every check."""

    crop: Crop
    appearance: Array
    frame: int | None = None
    """Counted from 0 over the frames that were tracked."""


def appearance_of(crop: Crop, image: Array) -> Array:
    """A vector that moves with expression, gaze, pose and light, and hardly with noise or compression."""
    patch = face_patch(ArrayPicture(image), transform(crop.matrix, crop.points))
    small = cv2.resize(patch.astype(np.float32), (20, 21), interpolation=cv2.INTER_AREA)
    detail = (cv2.GaussianBlur(small, (0, 0), 0.7) - cv2.GaussianBlur(small, (0, 0), 4.0)).ravel()
    rest = (*(angle / 70 for angle in crop.pose), 0.4 * math.log(small.mean() + 1))
    return np.concatenate((detail / (np.linalg.norm(detail) + 1e-6), rest), dtype=np.float32)


def candidate_of(
    picture: Picture, face: Face, quality: Quality, framing: Framing, source: str, frame: Frame | None = None
) -> Candidate:
    """`frame` is None for a photo."""
    image = align(picture, face, framing.preset, size=framing.size, margin=framing.margin)
    matrix, _ = crop_matrix(face.points, framing.preset, framing.size, framing.margin)
    crop = Crop(
        data=encode_image(image, framing.format, framing.quality),
        source=source,
        frame=frame.index if frame else None,
        time=frame.time if frame else None,
        points=face.points.copy(),
        matrix=matrix,
        pose=face.pose,
        score=quality.score,
        scores=quality.measures,
    )
    return Candidate(crop, appearance_of(crop, image))


def thin(pool: list[Candidate]) -> None:
    """Remove the worse of the two candidates that look most alike."""
    appearances = np.array([candidate.appearance for candidate in pool])
    products = appearances @ appearances.T
    squares = products.diagonal()[:, None] + products.diagonal() - 2 * products
    np.fill_diagonal(squares, np.inf)
    pool.remove(min((pool[index] for index in divmod(squares.argmin(), len(pool))), key=lambda c: c.crop.score))


def choose(
    candidates: Sequence[Candidate], count: int, held: Sequence[Array] = (), deleted: Sequence[Crop] = ()
) -> list[Candidate]:
    """Up to `count` candidates, in their own order, none near-identical to another or to an appearance in `held`.

    The best comes first. Each next one is the farthest from all before it, in appearance and in time, with a bias
    toward quality. What the user has `deleted` before comes last.
    """
    if not candidates:
        return []
    appearances = np.array([candidate.appearance for candidate in candidates])
    times = np.array([np.nan if candidate.crop.time is None else candidate.crop.time for candidate in candidates])
    merit = np.array([candidate.crop.score for candidate in candidates]) ** 2
    merit[[any(_same_moment(candidate.crop, crop) for crop in deleted) for candidate in candidates]] *= 0.01
    even_gap = max((times.max() - times.min()) / count, SHORTEST_GAP) if np.isfinite(times).all() else 1.0
    distance, gap = np.full(len(appearances), 1.0), np.full(len(appearances), np.inf)
    for appearance in held:
        distance = np.minimum(distance, np.linalg.norm(appearances - appearance, axis=1))
    chosen: list[int] = []
    while len(chosen) < count and (allowed := (distance >= NEAR_IDENTICAL) & (gap >= SHORTEST_GAP - 1e-6)).any():
        gain = merit * distance * (1 + np.minimum(gap / even_gap, 1.0))
        best = int(np.where(allowed, gain, -1).argmax())
        chosen.append(best)
        distance = np.minimum(distance, np.linalg.norm(appearances - appearances[best], axis=1))
        gap = np.fmin(gap, abs(times - times[best]))
    return [candidates[index] for index in sorted(chosen)]


def _same_moment(one: Crop, other: Crop) -> bool:
    return one.source == other.source and abs((one.time or 0) - (other.time or 0)) < SHORTEST_GAP
