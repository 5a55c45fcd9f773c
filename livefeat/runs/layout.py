"""The names in a run's folder, and which of its files are livefeat's to replace."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from livefeat.runs.atomic import PARTIAL_SUFFIX

TRACK = "track.jsonl"
SUMMARY = "summary.json"
REPORT = "report.html"
"""It lies beside the runs that it describes."""

_OWN_FOLDER = re.compile(r"(crops|best)(/\d{4,})?|aligned")
_OWN_FILE = re.compile(
    r"track\.(jsonl|csv)|mot\.txt|annotated\.(mp4|jpg)|aligned/\d{4,}\.mp4|(crops|best)/\d{4,}/\d{6,}\.(jpg|png|webp)"
    rf"|(({_OWN_FOLDER.pattern})/)?\.[\w.]+{re.escape(PARTIAL_SUFFIX)}"
)


def person_folder(person: int, kind: str = "crops") -> str:
    return f"{kind}/{person:04d}"


def crop_name(person: int, frame: int, crop_format: str) -> str:
    return f"{person_folder(person)}/{frame:06d}.{crop_format}"


def best_name(person: int, frame: int) -> str:
    return f"{person_folder(person, 'best')}/{frame:06d}.jpg"


def aligned_name(person: int) -> str:
    return f"aligned/{person:04d}.mp4"


def is_own_file(name: str) -> bool:
    return bool(_OWN_FILE.fullmatch(name))


def own_files(folder: Path, below: str = "") -> Iterator[str]:
    """The names of what runs have written there, but for the summary. Anything that a user put there is left out."""
    if not os.path.isdir(folder / below):
        return
    with os.scandir(folder / below) as scan:
        entries = list(scan)
    for entry in entries:
        name = f"{below}/{entry.name}" if below else entry.name
        if not entry.is_dir(follow_symlinks=False):
            if is_own_file(name):
                yield name
        elif _OWN_FOLDER.fullmatch(name):
            yield from own_files(folder, name)


def remove_empty_folders(folder: Path) -> None:
    for pattern in ("crops/[0-9]*", "best/[0-9]*", "crops", "best", "aligned"):
        for path in folder.glob(pattern):
            with suppress(OSError):
                path.rmdir()


def remove_partial_files(folder: Path) -> None:
    """Those that a killed process left."""
    for name in own_files(folder):
        if name.endswith(PARTIAL_SUFFIX):
            os.unlink(folder / name)
