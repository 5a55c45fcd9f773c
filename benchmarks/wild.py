"""The measures on faces in the wild. Each takes a system, the `TestData` and the worst cases, and gives a `Score`."""

from dataclasses import replace
from itertools import count

import cv2
import numpy as np

from livefeat.app.evaluate import read_image
from livefeat.crops.quality import assess
from livefeat.evaluation.boxes import labelled_boxes, labelled_landmarks, score_clip_boxes, score_photo_boxes
from livefeat.evaluation.score import Score
from livefeat.evaluation.stills import EYES
from livefeat.evaluation.system import mean, nearest
from livefeat.vision.landmarks import face_unit

YAW_BANDS = ("under 30", "30 to 60", "over 60")
ROLL_STEP, ROLLED_SIDE, GREY = 47, 480, (128, 128, 128)
EYES_WITHIN, CENTRE_WITHIN = 0.1, 0.3
"""In heights of the box."""
SAME_FACE_WITHIN = 0.5
"""In face units."""
SCORED_EVERY, FEWEST_FACES = 6, 20
NOT_PLAINLY_OPEN = {
    7, 9, 11, 16, 24, 27, 29, 31, 34, 44, 45, 46, 53, 56, 60, 69, 70, 77, 80, 90, 91, 94, 101, 106, 111, 117, 123, 131,
    132, 137, 139, 145, 155, 157, 159, 161, 164, 177, 189, 193, 197, 200, 201, 203, 205, 208, 211, 212, 215, 217, 218,
    221, 226, 232, 236, 239, 246, 248,
}  # fmt: skip
"""The photos of fairface whose eyes are shut, lowered, covered or too dim to judge. Model-labelled."""


def _centre(box):
    return np.reshape(box, (2, 2)).mean(axis=0)


def crowds(system, data, worst):
    return score_photo_boxes(system, data.photos("crowds"), worst=worst)


def masks(system, data, worst):
    """Only the masked faces are labelled, so its false faces mean nothing."""
    return score_photo_boxes(system, data.photos("masks"), worst=worst)


def outlines(system, data, worst):
    return score_photo_boxes(system, data.photos("outlines"), worst=worst)


def poses(system, data, worst):
    photos = data.photos("poses")
    photos.labels.columns["band"] = [
        YAW_BANDS[band] for band in np.digitize(abs(photos.labels.numbers("yaw")), (30, 60))
    ]
    score = score_photo_boxes(system, photos, by="band", worst=worst)
    score.figures |= {f"found {band} degrees, %": part["boxes found, %"] for band, part in score.parts.items()}
    return score


def rolled(system, data, worst):
    """Photo n of outlines, turned by 47 n degrees about its centre on a grey square."""
    photos = data.photos("outlines")
    boxes, landmarks = labelled_boxes(photos.labels), labelled_landmarks(photos.labels)
    angles, found, wrong_way = [], [], []
    for path, image, (row, *_) in photos:
        angles.append(ROLL_STEP * int(path.stem) % 360)
        middle = (np.array(image.shape[1::-1]) - 1) / 2
        matrix = cv2.getRotationMatrix2D(middle.tolist(), angles[-1], 1)
        matrix[:, 2] += (ROLLED_SIDE - 1) / 2 - middle
        image = cv2.warpAffine(image, matrix, (ROLLED_SIDE, ROLLED_SIDE), borderValue=GREY)
        upright = [landmarks[row, 36:42].mean(axis=0), landmarks[row, 42:48].mean(axis=0), _centre(boxes[row])]
        truth = upright @ matrix[:, :2].T + matrix[:, 2]
        faces, height = system.detect(image), boxes[row, 3] - boxes[row, 1]
        eye_errors = [np.linalg.norm(face.points[EYES] - truth[:2], axis=1).max() for face in faces]
        distances = [np.linalg.norm(_centre(face.box) - truth[2]) for face in faces]
        found.append(min(eye_errors, default=np.inf) <= EYES_WITHIN * height)
        wrong_way.append(not found[-1] and min(distances, default=np.inf) <= CENTRE_WITHIN * height)
        if worst and not found[-1]:
            box = np.concatenate([truth[2] - height / 2, truth[2] + height / 2])
            worst.add(height, f"{path.stem} at {angles[-1]}", image, box, faces, sheet="missed")

    def figures(rows):
        return {"found, %": 100 * mean(np.array(found)[rows]), "wrong way up, %": 100 * mean(np.array(wrong_way)[rows])}

    sectors = np.array(angles) // 45
    parts = {
        f"{45 * sector} to {45 * sector + 44} degrees": figures(sectors == sector) for sector in np.unique(sectors)
    }
    return Score(figures(slice(None)), parts)


def animals(system, data, worst):
    alarms = []
    for path in data.unlabelled_photos("animals"):
        faces = system.detect(image := read_image(path))
        alarms.append(bool(faces))
        if worst and faces:
            worst.add(faces[0].score, path.name, image, np.array(faces[0].box), faces, sheet="false")
    return Score({"with a face, %": 100 * mean(alarms)})


def sunglasses(system, data, worst):
    """Each photo is cut around one face. One that is not found is not reported hidden."""
    found, hidden = [], []
    for path in data.unlabelled_photos("sunglasses"):
        image = read_image(path)
        whole = np.array((0, 0, *image.shape[1::-1]))
        faces = sorted(system.detect(image), key=lambda face: np.linalg.norm(_centre(face.box) - _centre(whole)))
        found.append(bool(faces))
        hidden.append(bool(faces) and not faces[0].visible[EYES].any())
        if worst and not hidden[-1]:
            worst.add(1.0, path.name, image, whole, faces, sheet="missed")
    return Score({"found, %": 100 * mean(found), "reported hidden, %": 100 * mean(hidden)})


def _found_faces(system, photos, wanted):
    """Yield (row, image, face) for those of the wanted rows whose face is found."""
    for row in np.flatnonzero(wanted):
        image, truth = photos.read(photos.labels.images[row]), photos.labels.points[row]
        face, distance = nearest(system.detect(image), truth)
        if distance < SAME_FACE_WITHIN * face_unit(truth):
            yield row, image, face


def glasses(system, data, worst):
    """Behind bioid's clear glasses, both eye centres must stay visible."""
    photos, visible = data.photos("bioid"), []
    for row, image, face in _found_faces(system, photos, photos.labels.numbers("glasses") == 1):
        visible.append(face.visible[EYES].all())
        if worst and not visible[-1]:
            worst.add(1.0, photos.labels.images[row].name, image, photos.labels.points[row], [face])
    return Score({"eyes visible, %": 100 * mean(visible)})


def open_eyes(system, data, worst):
    """The share of fairface's open-eyed faces that pass enrollment's eyes check."""
    photos = data.photos("fairface")
    passes = np.full(len(photos.labels.images), np.nan)
    wanted = [int(path.stem) not in NOT_PLAINLY_OPEN for path in photos.labels.images]
    for row, image, face in _found_faces(system, photos, wanted):
        passes[row] = "eyes" not in assess(image, face).failed
        if worst and not passes[row]:
            worst.add(1 - face.eye_openness, photos.labels.images[row].name, image, photos.labels.points[row], [face])
    parts = {
        group: {"faces": int(np.isfinite(passes[rows]).sum()), "pass, %": 100 * mean(passes[rows])}
        for group, rows in photos.groups("group").items()
    }
    worst_group = float(np.nanmin([part["pass, %"] for part in parts.values()]))
    by_group = {f"{group}, %": part["pass, %"] for group, part in parts.items()}
    return Score({"pass, %": 100 * mean(passes), "worst group, %": worst_group} | by_group, parts)


def scenes(system, data, worst):
    clips = [replace(clip, length=None) for clip in data.clips("scenes")]
    return score_clip_boxes(system, clips, every=SCORED_EVERY, fewest=FEWEST_FACES, worst=worst)


class ScoredFramesOnly:
    """Spares a system that remembers nothing the frames of scenes that are not scored."""

    def __init__(self, system):
        self.detect = system.detect

    def tracker(self):
        indices = count()
        return lambda image, time: [] if next(indices) % SCORED_EVERY else self.detect(image)
