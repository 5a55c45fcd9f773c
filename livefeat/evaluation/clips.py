"""Scores a system on the twelve points in video. Errors are in face units."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from livefeat.errors import InputError
from livefeat.evaluation.score import Figures, Progress, Score, unreported
from livefeat.evaluation.system import System, mean, nearest
from livefeat.evaluation.worst import WorstCases
from livefeat.labels import Labels
from livefeat.vision.landmarks import POINT_NAMES, Array, face_unit

TRACKED_WITHIN = 0.15
SIZE_MARGIN = 1.1
"""A face is scored only from this many times the smallest size that is searched for."""


@dataclass(frozen=True)
class Clip:
    path: Path
    decode: Callable[[Path], Iterator[tuple[Array, float]]]
    """From a video's path to its frames as BGR arrays, each with its time."""
    labels: Labels | None = None
    length: int | None = None
    """How many frames to use; None for all."""

    def frames(self) -> Iterator[tuple[Array, float]]:
        count = 0
        for frame in islice(self.decode(self.path), self.length):
            count += 1
            yield frame
        if self.labels and count != self.length and (last := max(self.rows)) >= count:
            raise InputError(f"{self.labels.path} labels frame {last}, but the video's frames are 0 to {count - 1}")

    @cached_property
    def rows(self) -> dict[int, list[int]]:
        """The rows of `labels`, by frame."""
        assert self.labels
        rows = defaultdict(list)
        for row, frame in enumerate(self.labels.numbers("frame").tolist()):
            if not (frame >= 0 and frame.is_integer()):
                line, cell = self.labels.lines[row], self.labels.columns["frame"][row]
                raise InputError(f"{self.labels.path}, line {line}: frame is {cell!r}, not 0, 1, 2...")
            rows[int(frame)].append(row)
        return dict(rows)

    @cached_property
    def faces(self) -> dict[int, list[tuple[Array, float]]]:
        """By frame: the points, NaN where hidden or unknown, and the face unit of each face that is mostly in view."""
        assert self.labels
        labels, units = self.labels, face_unit(self.labels.points)
        for row in np.flatnonzero(~(units > 0)).tolist():
            raise InputError(
                f"{labels.path}, line {labels.lines[row]}: scoring needs the eye centres and the mouth corners"
            )
        hidden = np.stack([labels.numbers(f"{name}_visible") == 0 for name in POINT_NAMES], axis=1)
        points = np.where(hidden[..., None], np.nan, labels.points)
        in_view = {frame: [row for row in rows if hidden[row].mean() <= 0.5] for frame, rows in self.rows.items()}
        return {frame: [(points[row], units[row]) for row in rows] for frame, rows in in_view.items() if rows}

    def share(self, index: int) -> float:
        """How far through the clip a frame is, for showing progress."""
        return index / self.length if self.length else 0.0

    def second_of(self, time: float) -> tuple[Path, int]:
        """What the frames of one second share, so that a contact sheet shows only one of them."""
        return self.path, int(time)


def smallest_scored(image: Array, min_face: float | None) -> float:
    """In pixels a face unit. It does not follow the default search, so that figures stay comparable between models."""
    return SIZE_MARGIN * (min_face or max(20.0, min(image.shape[:2]) / 18))


def score_clips(
    system: System,
    clips: Sequence[Clip],
    *,
    min_face: float | None = None,
    worst: WorstCases | None = None,
    advance: Progress = unreported,
) -> Score:
    """The share of labelled faces that are tracked, averaged over the clips, and the mean error of all those."""
    parts: dict[str, Figures] = {}
    tracked: list[float] = []
    for done, clip in enumerate(clips):
        update, errors, ids = system.tracker(), [], set[int]()
        for index, (image, time) in enumerate(clip.frames()):
            faces = update(image, time)
            ids.update(face.id for face in faces)
            for truth, unit in clip.faces.get(index, ()):
                if unit >= smallest_scored(image, min_face):
                    errors.append(nearest(faces, truth)[1] / unit)
                    if worst:
                        name = f"{clip.path.stem} {index}"
                        worst.add(errors[-1], name, image, truth, faces, kind=clip.second_of(time))
            advance((done + clip.share(index)) / len(clips))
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
    system: System, clips: Sequence[Clip], *, worst: WorstCases | None = None, advance: Progress = unreported
) -> Score:
    """The share of frames on which a face is reported, in videos that hold none."""
    alarms: dict[str, list[bool]] = {}
    for done, clip in enumerate(clips):
        update, alarms[clip.path.name] = system.tracker(), []
        for index, (image, time) in enumerate(clip.frames()):
            faces = update(image, time)
            alarms[clip.path.name].append(bool(faces))
            if faces and worst:
                name, box = f"{clip.path.stem} {index}", np.array(faces[0].box)
                worst.add(faces[0].score, name, image, box, faces, kind=clip.second_of(time), sheet="false")
            advance(done / len(clips))

    def figures(frames: list[bool]) -> Figures:
        return {"frames": len(frames), "false alarms": sum(frames), "frames with a face, %": 100 * mean(frames)}

    whole = figures([alarm for frames in alarms.values() for alarm in frames])
    return Score(whole, {name: figures(frames) for name, frames in alarms.items()})
