"""Small pictures with several faces in each, at the scale of one level of the pyramid."""

import cmath
import math
from typing import NamedTuple

import cv2
import numpy as np

from livefeat.training.augment import Augmenter, Jitter, shrink
from livefeat.training.dataset import Scene
from livefeat.training.lettering import lettered
from livefeat.vision.face_space import FINE
from livefeat.vision.geometry import Similarity
from livefeat.vision.landmarks import Array

TILE = 128
BOX_HEIGHT = 2.75
"""Of a labelled box, in face units."""
UNITS = (5.3, 13.5)
"""The face units, in pixels, that are to be found at one level: an octave, and an overlap with the next."""
_STICKER = 112
_NO_JITTER = Jitter(0, 0, 0, 0.03)


class Tile(NamedTuple):
    picture: Array
    faces: list[tuple[complex, float, bool]]
    """Each face's centre and unit in pixels, and whether they are exact, which those from a box are not."""


def box_registrations(boxes: Array) -> list[Similarity]:
    """Roughly, for upright faces in xyxy boxes (n, 4)."""
    return [
        Similarity(complex(max(y1 - y0, x1 - x0, 1) / BOX_HEIGHT), complex((x0 + x1) / 2, 0.42 * y0 + 0.58 * y1))
        for x0, y0, x1, y1 in boxes.tolist()
    ]


class Tiles:
    def __init__(self, augmenter: Augmenter) -> None:
        self._augmenter, self._rng = augmenter, augmenter.rng
        self._backgrounds = [scene for scene in augmenter.scenes if not len(scene.boxes)]
        self._peopled = [scene for scene in augmenter.scenes if len(scene.boxes)] or self._backgrounds
        y, x = (np.indices((_STICKER, _STICKER), np.float32) - _STICKER / 2) / FINE.unit
        self._outlines = [
            np.clip((1 - (abs(x / wide) ** power + abs(y / tall) ** power) ** (1 / power)) / soft, 0, 1)
            for wide in (1.15, 1.4, 1.75)
            for tall in (1.3, 1.75)
            for power in (2, 4)
            for soft in (0.15, 0.35)
        ]

    def draw(self, rows: list[int]) -> Tile:
        """A piece of a scene with its own faces; or a piece of anything, with these faces and some clutter on it."""
        rng, kind = self._rng, self._rng.random()
        if kind < 0.45:
            picture, faces = self._piece(rng.choice(self._peopled))
        else:
            picture, faces = self._piece(rng.choice(self._backgrounds)) if kind < 0.9 else (self._close_up(rows[0]), [])
            if rng.random() < 0.06:
                picture = lettered(picture.astype(np.uint8), rng).astype(np.float32)
            taken: list[tuple[complex, float]] = []
            for row in rows:
                unit, centre = (
                    UNITS[0] * (UNITS[1] / UNITS[0]) ** rng.random(),
                    complex(rng.random(), rng.random()) * TILE,
                )
                if all(abs(centre - other) > 1.35 * (unit + size) for other, size in taken):
                    taken.append((centre, unit))
                    if self._paste(picture, row, centre, unit):
                        faces.append((centre, unit, True))
        plain = rng.random() < 0.4
        return Tile(cv2.convertScaleAbs(picture) if plain else self._augmenter.camera.take(picture, 0.3), faces)

    def _piece(self, scene: Scene) -> tuple[Array, list[tuple[complex, float, bool]]]:
        """At any roll and a wide range of scales; often about one of the scene's faces, at a scale that suits it."""
        rng, (height, width) = self._rng, scene.image.shape
        faces = box_registrations(scene.boxes)
        scale, middle = 2 ** rng.uniform(-2.3, 0.3), complex(rng.random() * width, rng.random() * height)
        if (large := [face for face in faces if abs(face.factor) > UNITS[0]]) and rng.random() < 0.8:
            factor, centre = rng.choice(large)
            scale = min(rng.uniform(*UNITS) / abs(factor), 1.3)
            middle = centre + complex(rng.uniform(-50, 50), rng.uniform(-50, 50)) / scale
        octave = max(round(-math.log2(scale) - 0.2), 0)
        image = scene.image
        for _ in range(octave):
            image = (
                cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) if min(image.shape) > 3 else image
            )
        factor = cmath.rect(scale, math.radians(self._augmenter.roll()))
        to_tile = Similarity(factor, (1 + 1j) * TILE / 2 - factor * middle)
        to_image = to_tile.after(Similarity(2**octave, (2**octave - 1) * (0.5 + 0.5j)))
        # Reflection would copy a scene's faces to places where they have no label.
        border = cv2.BORDER_REPLICATE if faces or rng.random() < 0.3 else cv2.BORDER_REFLECT
        picture = cv2.warpAffine(image, np.array(to_image.rows()), (TILE, TILE), borderMode=border).astype(np.float32)
        placed = [to_tile.after(face) for face in faces]
        inside = [
            face for face in placed if max(abs(face.centre.real - TILE / 2), abs(face.centre.imag - TILE / 2)) < 80
        ]
        return picture, [(centre, abs(factor), False) for factor, centre in inside]

    def _close_up(self, row: int) -> Array:
        """A face far too large for this level, whose parts are not faces."""
        error = self._augmenter.error(Jitter(0.3, 0, 0), self._augmenter.roll())
        error[:, :2] *= self._rng.uniform(0.4, 1.1)
        return self._augmenter.face(row, error, TILE).picture.astype(np.float32)

    def _paste(self, picture: Array, row: int, centre: complex, unit: float) -> bool:
        """Lay the face on the tile, or at times a piece of a background, so that a seam means nothing."""
        rng, augmenter = self._rng, self._augmenter
        is_face = rng.random() < 0.8
        if is_face:
            sample = augmenter.face(row, augmenter.error(_NO_JITTER), _STICKER, cover=0.12)
            sticker, is_face = sample.picture, bool(sample.uncovered.any())
        else:
            sticker = augmenter.camera.take(augmenter.covers.texture(_STICKER))
        layers = shrink(cv2.merge((sticker.astype(np.float32), rng.choice(self._outlines))), _STICKER // 2)
        if unit < 9:
            layers = cv2.GaussianBlur(layers, (3, 3), 0.7)
        x0, y0 = max(int(centre.real - 2 * unit), 0), max(int(centre.imag - 2 * unit), 0)
        region = picture[y0 : int(centre.imag + 2 * unit), x0 : int(centre.real + 2 * unit)]
        factor = cmath.rect(2 * unit / FINE.unit, math.radians(augmenter.roll()))
        to_region = Similarity(factor, centre - complex(x0, y0) - factor * (_STICKER / 2 - 1) * (0.5 + 0.5j))
        paint, opacity = cv2.split(cv2.warpAffine(layers, np.array(to_region.rows()), region.shape[::-1]))
        region += (paint - region) * opacity
        return is_face
