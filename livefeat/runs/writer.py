"""Streams a run to disk: track.jsonl, the crops and summary.json."""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

from livefeat import __version__
from livefeat.errors import LivefeatError, OutputError
from livefeat.runs.atomic import cannot_write, create_file
from livefeat.runs.crops import CropWriter
from livefeat.runs.folder import claim, is_free
from livefeat.runs.layout import TRACK, own_files, remove_empty_folders
from livefeat.runs.people import CONFIRMING_FRAMES, Census, is_confirmed, reassign
from livefeat.runs.records import Line, LineMaker, encode_line
from livefeat.runs.revision import Revision, revise
from livefeat.runs.run import FORMAT, VERSION, Run
from livefeat.runs.settings import Settings
from livefeat.sources.frame import Frame
from livefeat.tracking.people import Grouping
from livefeat.vision.face import Face
from livefeat.vision.landmarks import POINT_NAMES, default_min_face

Echo = Callable[[Line], None]
"""Gets each record once it is on disk."""


class RunWriter:
    """Replaces whatever run a claimed folder holds. Unless `finish` is called, the new one stays unfinished."""

    def __init__(self, folder: Path, source: dict[str, Any], settings: Settings, echo: Echo | None = None) -> None:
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
        self._run = Run(folder, self.summary)
        self._settings, self._echo = settings, echo
        self._lines = LineMaker(landmarks=settings.landmarks)
        self._still = source.get("kind") == "photo"
        self._crops = CropWriter(folder, settings, still=self._still)
        self._census = Census()
        self._sightings: Counter[int] = Counter()
        self._track_sightings: Counter[tuple[int, int]] = Counter()
        """By track and id: a young track may be recognised, and change its id."""
        self._smallest = math.inf
        self._waiting: deque[tuple[Frame, list[Face]]] = deque()
        self._length = 0
        self._run.save_summary()
        try:
            for name in own_files(folder):
                (folder / name).unlink()
            remove_empty_folders(folder)
            self._file = open(create_file(folder / TRACK), "wb", buffering=0)  # noqa: SIM115
        except OSError as error:
            raise cannot_write(folder, error) from error

    @property
    def crops(self) -> int:
        return int(self.summary.get("crops", self._crops.total))

    def write(self, frame: Frame, faces: list[Face]) -> None:
        """A frame is held back, for two more at most, while it has a face that is not yet confirmed."""
        if not self.frames:
            self._note_size(frame.picture.width, frame.picture.height)
        self.frames += 1
        for face in faces:
            if face.id not in self._sightings:
                self._smallest = min(self._smallest, face.size)
            self._sightings[face.id] += 1
            self._track_sightings[face.track, face.id] += 1
        self._waiting.append((frame, faces))
        while self._waiting and (
            len(self._waiting) == CONFIRMING_FRAMES
            or all(self._sightings[face.id] >= CONFIRMING_FRAMES for face in self._waiting[0][1])
        ):
            self._store_oldest()

    def close(self, grouping: Grouping | None = None) -> Run:
        """Write what is still held back, give each track its person, and return the run as it then stands."""
        if not self._file.closed:
            with self._file:
                while self._waiting:
                    self._store_oldest()
            if self._sightings:
                self.summary["smallest_face"]["found"] = round(self._smallest, 1)
            self.summary.update(self._census.summary(), lookalikes=[])
            self._regroup(grouping)
        return self._run

    def finish(self, **more: Any) -> None:
        """Mark the run as finished. `more` is added to the summary."""
        self.close()
        self.summary.update(more, finished=True)
        self._run.save_summary()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not self._file.closed:
            # A second failure, such as the same full disk, must not hide the first.
            with suppress(*([LivefeatError, OSError] if error else [])):
                self.close()
                self._run.save_summary()

    def _note_size(self, width: int, height: int) -> None:
        smallest = self._settings.min_face or default_min_face(width, height, still=self._still)
        advice = "Faces with fewer pixels between the eyes were not searched for. Lower it with --min-face PIXELS."
        self.summary.update(width=width, height=height, smallest_face={"pixels": round(smallest, 1), "note": advice})

    def _store_oldest(self) -> None:
        frame, faces = self._waiting.popleft()
        try:
            line = self._lines.make(frame, faces)
            for face, entry in zip(faces, line["faces"], strict=True):
                if is_confirmed(self._sightings[face.id], self.frames):
                    entry.update(self._crops.offer(frame, face))
            self._append(encode_line(line))
        except BaseException:
            self._waiting.clear()  # Lines after this one would leave a hole in the record.
            raise
        self._census.add(line)
        if self._echo:
            self._echo(line)

    def _append(self, text: bytes) -> None:
        try:
            written = 0
            while written < len(text):
                written += self._file.write(text[written:])
        except OSError as error:
            self._file.truncate(self._length)
            raise cannot_write(self.folder / TRACK, error) from error
        self._length += written

    def _regroup(self, grouping: Grouping | None) -> None:
        """Bring records, crops and summary in line with the final people, in one revision."""
        person_of_track = grouping.person_of_track if grouping else dict(self._track_sightings.keys())
        moved = grouping and any(person_of_track[track] != id_ for track, id_ in self._track_sightings)
        dissolved = grouping.dissolved if grouping else frozenset()
        if moved or dissolved or self._crops.undecided:
            with revise(self.folder) as revision:
                lines = self._with_final_crops(person_of_track, dissolved, revision)
                census = reassign(lines, person_of_track if grouping else {}, revision)
                Run(revision.staging, self.summary | census.summary()).save_summary()
            self.summary.update(census.summary())
        if grouping:
            people = self._run.people
            self.summary["lookalikes"] = [[a, b] for a, b in grouping.lookalikes if a in people and b in people]

    def _with_final_crops(
        self, person_of_track: Mapping[int, int], dissolved: frozenset[int], revision: Revision
    ) -> Iterator[Line]:
        """The lines with the best crops entered, and without those of what proved a false alarm or a dissolve."""
        best, others = self._crops.choose(person_of_track)
        for candidate in others:
            revision.delete(candidate.name)
        names = {(candidate.frame, candidate.track): candidate.name for candidate in best}
        sightings: Counter[int] = Counter()
        for (track, _), count in self._track_sightings.items():
            sightings[person_of_track[track]] += count
        for number, line in enumerate(self._run.lines()):
            for entry in line["faces"]:
                entry["crop"] = names.get((line["frame"], entry["track"]), entry["crop"])
                confirmed = is_confirmed(sightings[person_of_track[entry["track"]]], self.frames)
                if entry["crop"] and (not confirmed or number in dissolved):
                    revision.delete(entry["crop"])
                    entry["crop"] = None
            yield line


@contextmanager
def new_run(
    folder: Path, earlier: Run | None, source: dict[str, Any], settings: Settings, echo: Echo | None = None
) -> Iterator[RunWriter]:
    """Write a run to a claimed folder. A result that it holds stays until the new one is finished."""
    if is_free(folder) or (earlier and not earlier.finished):
        with RunWriter(folder, source, settings, echo) as writer:
            yield writer
        return
    with revise(folder) as revision:
        with RunWriter(revision.staging, source, settings, echo) as writer:
            yield writer
        revision.abandoned = not writer.summary["finished"]
        for name in own_files(folder):
            revision.delete(name)
    writer.folder = folder


@contextmanager
def record_run(
    folder: Path, source: dict[str, Any], settings: Settings, *, overwrite: bool = False, echo: Echo | None = None
) -> Iterator[RunWriter]:
    """Claim a folder and write a run to it. `source` describes the input in the summary."""
    with claim(folder, overwrite=overwrite) as earlier:
        if earlier and earlier.finished and not overwrite:
            raise OutputError(f"{folder} already holds a finished run; add --overwrite to replace it")
        with new_run(folder, earlier, source, settings, echo) as writer:
            yield writer
