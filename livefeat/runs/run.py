"""A saved run: its summary, its records, and whether it is still whole."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

from livefeat.errors import InputError
from livefeat.runs.atomic import FolderBusy, locked, sync_file, write_file
from livefeat.runs.json_text import format_json
from livefeat.runs.layout import SUMMARY, TRACK
from livefeat.runs.records import Line, Record, decode_line
from livefeat.runs.revision import is_pending, settle
from livefeat.runs.settings import Settings

T = TypeVar("T")

FORMAT = "livefeat-run"
VERSION = 1
_ENDINGS = {".jpg": b"\xff\xd9", ".png": b"IEND\xaeB`\x82"}


class DamagedSummary(InputError):
    """A summary.json that is not JSON. A power cut leaves one `blank`."""

    def __init__(self, message: str, blank: bool = False) -> None:
        super().__init__(message)
        self.blank = blank


def read_summary(folder: Path) -> dict[str, Any] | None:
    """None if the folder holds no run. One that is damaged or too new raises InputError."""
    path = folder / SUMMARY
    while is_pending(folder):
        with suppress(FolderBusy), locked(folder, wait=0.1):  # Whoever holds the lock is carrying it out.
            settle(folder)
    try:
        text = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    try:
        summary = json.loads(text)
    except ValueError as error:
        blank = not text.strip(b"\0 \r\n")
        raise DamagedSummary(f"{path}: it is {'empty' if blank else 'not valid JSON'}", blank) from error
    if not isinstance(summary, dict) or summary.get("format") != FORMAT:
        return None
    if not isinstance(summary.get("version"), int) or summary["version"] > VERSION:
        raise InputError(f"{path}: format version {summary.get('version')} is from a newer livefeat; upgrade to use it")
    return summary


def is_whole_file(path: str) -> bool:
    """False for a file that is missing, or that a power cut left empty, short or filled with zeros."""
    try:
        with open(path, "rb", buffering=0) as file:
            start, size = file.read(8), file.seek(0, os.SEEK_END)
            if start.startswith(b"RIFF"):
                return int.from_bytes(start[4:], "little") + 8 == size
            ending = _ENDINGS.get(os.path.splitext(path)[1], b"")
            file.seek(size - len(ending))
            return any(start) and file.read(len(ending)) == ending
    except OSError:
        return False


@dataclass
class Run:
    """A saved run. Iterating reads its `Record`s from disk, one at a time."""

    folder: Path
    summary: dict[str, Any]

    @property
    def finished(self) -> bool:
        return bool(self.summary["finished"])

    @property
    def settings(self) -> Settings:
        stored = self.summary["settings"]
        return Settings(**{field.name: stored[field.name] for field in fields(Settings) if field.name in stored})

    @property
    def people(self) -> dict[int, dict[str, Any]]:
        """The summary's entries, by id."""
        return {person["id"]: person for person in self.summary.get("people", ())}

    @property
    def names(self) -> dict[int, str]:
        """The names that were given with `livefeat people`, by id."""
        return {id_: person["name"] for id_, person in self.people.items() if "name" in person}

    def __iter__(self) -> Iterator[Record]:
        return self._read(lambda text: Record.of(decode_line(text)))

    def lines(self) -> Iterator[Line]:
        """The records in plain JSON types."""
        return self._read(decode_line)

    def has_all_lines(self) -> bool:
        """False where track.jsonl is shorter than the summary says, as after a copy that broke off."""
        try:
            with open(self.folder / TRACK, "rb") as file:
                return bool(sum(1 for _ in file) >= self.summary.get("frames", 0))
        except FileNotFoundError:
            return False

    def damage(self) -> str | None:
        """What a finished run has lost of its records and crops since, if anything."""
        if not self.has_all_lines():
            return f"its {TRACK} has lost lines"
        try:
            crops = (entry["crop"] for line in self.lines() for entry in line["faces"] if entry["crop"])
            lost = sum(not is_whole_file(f"{self.folder}/{name}") for name in crops)
        except InputError:
            return f"its {TRACK} is damaged"
        return f"it has lost {lost:,} of its {self.summary['crops']:,} crops" if lost else None

    def whole_exports(self) -> set[str]:
        """The kinds of export that were made and whose files are all still there."""
        return {
            kind
            for kind, names in self.summary.get("exports", {}).items()
            if all(is_whole_file(f"{self.folder}/{name}") for name in names)
            or (kind == "mot" and not self.summary["frames_with_faces"] and (self.folder / names[0]).exists())
        }

    def save_summary(self) -> None:
        """A finished video's records and exports reach the disk first. Photos are too many, and quickly redone."""
        sync = self.finished and self.summary["frames"] > 1
        if sync:
            for pattern in (TRACK, "track.csv", "mot.txt", "annotated.mp4", "aligned/[0-9]*.mp4"):
                for path in self.folder.glob(pattern):
                    sync_file(path)
        write_file(self.folder / SUMMARY, f"{format_json(self.summary)}\n".encode(), sync=sync)

    def _read(self, decode: Callable[[bytes], T]) -> Iterator[T]:
        path = self.folder / TRACK
        try:
            with open(path, "rb") as file:
                for number, text in enumerate(file, 1):
                    try:
                        yield decode(text)
                    except (ValueError, KeyError, TypeError) as error:
                        torn_by_a_kill = not self.finished and not text.endswith(b"\n")
                        if text.strip() and not torn_by_a_kill:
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
