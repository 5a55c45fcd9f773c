"""Scores a system on labelled boxes: the faces that it finds, its false faces, and its errors on those found."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from livefeat.errors import InputError
from livefeat.evaluation.clips import Clip
from livefeat.evaluation.photos import Photos
from livefeat.evaluation.score import Figures, Progress, Score, unreported
from livefeat.evaluation.system import System, mean
from livefeat.evaluation.worst import WorstCases
from livefeat.labels import Labels
from livefeat.vision import landmarks as lm
from livefeat.vision.face import Face
from livefeat.vision.landmarks import Array

FINDS_FROM = 0.3
"""The intersection over union from which a reported box finds a labelled one."""
FALSE_UNDER = 0.1
"""A reported box is false if it has less than this with every labelled box."""
TURNED_FROM = 45
"""Degrees of yaw."""
FIVE_POINTS = [lm.RIGHT_EYE, lm.LEFT_EYE, lm.NOSE_TIP, lm.MOUTH_RIGHT, lm.MOUTH_LEFT]
OUTER_EYE_CORNERS = 36, 45
"""Among the 68 landmarks."""


def has_boxes(labels: Labels) -> bool:
    return "x0" in labels.columns or "p0_x" in labels.columns


def labelled_landmarks(labels: Labels) -> Array:
    """(n, 68, 2), NaN where not labelled."""
    columns = [labels.numbers(f"p{index}_{axis}") for index in range(68) for axis in "xy"]
    return np.stack(columns, axis=1).reshape(-1, 68, 2)


def labelled_boxes(labels: Labels) -> Array:
    """(n, 4) xyxy. A table without boxes gives the bounds of its landmarks."""
    if "x0" in labels.columns:
        boxes = np.stack([labels.numbers(name) for name in ("x0", "y0", "x1", "y1")], axis=1)
    else:
        landmarks = labelled_landmarks(labels)
        boxes = np.hstack([np.fmin.reduce(landmarks, axis=1), np.fmax.reduce(landmarks, axis=1)])
    for row in np.flatnonzero(~(boxes[:, 2:] >= boxes[:, :2]).all(axis=1)).tolist():
        raise InputError(f"{labels.path}, line {labels.lines[row]}: a box needs x0, y0 (top left) and x1, y1")
    return boxes


def overlaps(first: Array, second: Array) -> Array:
    """(m, n) the intersection over union of boxes (m, 4) and (n, 4)."""
    first, second = first[:, None], second[None]
    sides = np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(first[..., :2], second[..., :2])
    shared = sides.clip(min=0).prod(axis=-1)
    areas = [(boxes[..., 2:] - boxes[..., :2]).prod(axis=-1) for boxes in (first, second)]
    return shared / (areas[0] + areas[1] - shared)


def match(faces: Sequence[Face], boxes: Array) -> tuple[dict[int, Face], list[Face]]:
    """The face that finds each box, by the box's index, and the false faces. Best pairs go first, each used once."""
    overlap = overlaps(np.reshape([face.box for face in faces], (-1, 4)), boxes)
    false = [face for face, row in zip(faces, overlap, strict=True) if (row < FALSE_UNDER).all()]
    found = {}
    while overlap.max(initial=0) >= FINDS_FROM:
        face, box = np.unravel_index(overlap.argmax(), overlap.shape)
        found[int(box)] = faces[int(face)]
        overlap[face] = overlap[:, box] = 0
    return found, false


@dataclass
class _Matches:
    """The outcome for one table of boxes, gathered picture by picture."""

    labels: Labels
    worst: WorstCases | None
    found: dict[int, Face] = field(default_factory=dict)
    """By row."""
    false_faces: list[int] = field(default_factory=list)
    """How many in each picture."""

    def __post_init__(self) -> None:
        self.boxes = labelled_boxes(self.labels)
        self.counted = self.labels.numbers("counted") != 0

    def add(self, name: str, image: Array, rows: Array, faces: Sequence[Face], run: object = None) -> None:
        """Of the pictures of one `run`, only the worst miss and the worst false face are drawn."""
        found, false = match(faces, self.boxes[rows])
        self.found |= {int(rows[index]): face for index, face in found.items()}
        self.false_faces.append(len(false))
        if not self.worst:
            return
        for row in rows.tolist():
            if self.counted[row] and row not in self.found:
                box = self.boxes[row]
                self.worst.add(box[3] - box[1], name, image, box, faces, kind=run or row, sheet="missed")
        for face in false:
            kind = run or (name, face.box)
            self.worst.add(face.score, name, image, np.array(face.box), [face], kind=kind, sheet="false")

    def shares(self, rows: Array) -> Figures:
        wanted = np.flatnonzero(rows & self.counted).tolist()
        return {"faces": len(wanted), "boxes found, %": 100 * mean([row in self.found for row in wanted])}


def score_photo_boxes(
    system: System,
    photos: Photos,
    *,
    by: str | None = None,
    worst: WorstCases | None = None,
    advance: Progress = unreported,
) -> Score:
    """Figures for the whole set, and for each value of the column `by`. Errors are given where there are labels."""
    matches, groups = _Matches(photos.labels, worst), photos.groups(by)
    count = len(photos)
    for done, (path, image, rows) in enumerate(photos, 1):
        matches.add(path.name, image, rows, system.detect(image))
        advance(done / count)
    errors = _errors(photos.labels, matches.boxes, matches.found)

    def figures(rows: Array) -> Figures:
        return matches.shares(rows) | {name: mean(values[rows & matches.counted]) for name, values in errors.items()}

    whole = figures(matches.counted) | {"false faces a photo": mean(matches.false_faces)}
    return Score(whole, {group: figures(rows) for group, rows in groups.items()})


def _errors(labels: Labels, boxes: Array, found: dict[int, Face]) -> dict[str, Array]:
    """Each error that the labels allow, by row; NaN where the face was not found."""
    angles = np.full((len(boxes), 2), np.nan)
    points = np.full(labels.points.shape, np.nan)
    landmarks = np.full((len(boxes), 68, 2), np.nan)
    for row, face in found.items():
        angles[row], points[row] = face.pose[:2], face.points
        if "p0_x" in labels.columns and face.landmarks is not None:
            landmarks[row] = face.landmarks

    errors = {}
    for name, reported in zip(("yaw", "pitch"), angles.T, strict=True):
        if name in labels.columns:
            error = reported - labels.numbers(name)
            known = error[~np.isnan(error)]
            errors[f"{name} error, degrees"] = abs(error - np.median(known)) if known.size else error
    if "yaw" in labels.columns:
        distances = _mean_distances(points[:, FIVE_POINTS], labels.points[:, FIVE_POINTS])
        turned = abs(labels.numbers("yaw")) >= TURNED_FROM
        errors["turned error"] = np.where(turned, distances / (boxes[:, 3] - boxes[:, 1]), np.nan)
    if "p0_x" in labels.columns:
        truth = labelled_landmarks(labels)
        right, left = (truth[:, corner] for corner in OUTER_EYE_CORNERS)
        errors["landmark error"] = _mean_distances(landmarks, truth) / np.linalg.norm(left - right, axis=1)
    return errors


def _mean_distances(first: Array, second: Array) -> Array:
    """(n,) over the points that both of (n, k, 2) have."""
    return np.array([mean(distances) for distances in np.linalg.norm(first - second, axis=2)])


def score_clip_boxes(
    system: System,
    clips: Sequence[Clip],
    *,
    every: int | None = None,
    fewest: int = 1,
    worst: WorstCases | None = None,
    advance: Progress = unreported,
) -> Score:
    """The share of faces found, averaged over the clips that have at least `fewest`, and the false faces.

    The tracker sees every frame. Those with a row are scored, or else every `every`th, with a row or not.
    """
    parts: dict[str, Figures] = {}
    false_faces: list[int] = []
    for done, clip in enumerate(clips):
        assert clip.labels
        update, matches, rows = system.tracker(), _Matches(clip.labels, worst), clip.rows
        for index, (image, time) in enumerate(clip.frames()):
            faces = update(image, time)
            if index % every == 0 if every else index in rows:
                labelled = np.array(rows.get(index, []), int)
                matches.add(f"{clip.path.stem} {index}", image, labelled, faces, clip.second_of(time))
            advance((done + clip.share(index)) / len(clips))
        seen = clip.labels.numbers("frame") <= index
        parts[clip.path.name] = matches.shares(seen) | {"false faces a frame": mean(matches.false_faces)}
        false_faces += matches.false_faces
    shares = [part["boxes found, %"] for part in parts.values() if part["faces"] >= fewest]
    figures = {
        "faces": sum(part["faces"] for part in parts.values()),
        "boxes found, %": mean(shares),
        "worst clip, %": min(shares, default=np.nan),
        "false faces a frame": mean(false_faces),
    }
    return Score(figures, parts)
