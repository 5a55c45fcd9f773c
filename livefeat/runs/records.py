"""The stored form of a run: the lines of track.jsonl and summary.json, written and read."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from livefeat.errors import InputError
from livefeat.runs.atomic import whole_file
from livefeat.vision.face import Face, Pose
from livefeat.vision.landmarks import POINT_COUNT

FORMAT = "livefeat-run"
VERSION = 1
TRACK = "track.jsonl"
SUMMARY = "summary.json"

# One format string costs a third of what rounding the numbers and json.dumps do.
_FACE = (
    '{"id": %d, "points": [' + ", ".join(["[%.2f, %.2f]"] * POINT_COUNT) + '], "visible": %s, "score": %.4f, '
    '"pose": {"yaw": %.1f, "pitch": %.1f, "roll": %.1f}, "eye_openness": %.3f, "state": "%s", "crop": %s}'
)


@dataclass(slots=True)
class Record:
    """One frame of a saved run."""

    index: int
    time: float
    faces: list[Face]
    crops: dict[int, str]
    """The crops that were written, by face id, relative to the run's folder."""


def encode_record(record: Record) -> bytes:
    faces = []
    for face in record.faces:
        crop = f'"{record.crops[face.id]}"' if face.id in record.crops else "null"
        visible = str(face.visible.tolist()).lower()
        points = face.points.ravel().tolist()
        faces.append(_FACE % (face.id, *points, visible, face.score, *face.pose, face.eye_openness, face.state, crop))
    return (
        f'{{"frame": {record.index}, "time": {round(float(record.time), 6)}, "faces": [{", ".join(faces)}]}}\n'.encode()
    )


def _decode_record(line: bytes) -> Record:
    stored = json.loads(line)
    record = Record(stored["frame"], stored["time"], [], {})
    for face in stored["faces"]:
        points = np.array(face["points"], float).reshape(POINT_COUNT, 2)
        pose = Pose(*(face["pose"][angle] for angle in Pose._fields))
        visible = np.array(face["visible"], bool)
        record.faces.append(
            Face(
                id=face["id"],
                track=face["id"],
                points=points,
                visible=visible,
                score=face["score"],
                pose=pose,
                eye_openness=face["eye_openness"],
                state=face["state"],
            )
        )
        if face["crop"]:
            record.crops[face["id"]] = face["crop"]
    return record


def name_crops(folder: Path, names: dict[tuple[int, int], str]) -> None:
    """Enter crops, given by frame and id, in a track.jsonl that was just written. Other lines are only copied."""
    by_start: dict[bytes, dict[int, str]] = {}
    for (index, face_id), name in names.items():
        by_start.setdefault(b'{"frame": %d' % index, {})[face_id] = name
    with whole_file(folder / TRACK) as partial, open(folder / TRACK, "rb") as old, open(partial, "wb") as new:
        for line in old:
            if crops := by_start.get(line[: line.index(b",")]):
                line = encode_record(replace(_decode_record(line), crops=crops))
            new.write(line)


def read_summary(folder: Path) -> dict[str, Any] | None:
    """None if the folder holds no run. One that is damaged or too new raises InputError."""
    path = folder / SUMMARY
    try:
        summary = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{path}: it is not valid JSON") from error
    if not isinstance(summary, dict) or summary.get("format") != FORMAT:
        return None
    if not isinstance(summary.get("version"), int) or summary["version"] > VERSION:
        raise InputError(f"{path}: format version {summary.get('version')} is from a newer livefeat; upgrade to use it")
    return summary


@dataclass
class Run:
    """A saved run. Iterating reads its `Record`s from disk, one at a time."""

    folder: Path
    summary: dict[str, Any]

    @property
    def finished(self) -> bool:
        return bool(self.summary["finished"])

    def has_all_lines(self) -> bool:
        """False where track.jsonl is shorter than the summary says, as after a copy that broke off."""
        try:
            with open(self.folder / TRACK, "rb") as file:
                return bool(sum(1 for _ in file) >= self.summary.get("frames", 0))
        except FileNotFoundError:
            return False

    def __iter__(self) -> Iterator[Record]:
        path = self.folder / TRACK
        try:
            with open(path, "rb") as file:
                for number, line in enumerate(file, 1):
                    try:
                        yield _decode_record(line)
                    except (ValueError, KeyError, TypeError) as error:
                        torn_by_a_kill = not self.finished and not line.endswith(b"\n")
                        if line.strip() and not torn_by_a_kill:
                            raise InputError(f"{path}: line {number} is damaged") from error
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error


def load_run(folder: str | os.PathLike[str], *, unfinished: bool = False) -> Run:
    """Open the folder that holds a track.jsonl and its summary.json. One that did not finish needs `unfinished`."""
    folder = Path(folder)
    summary = read_summary(folder)
    if summary is None:
        raise InputError(f"{folder}: no livefeat run here; give the folder that holds {TRACK} and {SUMMARY}")
    run = Run(folder, summary)
    if not (run.finished or unfinished):
        raise InputError(f"{folder}: the run did not finish; pass unfinished=True to read what there is")
    if not (unfinished or run.has_all_lines()):
        raise InputError(f"{folder}: {TRACK} has lost lines; pass unfinished=True to read what there is")
    return run
