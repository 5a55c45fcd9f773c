"""The training pictures, in memory, split into a part to fit and a part to validate on."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from livefeat.errors import InputError
from livefeat.labels import read_labels
from livefeat.vision.landmarks import Array, face_unit

_PHOTO_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".bmp", ".pgm"}
_VALIDATION_EVERY = 20
_LEAST_FACES, _LEAST_BACKGROUNDS = 40, 2
_LARGEST_UNIT, _LARGEST_BACKGROUND = 48, 480


@dataclass
class Dataset:
    images: list[Array]
    """Grey, one face each."""
    points: Array
    """(n, 12, 2)"""
    traits: Array
    """(n, 3) yaw, pitch and eye openness; NaN where the labels lack them."""
    mouth_openness: Array
    backgrounds: list[Array]

    def part(self, validation: bool) -> "Dataset":
        """Every twentieth face and background is for validation, whatever the seed."""
        faces, scenes = (
            np.flatnonzero((np.arange(len(items)) % _VALIDATION_EVERY == 0) == validation)
            for items in (self.images, self.backgrounds)
        )
        images, backgrounds = [self.images[i] for i in faces], [self.backgrounds[i] for i in scenes]
        return Dataset(images, self.points[faces], self.traits[faces], self.mouth_openness[faces], backgrounds)


def background_files(folder: Path) -> list[Path]:
    files = sorted(p for p in folder.rglob("[!.]*") if p.suffix.lower() in _PHOTO_SUFFIXES)
    if len(files) < _LEAST_BACKGROUNDS:
        raise InputError(f"{folder}: training needs a folder of at least {_LEAST_BACKGROUNDS} photos without faces")
    return files


def _read_grey(path: Path) -> Array:
    try:
        data = np.fromfile(path, np.uint8)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    image = cv2.imdecode(data, cv2.IMREAD_GRAYSCALE) if data.size else None
    if image is None:
        raise InputError(f"{path}: not a readable picture")
    return image


def _shrink(image: Array, factor: float) -> Array:
    return cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA) if factor < 1 else image


def load_dataset(faces: Path, backgrounds: Path) -> Dataset:
    labels = read_labels(faces)
    if len(labels.images) < _LEAST_FACES:
        raise InputError(f"{faces}: training needs at least {_LEAST_FACES} faces, not {len(labels.images)}")
    images, points = [], labels.points.astype(np.float64)
    for path, face, unit in zip(labels.images, points, face_unit(points), strict=True):
        if np.isnan(face).any() or not unit > 0:
            raise InputError(f"{path}: training needs all twelve points of every face")
        factor = min(_LARGEST_UNIT / unit, 1.0)
        image = _shrink(_read_grey(path), factor)
        face[:] = (face + 0.5) * factor - 0.5
        x0, y0 = np.maximum(face.mean(axis=0) - 2.5 * _LARGEST_UNIT, 0).astype(int)
        images.append(image[y0 : y0 + 5 * _LARGEST_UNIT, x0 : x0 + 5 * _LARGEST_UNIT].copy())
        face -= (x0, y0)
        if not images[-1].size:
            raise InputError(f"{path}: its points lie outside the picture")
    scenes = [_shrink(s, _LARGEST_BACKGROUND / max(s.shape)) for s in map(_read_grey, background_files(backgrounds))]
    traits = np.stack([labels.numbers(name) for name in ("yaw", "pitch", "eye_openness")], axis=1)
    return Dataset(images, points, traits, labels.numbers("mouth_openness"), scenes)
