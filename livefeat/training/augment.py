"""Draws faces, and things that are not faces, in face space and under the conditions that the photos lack."""

import cmath
import math
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from livefeat.training.camera import Camera
from livefeat.training.covers import Covers, shut_eyes
from livefeat.training.dataset import Dataset, Faces
from livefeat.vision import landmarks as lm
from livefeat.vision.face_space import FINE
from livefeat.vision.geometry import Similarity, compose, invert, transform
from livefeat.vision.landmarks import Array
from livefeat.vision.model.topology import Topology

_SHUT_OPENNESS = 0.05
_FLAGS = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


class Jitter(NamedTuple):
    """The standard deviations by which a registration is wrong."""

    shift: float
    log_scale: float
    degrees: float
    skew: float = 0.0
    """Of shear and of squeeze."""


TRACKED = Jitter(shift=0.03, log_scale=0.03, degrees=2.5, skew=0.01)
MOVED = Jitter(shift=0.1, log_scale=0.06, degrees=6, skew=0.02)
PROPOSED = Jitter(shift=0.17, log_scale=0.14, degrees=15, skew=0.03)
RANKED = Jitter(shift=0.34, log_scale=0.28, degrees=18, skew=0.03)
"""As the ranker places a profile or a covered face."""


class Sample(NamedTuple):
    picture: Array
    """uint8, at FINE's resolution."""
    row: int
    """Of `Augmenter.faces`."""
    error: Array
    """The 2x3 map from the picture's face space to the face's own."""
    uncovered: Array
    """(12,) the points over which nothing was drawn."""


class Targets(NamedTuple):
    """The labels of some samples, in the face space of their pictures. See `Faces`."""

    points: Array
    landmarks: Array
    visible: Array
    pose: Array
    openness: Array
    spread: Array

    def mirrored(self) -> "Targets":
        flip = np.array((-1, 1), np.float32)
        return Targets(
            points=self.points[:, lm.MIRRORED] * flip,
            landmarks=self.landmarks[:, lm.MIRRORED_LANDMARKS] * flip,
            visible=self.visible[:, lm.MIRRORED],
            pose=self.pose * flip,
            openness=self.openness[:, [1, 0, 2]],
            spread=self.spread,
        )


def _with_eyes_shut(faces: Faces, rng: Random) -> Faces:
    """Copies of some open-eyed faces with both eyes shut, or one."""
    clear = (faces.openness[:, 0] > 0.2) & (abs(faces.pose[:, 0]) < 35) & (faces.visible == 1).all(axis=1)
    shut = faces[np.flatnonzero(clear)[::10]]
    shut.landmarks[:] = np.nan
    for row, (image, points, openness) in enumerate(zip(shut.images, shut.points, shut.openness, strict=True)):
        sides = rng.choice(([0, 1], [0, 1], [0, 1], [0], [1]))
        eyes = [(lm.RIGHT_EYE, lm.LEFT_EYE)[side] for side in sides]
        shut.images[row], shut.points[row] = shut_eyes(image, points, openness[0], eyes, rng)
        openness[sides] = _SHUT_OPENNESS
    return shut


def _rarity(faces: Faces) -> Array:
    """How often each face is drawn: real covers, shut eyes, open mouths and steep views are rare in photos."""
    eyes_hidden = (faces.visible[:, [lm.RIGHT_EYE, lm.LEFT_EYE]] == 0).all(axis=1)
    mouth_hidden = faces.visible[:, lm.MOUTH_CENTER] == 0
    real_shut = (faces.openness[:, 0] < 0.14) & (faces.openness.min(axis=1) != _SHUT_OPENNESS)
    steep = 0.7 * (abs(faces.pose[:, 1]) > 25) + 1.5 * (abs(faces.pose[:, 0]) > 58)
    return 1.0 + 3 * eyes_hidden + 1.5 * mouth_hidden + 1.5 * real_shut + (faces.openness[:, 2] > 0.4) + steep


class Augmenter:
    def __init__(self, data: Dataset, topology: Topology, seed: int, plain: float) -> None:
        """`plain` is the share of pictures that keep their own light and sharpness."""
        self._plain = plain
        self.rng, self.arrays = Random(seed), np.random.default_rng(seed)
        self.scenes = data.scenes
        self.covers = Covers([scene.image for scene in data.scenes if not len(scene.boxes)], self.rng)
        self.camera = Camera(self.rng, self.arrays)
        self.faces = faces = data.faces + _with_eyes_shut(data.faces, self.rng)
        self.registrations = topology.register(faces.points, faces.pose[:, 0])
        self._shapes = transform(invert(self.registrations), faces.points)
        self._mean = FINE.to_pixels(topology.mean(0.0))
        self._rarity = _rarity(faces)

    def rows(self, count: int, weights: Array | float = 1.0) -> list[int]:
        """Random rows of `faces`."""
        odds = self._rarity * weights + 1e-9
        return self.arrays.choice(len(odds), count, p=odds / odds.sum()).tolist()

    def error(self, jitter: Jitter, degrees: float = 0.0) -> Array:
        """A random affine map near the rotation by `degrees`."""
        gauss = self.rng.gauss
        turn = cmath.rect(math.exp(gauss(0, jitter.log_scale)), math.radians(gauss(degrees, jitter.degrees)))
        skew = complex(gauss(0, jitter.skew), gauss(0, jitter.skew)) * turn
        first, second = turn + skew, 1j * (turn - skew)
        x, y = gauss(0, jitter.shift), gauss(0, jitter.shift)
        return np.array(((first.real, second.real, x), (first.imag, second.imag, y)))

    def roll(self) -> float:
        """Degrees: more often near upright than not."""
        return self.rng.gauss(0, 12) if self.rng.random() < 0.6 else self.rng.uniform(-180, 180)

    def face(
        self, row: int, error: Array, side: int = FINE.side, *, cover: float = 0.25, whole: bool = False
    ) -> Sample:
        """A face seen through its registration composed with `error`.

        It is partly covered with probability `cover`, or always and wholly if `whole`.
        """
        picture = self._warp(self.faces.images[row], compose(self.registrations[row], error), side)
        points = (self._shapes[row] - error[:, 2]) @ cv2.invertAffineTransform(error)[:, :2].T
        picture, uncovered = self._photograph(picture, points * FINE.unit + (side - 1) / 2, cover, whole)
        return Sample(picture, row, error, uncovered)

    def place(self, image: Array, registration: Similarity, side: int = FINE.side) -> Array:
        """A place in a scene. It is first cut out as tightly as the faces are, or its surround would give it away."""
        (factor, centre), rng = registration, self.rng
        x0, y0, x1, y1 = (abs(factor) * rng.uniform(1.2, 1.9) for _ in range(4))
        x0, y0 = (
            int(min(max(centre.real - x0, 0), image.shape[1] - 2)),
            int(min(max(centre.imag - y0, 0), len(image) - 2)),
        )
        cut = image[y0 : max(int(centre.imag + y1), y0 + 2), x0 : max(int(centre.real + x1), x0 + 2)]
        picture = self._warp(cut, np.array(Similarity(factor, centre - complex(x0, y0)).rows()), side)
        return self._photograph(picture, self._mean + (side - FINE.side) / 2, 0.08, False)[0]

    def targets(self, samples: Sequence[Sample]) -> Targets:
        _, rows, errors, uncovered = (np.array(column) for column in zip(*samples, strict=True))
        faces, to_face_space = self.faces[rows], invert(compose(self.registrations[rows], errors))
        labels = Targets(
            points=transform(to_face_space, faces.points),
            landmarks=transform(to_face_space, faces.landmarks),
            visible=np.where(uncovered, faces.visible, 0),
            pose=faces.pose,
            openness=faces.openness,
            spread=faces.spread,
        )
        return Targets(*(label.astype(np.float32) for label in labels))

    def _warp(self, image: Array, registration: Array, side: int) -> Array:
        to_image = registration / (FINE.unit, FINE.unit, 1)
        to_image[:, 2] -= (to_image[:, 0] + to_image[:, 1]) * (side - 1) / 2
        border = self.rng.choice((cv2.BORDER_REPLICATE, cv2.BORDER_REFLECT))
        return cv2.warpAffine(image, to_image, (side, side), flags=_FLAGS, borderMode=border)

    def _photograph(self, picture: Array, points: Array, cover: float, whole: bool) -> tuple[Array, Array]:
        """Light, cover and take a uint8 picture with points (12, 2) in its pixels. Also gives those left uncovered."""
        rng = self.rng
        plain, uncovered = rng.random() < self._plain, np.ones(len(points), bool)
        picture = picture.astype(np.float32) if plain else self.camera.light(picture)
        if rng.random() < cover / 4:
            self.covers.glasses(picture, points)
        if whole or rng.random() < cover:
            x, y = np.clip(points + 0.5, 0, len(picture) - 1).astype(int).T
            uncovered = self.covers.cover(picture, points, whole=whole)[y, x] < 0.5
        elif rng.random() < cover / 5:
            uncovered = self._cut(picture, points)
        return cv2.convertScaleAbs(np.maximum(picture, 0)) if plain else self.camera.take(picture), uncovered

    def _cut(self, picture: Array, points: Array) -> Array:
        """Let a frame's edge cross the picture, in place. Returns which points stay inside."""
        axis, side = self.rng.randrange(2), len(picture)
        lines, along = (picture.T if axis == 0 else picture), points[:, axis]
        if self.rng.random() < 0.5:
            lines, along = lines[::-1], side - 1 - along
        edge = min(max(int(along.mean() + self.rng.uniform(0.1, 1.1) * FINE.unit), 0), side - 1)
        lines[edge:] = lines[edge]
        return along <= edge


def shrink(picture: Array, side: int) -> Array:
    return cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)
