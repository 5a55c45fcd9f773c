"""The training pictures, in memory, split into a part to fit and a part to validate on."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from livefeat.errors import InputError
from livefeat.labels import Labels, read_boxes, read_labels
from livefeat.sources.photo import read_photo
from livefeat.vision import landmarks as lm
from livefeat.vision.geometry import to_complex
from livefeat.vision.landmarks import Array, face_unit, openness_of

_PHOTO_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".bmp", ".pgm", ".tif", ".tiff", ".heic", ".avif"}
_VALIDATION_EVERY = 20
_LEAST_FACES, _LEAST_BACKGROUNDS = 40, 2
_LARGEST_UNIT, _LARGEST_SCENE = 48, 1024
_COVERED = {"eyes": slice(lm.RIGHT_EYE_OUTER, lm.NOSE_TIP), "mouth": slice(lm.NOSE_TIP, None)}
_FAR_SIDE_BEYOND = {
    lm.LEFT_EYE_OUTER: 52,
    lm.LEFT_EYE: 64,
    lm.LEFT_EYE_INNER: 60,
    lm.LEFT_NOSTRIL: 48,
    lm.MOUTH_LEFT: 66,
}
"""The yaw, in degrees, at which each of the left points passes behind the head or the nose."""
_USUAL_SPREAD = 0.02
_NOSE_HEIGHT = 0.5
"""How far the nose tip stands before the eyes and the mouth, in face units."""


class Sources(NamedTuple):
    faces: Path
    backgrounds: Path
    scenes: Path | None = None

    def files(self) -> list[Path]:
        """Every file that training reads."""
        files = [self.faces / "labels.csv", *read_labels(self.faces).images, *_background_files(self.backgrounds)]
        if self.scenes:
            files += [self.scenes / "faces.csv", *read_boxes(self.scenes / "faces.csv")]
        return files + [path for path in [self.faces / "embeddings.npy"] if path.exists()]


@dataclass
class Faces:
    """One row a face. NaN stands for what the labels lack."""

    images: Array
    """(n,) grey pictures."""
    points: Array
    """(n, 12, 2)"""
    landmarks: Array
    """(n, 68, 2)"""
    visible: Array
    """(n, 12) 1 or 0."""
    pose: Array
    """(n, 2) yaw and pitch."""
    openness: Array
    """(n, 3) of the right eye, the left eye and the mouth."""
    spread: Array
    """(n,) how rough the labels are, in face units."""
    embeddings: Array
    """(n, any) unit vectors of a face recogniser."""

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, rows: Array) -> "Faces":
        return Faces(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __add__(self, other: "Faces") -> "Faces":
        return Faces(*(np.concatenate((getattr(self, f.name), getattr(other, f.name))) for f in fields(self)))


class Scene(NamedTuple):
    image: Array
    boxes: Array
    """(n, 4) xyxy of every face in it. A background has none."""


class Dataset(NamedTuple):
    faces: Faces
    scenes: list[Scene]

    def part(self, validation: bool) -> "Dataset":
        """Every twentieth face and scene is for validation, whatever the seed."""
        faces, scenes = (
            np.flatnonzero((np.arange(len(items)) % _VALIDATION_EVERY == 0) == validation) for items in self
        )
        return Dataset(self.faces[faces], [self.scenes[i] for i in scenes])


def load_dataset(sources: Sources) -> Dataset:
    boxes = {path: np.empty((0, 4)) for path in _background_files(sources.backgrounds)}
    if sources.scenes:
        boxes |= read_boxes(sources.scenes / "faces.csv")
    scenes = []
    for path, faces in boxes.items():
        image = _read_grey(path)
        factor = min(_LARGEST_SCENE / max(image.shape), 1.0)
        scenes.append(Scene(_shrink(image, factor), (faces + 0.5) * factor - 0.5))
    return Dataset(_load_faces(sources.faces), scenes)


def _background_files(folder: Path) -> list[Path]:
    files = sorted(p for p in folder.rglob("[!.]*") if p.suffix.lower() in _PHOTO_SUFFIXES)
    if len(files) < _LEAST_BACKGROUNDS:
        raise InputError(f"{folder}: training needs a folder of at least {_LEAST_BACKGROUNDS} photos without faces")
    return files


def _read_grey(path: Path) -> Array:
    picture = read_photo(path)
    return picture.grey(0, 0, picture.width, picture.height)


def _shrink(image: Array, factor: float) -> Array:
    return cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA) if factor < 1 else image


def _load_faces(folder: Path) -> Faces:
    labels = read_labels(folder)
    count = len(labels.images)
    if count < _LEAST_FACES:
        raise InputError(f"{folder}: training needs at least {_LEAST_FACES} faces, not {count}")
    landmarks = np.array([labels.numbers(f"p{n}_{axis}") for n in range(lm.LANDMARK_COUNT) for axis in "xy"])
    shapes = np.concatenate((labels.points, landmarks.T.reshape(count, -1, 2)), axis=1)
    images = np.empty(count, object)
    for row, (path, shape, unit) in enumerate(zip(labels.images, shapes, face_unit(labels.points), strict=True)):
        if np.isnan(shape[: lm.POINT_COUNT]).any() or not unit > 0:
            raise InputError(f"{path}: training needs all twelve points of every face")
        factor = min(_LARGEST_UNIT / unit, 1.0)
        shape[:] = (shape + 0.5) * factor - 0.5
        x0, y0 = np.maximum(shape[: lm.POINT_COUNT].mean(axis=0) - 2.5 * _LARGEST_UNIT, 0).astype(int)
        shape -= (x0, y0)
        images[row] = _shrink(_read_grey(path), factor)[y0:, x0:][: 5 * _LARGEST_UNIT, : 5 * _LARGEST_UNIT].copy()
        if not images[row].size:
            raise InputError(f"{path}: its points lie outside the picture")
    points, landmarks = np.split(shapes, [lm.POINT_COUNT], axis=1)
    yaw = np.where(np.isnan(yaw := labels.numbers("yaw")), _yaw_of(points), yaw)
    visible = _visible(yaw, np.array(labels.columns.get("cover", [""] * count)))
    return Faces(
        images=images,
        points=points,
        landmarks=landmarks,
        visible=visible,
        pose=np.stack((yaw, labels.numbers("pitch")), axis=1),
        openness=_openness(labels, landmarks, yaw),
        spread=np.nan_to_num(labels.numbers("label_spread"), nan=_USUAL_SPREAD),
        embeddings=_embeddings(folder / "embeddings.npy", count),
    )


def _yaw_of(points: Array) -> Array:
    """From how far the nose tip lies to the side of the line through the middles of the eyes and of the mouth."""
    z = to_complex(points)
    eyes, mouth = z[:, [lm.RIGHT_EYE, lm.LEFT_EYE]].mean(axis=1), z[:, [lm.MOUTH_RIGHT, lm.MOUTH_LEFT]].mean(axis=1)
    aside = ((z[:, lm.NOSE_TIP] - eyes) * 1j * np.exp(-1j * np.angle(mouth - eyes))).real / face_unit(points)
    return np.degrees(np.arcsin(np.clip(aside / _NOSE_HEIGHT, -1, 1)))


def _visible(yaw: Array, cover: Array) -> Array:
    visible = np.ones((len(yaw), lm.POINT_COUNT))
    visible[cover == "unsure"] = np.nan
    for name, points in _COVERED.items():
        visible[cover == name, points] = 0
    for point, limit in _FAR_SIDE_BEYOND.items():
        visible[yaw > limit, point] = visible[yaw < -limit, lm.MIRRORED[point]] = 0
    return visible


def _openness(labels: Labels, landmarks: Array, yaw: Array) -> Array:
    """The labels' own columns. The landmarks stand in for a missing column, and for the mouth where a cell is empty."""
    measured = np.where(abs(yaw[:, None]) < 45, openness_of(landmarks), np.nan)
    eyes, mouth = labels.numbers("eye_openness"), labels.numbers("mouth_openness")
    eyes = measured[:, :2] if np.isnan(eyes).all() else np.stack((eyes, eyes), axis=1)
    return np.column_stack((eyes, np.where(np.isnan(mouth), measured[:, 2], mouth)))


def _embeddings(path: Path, count: int) -> Array:
    if not path.exists():
        return np.empty((count, 0), np.float32)
    try:
        vectors = np.load(path).astype(np.float32)
    except (ValueError, EOFError, AttributeError) as error:
        raise InputError(f"{path}: not a NumPy array of numbers") from error
    if vectors.ndim != 2 or len(vectors) != count or not np.isfinite(vectors).all():
        raise InputError(f"{path}: expected a row of finite numbers for each of {count} faces, not {vectors.shape}")
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
