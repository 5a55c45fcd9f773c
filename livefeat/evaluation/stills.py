"""Scores a system on the twelve points in photos. Errors are in units of the labelled eye distance."""

import numpy as np

from livefeat.errors import InputError
from livefeat.evaluation.photos import Photos
from livefeat.evaluation.score import Figures, Progress, Score, unreported
from livefeat.evaluation.system import System, mean, nearest
from livefeat.evaluation.worst import WorstCases
from livefeat.labels import Labels
from livefeat.vision import landmarks as lm
from livefeat.vision.geometry import to_complex
from livefeat.vision.landmarks import Array

FOUND_WITHIN = 0.25
EYES = [lm.RIGHT_EYE, lm.LEFT_EYE]
CORNERS = [lm.RIGHT_EYE_OUTER, lm.RIGHT_EYE_INNER, lm.LEFT_EYE_INNER, lm.LEFT_EYE_OUTER, lm.MOUTH_RIGHT, lm.MOUTH_LEFT]


def has_eyes(labels: Labels) -> bool:
    return not np.isnan(labels.points[:, EYES]).any()


def score_stills(
    system: System,
    photos: Photos,
    *,
    by: str | None = None,
    worst: WorstCases | None = None,
    advance: Progress = unreported,
) -> Score:
    """Figures for the whole set, and for each value of the column `by`.

    Label conventions differ, so once it is known which faces were found, each point's mean offset over them, in the
    frame of the eyes, is taken out of the errors.
    """
    labels, groups, count = photos.labels, photos.groups(by), len(photos)
    truth = to_complex(labels.points)
    eye_line = truth[:, lm.LEFT_EYE] - truth[:, lm.RIGHT_EYE]
    for row in np.flatnonzero(~(abs(eye_line) > 0)).tolist():
        raise InputError(f"{labels.path}, line {labels.lines[row]}: scoring needs two distinct eye centres")

    offsets = np.full(truth.shape, np.nan, complex)
    extra = np.full(len(truth), np.nan)
    angles = np.full((len(truth), 2), np.nan)
    for done, (path, image, rows) in enumerate(photos, 1):
        faces = system.detect(image)
        extra[rows[0]] = len(faces) > len(rows)
        for row in rows:
            face, distance = nearest(faces, labels.points[row])
            if face:
                offsets[row], angles[row] = (to_complex(face.points) - truth[row]) / eye_line[row], face.pose[:2]
            if worst:
                worst.add(distance / abs(eye_line[row]), path.name, image, labels.points[row], faces, kind=row)
        advance(done / count)

    found = abs(offsets[:, EYES]).max(axis=1) <= FOUND_WITHIN
    offsets[~found] = angles[~found] = np.nan
    errors = abs(offsets - [complex(mean(point.real), mean(point.imag)) for point in offsets.T])

    def figures(rows: Array) -> Figures:
        result = {
            "faces": int(rows.sum()),
            "found, %": 100 * mean(found[rows]),
            "corners": mean(errors[rows][:, CORNERS]) if _has_eye_corners(errors) else np.nan,
            "eye centres": mean(errors[rows][:, EYES]),
            "eyes within 0.05, %": 100 * mean((errors[rows][:, EYES] <= 0.05).all(axis=1)),
            "images with an extra face, %": 100 * mean(extra[rows]),
        }
        for column, name in enumerate(("yaw", "pitch")):
            if name in labels.columns:
                result[f"{name} error, degrees"] = mean(abs(angles[:, column] - labels.numbers(name))[rows])
        return result

    return Score(figures(np.ones_like(found)), {group: figures(rows) for group, rows in groups.items()})


def _has_eye_corners(errors: Array) -> bool:
    """Mouth corners alone would not be the same measure."""
    return not np.isnan(errors[:, CORNERS[:4]]).all()
