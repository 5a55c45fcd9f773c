"""Finds what is not a face and yet looks like one, by running the search on the training scenes."""

import cmath
import math
from typing import NamedTuple

import cv2
import numpy as np

from livefeat.training.augment import MOVED, Augmenter
from livefeat.training.context import Context
from livefeat.training.dataset import Scene
from livefeat.training.export import export
from livefeat.training.layers import restored
from livefeat.training.lettering import lettered
from livefeat.training.ranker import RankerNetwork
from livefeat.training.tiles import box_registrations
from livefeat.vision.acquire.ranking import octaves, rank_levels
from livefeat.vision.face_space import FINE
from livefeat.vision.geometry import Similarity
from livefeat.vision.landmarks import Array

_PER_SEARCH, _LEAST_ODDS = 8, -4.5


class Spot(NamedTuple):
    image: Array
    registration: Similarity


def is_clear(centre: complex, unit: float, faces: list[Similarity]) -> bool:
    """Whether a place is too far from every face, or of too different a size, to be taken for it."""
    return all(
        abs(centre - face.centre) > 1.1 * max(unit, abs(face.factor)) or not 0.4 < unit / abs(face.factor) < 2.5
        for face in faces
    )


class Clutter:
    """The ranker's false peaks."""

    def __init__(self, context: Context, augmenter: Augmenter) -> None:
        self._augmenter, self._rng = augmenter, augmenter.rng
        ranker = restored(RankerNetwork(), context.fitted["ranker"])
        self._ranker = export(ranker, {"input": np.zeros((1, 1, 32, 32), np.float32)}, free_axes=(2, 3))
        peopled = [scene for scene in augmenter.scenes if len(scene.boxes)]
        # Hands, ears and hair are where false faces are found most, so scenes with people count twice.
        scenes = augmenter.scenes + peopled
        searches = self._rng.choices(scenes, k=context.scaled(5 * len(scenes), 20))
        self._spots = [spot for scene in searches for spot in self._search(scene)]

    def _search(self, scene: Scene) -> list[Spot]:
        rng, (height, width) = self._rng, scene.image.shape
        image = lettered(scene.image, rng) if not len(scene.boxes) and rng.random() < 0.04 else scene.image
        step = cmath.rect(rng.uniform(1.5, 2.2), math.radians(self._augmenter.roll()))
        size = round(width / abs(step)), round(height / abs(step))
        to_image = Similarity(step, (complex(width, height) - step * complex(*size)) / 2)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        level = cv2.warpAffine(image, np.array(to_image.rows()), size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        places = rank_levels(self._ranker, list(octaves(level, to_image)), _LEAST_ODDS)
        faces = box_registrations(scene.boxes)
        places = [place for place in sorted(places, key=lambda place: -place.log_odds) if is_clear(*place[1:], faces)]
        spots = [Spot(image, Similarity(complex(unit), centre)) for _, centre, unit in places[:_PER_SEARCH]]
        anywhere = Similarity(complex(rng.uniform(12, 40)), complex(rng.random() * width, rng.random() * height))
        return spots or [Spot(image, anywhere)] * is_clear(anywhere.centre, abs(anywhere.factor), faces)

    def spot(self) -> Spot:
        """One of them, at a random roll."""
        image, (factor, centre) = self._rng.choice(self._spots)
        return Spot(image, Similarity(factor * cmath.rect(1, math.radians(self._augmenter.roll())), centre))


def near_miss(augmenter: Augmenter, row: int, side: int = FINE.side, *, rolled: bool) -> Array:
    """A face that is wholly covered, or seen through a registration so wrong that it shows only a part.

    If `rolled`, a face on its side or upside down counts as a miss too.
    """
    rng, kind = augmenter.rng, augmenter.rng.random()
    error = augmenter.error(MOVED, rng.uniform(75, 285) if rolled and kind > 0.55 else augmenter.roll())
    if kind < 0.15:
        return augmenter.face(row, error, side, whole=True).picture
    if kind < 0.3:
        error[:, :2] *= rng.uniform(0.25, 0.45)
        error[:, 2] = rng.gauss(0, 0.5), rng.gauss(0, 0.6)
    elif kind < 0.55 or not rolled:
        shift = cmath.rect(rng.uniform(1.15, 1.6), rng.uniform(0, 2 * math.pi))
        error[:, :2] *= rng.uniform(0.45, 0.9)
        error[:, 2] = shift.real, shift.imag
    return augmenter.face(row, error, side).picture
