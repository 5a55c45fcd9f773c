"""Streams a run to disk: track.jsonl, the crops and summary.json."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from types import TracebackType
from typing import Any

from livefeat import __version__
from livefeat.errors import LivefeatError, OutputError
from livefeat.runs.atomic import cannot_write
from livefeat.runs.crops import CropWriter
from livefeat.runs.folder import claim, clear, write_summary
from livefeat.runs.records import FORMAT, TRACK, VERSION, Record, Run, encode_record, name_crops
from livefeat.runs.settings import Settings
from livefeat.sources.frame import Frame
from livefeat.vision.face import Face
from livefeat.vision.landmarks import POINT_NAMES, default_min_face

CONFIRMING_FRAMES = 3
"""An id gets crops once it has been seen this often, so that a false alarm makes no folder."""


@dataclass(slots=True)
class _Person:
    frames: int = 0
    last_seen: int = -2
    """Counted in frames given to the writer."""
    spans: list[list[float]] = field(default_factory=list)


class RunWriter:
    """Replaces the run in a folder that the caller has claimed. Unless `finish` is called, it stays unfinished."""

    def __init__(self, folder: Path, source: dict[str, Any], settings: Settings) -> None:
        self.folder = folder
        self.frames = 0
        self.summary: dict[str, Any] = {
            "format": FORMAT,
            "version": VERSION,
            "livefeat": __version__,
            "finished": False,
            "input": source,
            "settings": asdict(settings),
            "point_names": POINT_NAMES,
        }
        self._settings = settings
        self._crops = CropWriter(folder, settings)
        self._people: dict[int, _Person] = {}
        self._waiting: deque[tuple[Frame, list[Face]]] = deque()
        self._frames_with_faces = 0
        self._length = 0
        write_summary(folder, self.summary)
        try:
            clear(folder)
            self._track = open(folder / TRACK, "wb", buffering=0)  # noqa: SIM115
        except OSError as error:
            raise cannot_write(folder, error) from error

    @property
    def crops(self) -> int:
        return self._crops.total

    def write(self, frame: Frame, faces: list[Face]) -> None:
        if not self.frames:
            self._note_size(frame.picture.width, frame.picture.height)
        time = round(float(frame.time), 6)
        self.summary.setdefault("span", [time, time])[1] = time
        for face in faces:
            person = self._people.setdefault(face.id, _Person())
            if person.last_seen == self.frames - 1:
                person.spans[-1][1] = time
            else:
                person.spans.append([time, time])
            person.frames += 1
            person.last_seen = self.frames
        self.frames += 1
        self._frames_with_faces += bool(faces)
        self._waiting.append((frame, faces))
        while self._waiting and (
            len(self._waiting) == CONFIRMING_FRAMES
            or all(self._people[face.id].frames >= CONFIRMING_FRAMES for face in self._waiting[0][1])
        ):
            self._store_oldest()

    def close(self) -> Run:
        """Write what is still held back, and give the run as it stands."""
        if not self._track.closed:
            with self._track:
                while self._waiting:
                    self._store_oldest()
            self._name_best_crops()
            people = [
                {"id": id_, "frames": person.frames, "crops": self._crops.counts.get(id_, 0), "spans": person.spans}
                for id_, person in sorted(self._people.items())
                if self._confirmed(id_)
            ]
            self.summary.update(
                frames=self.frames, frames_with_faces=self._frames_with_faces, crops=self.crops, people=people
            )
        return Run(self.folder, self.summary)

    def finish(self, **more: Any) -> None:
        """Mark the run as finished. `more` is added to the summary."""
        self.close()
        self.summary.update(more, finished=True)
        write_summary(self.folder, self.summary)

    def __enter__(self) -> "RunWriter":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if error is None and self.summary["finished"]:
            return
        # A second failure, such as the same full disk, must not hide the first.
        with suppress(*([LivefeatError] if error else [])):
            self.close()
            write_summary(self.folder, self.summary)

    def _note_size(self, width: int, height: int) -> None:
        smallest = self._settings.min_face or default_min_face(width, height)
        advice = "Faces with fewer pixels between the eyes were not searched for. Lower it with --min-face PIXELS."
        self.summary.update(width=width, height=height, smallest_face={"pixels": round(smallest, 1), "note": advice})

    def _confirmed(self, face_id: int) -> bool:
        # A photo, or a clip of two frames, has no more to offer.
        return self._people[face_id].frames >= min(CONFIRMING_FRAMES, self.frames)

    def _store_oldest(self) -> None:
        frame, faces = self._waiting.popleft()
        try:
            names = {face.id: self._crops.offer(frame, face) for face in faces if self._confirmed(face.id)}
            crops = {face_id: name for face_id, name in names.items() if name}
            self._append(encode_record(Record(frame.index, frame.time, faces, crops)))
        except BaseException:
            self._waiting.clear()  # Lines after this one would leave a hole in the record.
            raise

    def _append(self, line: bytes) -> None:
        try:
            written = 0
            while written < len(line):
                written += self._track.write(line[written:])
        except OSError as error:
            self._track.truncate(self._length)
            raise cannot_write(self.folder / TRACK, error) from error
        self._length += written

    def _name_best_crops(self) -> None:
        """Which crops are the best is known only at the end."""
        if best := self._crops.best():
            name_crops(self.folder, best)


@contextmanager
def record_run(
    folder: Path, source: dict[str, Any], settings: Settings, *, overwrite: bool = False
) -> Iterator[RunWriter]:
    """Claim a folder and write a run to it. `source` describes the input in the summary."""
    with claim(folder) as earlier:
        if earlier and earlier["finished"] and not overwrite:
            raise OutputError(f"{folder} already holds a finished run; add --overwrite to replace it")
        with RunWriter(folder, source, settings) as writer:
            yield writer
