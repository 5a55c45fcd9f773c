"""The measures that stage a scene from real clips: jitter, occlusion and identity. Errors are in face units."""

from collections import defaultdict
from dataclasses import replace
from itertools import islice, permutations
from typing import NamedTuple

import cv2
import numpy as np

from livefeat.app.evaluate import decode
from livefeat.evaluation.clips import TRACKED_WITHIN
from livefeat.evaluation.score import Score
from livefeat.evaluation.system import mean, nearest
from livefeat.vision import landmarks as lm
from livefeat.vision.geometry import compose, invert, similarity_matrix, to_complex, transform

RATE = 25
WITHIN = 0.10
SAME_FACE_WITHIN = 0.5
MOVE = 0.7

# Covers as xyxy in face units, from between the eyes and along their line.
WHOLE = (-2.0, -2.0, 2.0, 2.4)
NOSE_AND_MOUTH = (-1.3, 0.28, 1.3, 2.0)
SIDES = ((-1.6, -1.0, -0.09, 2.0), (0.09, -1.0, 1.6, 2.0))
EYES = (-1.3, -0.6, 1.3, 0.28)


class LabelledFrame(NamedTuple):
    """A frame with one labelled face."""

    image: np.ndarray
    time: float
    points: np.ndarray
    unit: float
    hidden: np.ndarray = np.zeros(lm.POINT_COUNT, bool)

    def match(self, faces):
        """The reported face that is this one, or None, and its mean error over the uncovered points."""
        face, distance = nearest(faces, np.where(self.hidden[:, None], np.nan, self.points))
        return face if distance < SAME_FACE_WITHIN * self.unit else None, distance / self.unit

    def moved(self, towards):
        """The whole picture moved sideways, by whole pixels."""
        shift = round(towards * MOVE * self.unit)
        matrix = similarity_matrix(1 + 0j, complex(shift))
        image = cv2.warpAffine(
            self.image, matrix, self.image.shape[1::-1], None, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE
        )
        return self._replace(image=image, points=transform(matrix, self.points))

    def covered(self, box, texture):
        right, left = to_complex(self.points[[lm.RIGHT_EYE, lm.LEFT_EYE]]).tolist()
        to_frame = similarity_matrix((left - right) / abs(left - right) * float(self.unit), (left + right) / 2)
        low, high = np.reshape(box, (2, 2))
        size = ((high - low) * self.unit).round().astype(int)
        share = (high - low) / (high - low).max() * min(texture.shape[:2])
        piece = cv2.resize(texture[: int(share[1]), : int(share[0])], size.tolist(), interpolation=cv2.INTER_AREA)
        matrix = compose(to_frame, similarity_matrix(complex(1 / self.unit), complex(*low)))
        image = self.image.copy()
        cv2.warpAffine(piece, matrix, image.shape[1::-1], image, cv2.INTER_NEAREST, cv2.BORDER_TRANSPARENT)
        placed = transform(invert(to_frame), self.points)
        return self._replace(image=image, hidden=((placed > low) & (placed < high)).all(axis=1))


def frames_of(clip, count):
    return [
        LabelledFrame(*frame, *clip.faces[index][0]) for index, frame in enumerate(replace(clip, length=count).frames())
    ]


def textures_of(videos):
    """The central squares of a few frames of each video, the videos taking turns."""
    squares = []
    for path in videos:
        images = [image for image, _ in islice(decode(path), 0, 41, 20)]
        rows, columns = images[0].shape[:2]
        squares.append([image[:, max(columns - rows, 0) // 2 :][:, :rows] for image in images])
    return [square for turn in zip(*squares, strict=True) for square in turn]


def play(system, frames):
    update = system.tracker()
    return [update(frame.image, frame.time) for frame in frames]


def score_jitter(system, clips):
    """One frame repeated under noise: the RMS distance of the four large features from where they lie on average."""
    parts = {}
    for clip in clips:
        random, (frame,) = np.random.default_rng(0), frames_of(clip, 1)
        noisy = (frame.image + random.normal(0, 4, frame.image.shape) for _ in range(60))
        frames = [
            frame._replace(image=image.round().clip(0, 255).astype(np.uint8), time=index / RATE)
            for index, image in enumerate(noisy)
        ]
        faces = [frame.match(faces)[0] for faces in play(system, frames)[10:]]
        places = np.array([to_complex(face.points[lm.LARGE_FEATURES]) / frame.unit for face in faces if face])
        jitter = mean(abs(places - places.mean(axis=0)) ** 2) ** 0.5 if len(places) > 1 else np.nan
        parts[clip.path.stem] = {"jitter": jitter, "frames found": len(places)}
    return Score({"jitter": float(np.mean([part["jitter"] for part in parts.values()]))}, parts)


def score_occlusion(system, clips, textures, worst=None):
    """Uses the clips that never have two faces and are labelled on each of their first 40 frames."""
    outcomes = defaultdict(lambda: defaultdict(list))
    for clip in clips:
        if max(map(len, clip.faces.values())) > 1 or not clip.faces.keys() >= set(range(40)):
            continue
        turn = sum(clip.path.stem.encode())  # the same covers whichever other clips are run
        for cover, measure, value, case in _occlusions(system, frames_of(clip, 40), textures, turn):
            for part in ("all", clip.path.stem, f"cover: {cover}"):
                outcomes[part][measure].append(value)
            if worst and case:
                error, index, frame, faces = case
                name = f"{clip.path.stem[:10]} {cover} {measure[:4]} {index}"
                worst.add(error, name, frame.image, frame.points, faces, kind=(clip.path, cover, measure))
    shares = {
        part: {f"{measure}, %": 100 * mean(values) for measure, values in measures.items()}
        for part, measures in sorted(outcomes.items(), key=lambda item: item[0].startswith("cover: "))
    }
    return Score(shares.pop("all", {}), shares)


def _occlusions(system, frames, textures, turn):
    """Yield (cover, measure, outcome, case to draw or None)."""
    towards = 1 if frames[15].points[lm.NOSE_TIP, 0] < frames[15].image.shape[1] / 2 else -1
    moved = [frame.moved(towards) for frame in frames]

    def close(cover, measure, scene, seen, index):
        error = scene[index].match(seen[index])[1]
        return cover, measure, error < WITHIN, (error, index, scene[index], seen[index])

    partial = {"mouth": NOSE_AND_MOUTH, "side": SIDES[turn % 2], "eyes": EYES}
    for number, (cover, box) in enumerate(partial.items(), 1):
        texture = textures[(turn + number) % len(textures)]
        scene = frames[:15] + [frame.covered(box, texture) for frame in frames[15:30]] + frames[30:31]
        seen = play(system, scene)
        for index in range(15, 30):
            yield close(cover, "held", scene, seen, index)
            if face := scene[index].match(seen[index])[0]:
                for hidden, visible in zip(scene[index].hidden, face.visible, strict=True):
                    yield cover, "covered points right" if hidden else "uncovered points right", hidden != visible, None
        yield close(cover, "back at once", scene, seen, 30)

        scene = frames[:15] + [frame.covered(WHOLE, texture) for frame in frames[15:17] + moved[17:20]]
        scene += [frame.covered(box, texture) for frame in moved[20:23]]
        yield close(cover, "back half covered", scene, play(system, scene), 22)

    texture = textures[turn % len(textures)]
    scene = frames[:15] + [frame.covered(WHOLE, texture) for frame in frames[15:22] + moved[22:30]] + moved[30:]
    seen = play(system, scene)
    for index in range(15, 30):
        yield "whole", "ghosts", bool(seen[index]), seen[index] and (1.0, index, scene[index], seen[index])
    yield close("whole", "back at once", scene, seen, 30)
    before, after = (scene[index].match(seen[index])[0] for index in (14, 39))
    yield "whole", "same id", bool(before and after and before.id == after.id), None


def score_identities(system, clips, textures):
    """Every ordered pair of clips. A case also fails if either person is tracked on under half of their frames."""
    people = {clip.path.stem: frames_of(clip, clip.length) for clip in clips}
    parts = {}
    for turn, (first, second) in enumerate(permutations(people, 2)):
        for gap in (0, 12):
            before, after = people[first][: len(people[first]) - gap], people[second]
            covered = [frame.covered(WHOLE, textures[turn % len(textures)]) for frame in people[first][len(before) :]]
            scene = [frame._replace(time=index / RATE) for index, frame in enumerate(before + covered + after)]
            matches = [frame.match(faces) for frame, faces in zip(scene, play(system, scene), strict=True)]
            halves = matches[: len(before)], matches[-len(after) :]
            found = all(mean([error < TRACKED_WITHIN for _, error in half]) >= 0.5 for half in halves)
            first_ids = {face.id for face, _ in halves[0] if face}
            carried = sum(face.id in first_ids for face, _ in halves[1] if face)
            parts[f"{first}, {gap} covered, {second}"] = {"both found": int(found), "frames with the first id": carried}
    failed = [not part["both found"] or part["frames with the first id"] > 0 for part in parts.values()]
    return Score({"mixed, %": 100 * mean(failed)}, parts)
