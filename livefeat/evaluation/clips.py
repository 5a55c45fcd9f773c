"""Scores a system on video. Errors are in face units."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from livefeat.errors import InputError
from livefeat.evaluation.score import Figures, Score
from livefeat.evaluation.system import System, mean, nearest
from livefeat.evaluation.worst import WorstCases
from livefeat.labels import read_table
from livefeat.sources.inputs import VIDEO_SUFFIXES, list_folder
from livefeat.sources.video import VideoFile
from livefeat.vision.landmarks import POINT_NAMES, Array, default_min_face, face_unit

TRACKED_WITHIN = 0.15
SIZE_MARGIN = 1.1
"""A face is scored only from this many times the smallest size that is searched for."""
_FRAMES_A_CASE = 30


@dataclass
class Clip:
    path: Path
    faces: dict[int, list[tuple[Array, float]]]
    """By frame: each labelled face's points, NaN where hidden or unknown, and its face unit."""
    length: int | None = None
    """How many frames to use; None for all."""

    def frames(self) -> Iterator[tuple[Array, float]]:
        """Each frame as a BGR array, with its time."""
        for frame in islice(VideoFile(self.path).frames(), self.length):
            yield frame.picture.bgr(0, 0, frame.picture.width, frame.picture.height), frame.time


def find_videos(folder: Path) -> list[Path]:
    return [path for path in list_folder(folder) if path.suffix.lower() in VIDEO_SUFFIXES]


def read_clip(path: Path) -> Clip:
    """A video with the labels in the CSV of the same name. Faces that it marks as mostly hidden are left out."""
    labels = read_table(path.with_suffix(".csv"), key="frame")
    frames, units = labels.numbers("frame"), face_unit(labels.points)
    hidden = np.stack([labels.numbers(f"{name}_visible") == 0 for name in POINT_NAMES], axis=1)
    faces = defaultdict(list)
    for row, line in enumerate(labels.lines):
        if not (frames[row] >= 0 and frames[row].is_integer()):
            raise InputError(f"{labels.path}, line {line}: frame is {labels.columns['frame'][row]!r}, not 0, 1, 2...")
        if not units[row] > 0:
            raise InputError(f"{labels.path}, line {line}: scoring needs the eye centres and the mouth corners")
        if hidden[row].mean() <= 0.5:
            faces[int(frames[row])].append((np.where(hidden[row, :, None], np.nan, labels.points[row]), units[row]))
    return Clip(path, dict(faces), length=int(frames.max()) + 1)


def score_clips(
    system: System,
    clips: Sequence[Clip],
    *,
    min_face: float | None = None,
    worst: WorstCases | None = None,
    advance: Callable[[float], None] = lambda done: None,
) -> Score:
    """The share of labelled faces that are tracked, averaged over the clips, and the mean error of all those."""
    parts: dict[str, Figures] = {}
    tracked: list[float] = []
    for done, clip in enumerate(clips):
        update, errors, ids = system.tracker(), [], set[int]()
        for index, (image, time) in enumerate(clip.frames()):
            faces = update(image, time)
            ids.update(face.id for face in faces)
            smallest = SIZE_MARGIN * (min_face or default_min_face(*image.shape[1::-1]))
            for truth, unit in clip.faces.get(index, ()):
                if unit >= smallest:
                    errors.append(nearest(faces, truth)[1] / unit)
                    if worst:
                        kind = clip.path, index // _FRAMES_A_CASE
                        worst.add(errors[-1], f"{clip.path.stem} {index}", image, truth, faces, kind=kind)
            advance((done + index / (clip.length or np.inf)) / len(clips))
        if index < min(max(clip.faces, default=0), (clip.length or np.inf) - 1):
            table = clip.path.with_suffix(".csv")
            raise InputError(f"{table} labels frame {max(clip.faces)}, but the video's frames are 0 to {index}")
        close = [error for error in errors if error < TRACKED_WITHIN]
        tracked += close
        parts[clip.path.name] = {
            "faces": len(errors),
            "tracked, %": 100 * mean([error < TRACKED_WITHIN for error in errors]),
            "mean error": mean(close),
            "ids": len(ids),
        }
    shares = np.array([part["tracked, %"] for part in parts.values()])
    figures = {
        "faces": sum(part["faces"] for part in parts.values()),
        "tracked, %": mean(shares),
        "worst clip, %": float(np.fmin.reduce(shares)),
        "mean error": mean(tracked),
    }
    return Score(figures, parts)


def score_faceless(
    system: System,
    videos: Sequence[Path],
    *,
    worst: WorstCases | None = None,
    advance: Callable[[float], None] = lambda done: None,
) -> Score:
    """The share of frames on which a face is reported, in videos that hold none."""
    alarms: dict[str, list[bool]] = {}
    for done, path in enumerate(videos):
        update, alarms[path.name] = system.tracker(), []
        for index, (image, time) in enumerate(Clip(path, {}).frames()):
            faces = update(image, time)
            alarms[path.name].append(bool(faces))
            if faces and worst:
                kind = path, index // _FRAMES_A_CASE
                worst.add(faces[0].score, f"{path.stem} {index}", image, faces[0].points, faces, kind=kind)
            advance(done / len(videos))

    def figures(frames: list[bool]) -> Figures:
        return {"frames": len(frames), "false alarms": sum(frames), "frames with a face, %": 100 * mean(frames)}

    whole = figures([alarm for frames in alarms.values() for alarm in frames])
    return Score(whole, {name: figures(frames) for name, frames in alarms.items()})
