"""A frame's record: as a `Line` of track.jsonl, and as a `Record` for programs."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import orjson

from livefeat.runs.blinks import BlinkDetector
from livefeat.sources.frame import Frame
from livefeat.vision.face import Face, Openness, Pose
from livefeat.vision.landmarks import POINT_COUNT

Line = dict[str, Any]
"""A record in plain JSON types, with the keys that docs/formats.md gives."""


class LineMaker:
    """Makes the lines of one recording's frames, in order. Their `quality` and `crop` are for the caller to fill."""

    def __init__(self, *, landmarks: bool = False) -> None:
        self._landmarks = landmarks
        self._blinks = BlinkDetector()

    def make(self, frame: Frame, faces: list[Face]) -> Line:
        blinked = self._blinks.update(frame.time, faces)
        entries = [
            face.to_dict(landmarks=self._landmarks) | {"blink": face.id in blinked, "quality": None, "crop": None}
            for face in faces
        ]
        return {"frame": frame.index, "time": round(float(frame.time), 6), "faces": entries}


def encode_line(line: Line) -> bytes:
    return orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)


def decode_line(text: bytes) -> Line:
    """A face that release 0.1.0 wrote gets the later keys: null where they cannot be worked out."""
    line: Line = orjson.loads(text)
    for index, entry in enumerate(line["faces"]):
        if "track" not in entry:
            line["faces"][index] = _face(entry).to_dict() | {"blink": None, "quality": None} | entry
    return line


def _face(entry: dict[str, Any]) -> Face:
    return Face(
        id=entry["id"],
        track=entry.get("track", entry["id"]),
        points=np.array(entry["points"], float).reshape(POINT_COUNT, 2),
        visible=np.array(entry["visible"], bool),
        score=entry["score"],
        pose=Pose(*(entry["pose"][angle] for angle in Pose._fields)),
        eye_openness=entry["eye_openness"],
        openness=Openness(*(entry["openness"][part] for part in Openness._fields)) if entry.get("openness") else None,
        state=entry["state"],
        blended=entry.get("blended", False),
        landmark_source=np.array(entry["landmarks"], float) if entry.get("landmarks") else None,
    )


@dataclass(slots=True)
class Record:
    """One frame of a saved run."""

    index: int
    time: float
    faces: list[Face]
    crops: dict[int, str]
    """The crops that were written, by face id, relative to the run's folder."""
    quality: dict[int, float] = field(default_factory=dict)
    """The quality scores that were taken, by face id."""
    blinks: set[int] = field(default_factory=set)
    """The ids of the faces whose blink ended in this frame."""

    @classmethod
    def of(cls, line: Line) -> "Record":
        entries = line["faces"]
        return cls(
            index=line["frame"],
            time=line["time"],
            faces=[_face(entry) for entry in entries],
            crops={entry["id"]: entry["crop"] for entry in entries if entry["crop"]},
            quality={entry["id"]: entry["quality"] for entry in entries if entry["quality"] is not None},
            blinks={entry["id"] for entry in entries if entry["blink"]},
        )
