"""A run's folder: who may write to it, and which of its files are livefeat's to replace."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from livefeat.errors import OutputError
from livefeat.runs.atomic import LOCK_NAME, PARTIAL_SUFFIX, locked, make_folder, write_file
from livefeat.runs.records import SUMMARY, read_summary

_OWN_FOLDER = re.compile(r"(crops|best)(/\d{4,})?|aligned")
PARTIAL_FILE = re.compile(rf"(.*/)?\..*{re.escape(PARTIAL_SUFFIX)}")
_OWN_FILE = re.compile(
    r"track\.(jsonl|csv)|mot\.txt|annotated\.(mp4|jpg)|aligned/\d{4,}\.mp4|(crops|best)/\d{4,}/\d{6,}\.(jpg|png|webp)"
    f"|{PARTIAL_FILE.pattern}"
)


def is_free(folder: Path) -> bool:
    """Whether a new run could take this place without meeting anything that is already there."""
    if not os.path.isdir(folder):
        return not os.path.lexists(folder)
    return all(name == LOCK_NAME or name.endswith(PARTIAL_SUFFIX) for name in os.listdir(folder))


@contextmanager
def claim(folder: Path) -> Iterator[dict[str, Any] | None]:
    """Make and lock a run's folder. Gives the summary of the run that it already holds, if any."""
    make_folder(folder)
    if not is_free(folder) and read_summary(folder) is None:
        raise OutputError(f"{folder} holds files that are not a livefeat run; choose another --out")
    with locked(folder):
        yield read_summary(folder)


def write_summary(folder: Path, summary: dict[str, Any]) -> None:
    text = json.dumps(summary, indent=2)
    pairs_on_one_line = re.sub(r"\[\n\s+([\d.e-]+),\n\s+([\d.e-]+)\n\s+\]", r"[\1, \2]", text)
    write_file(folder / SUMMARY, f"{pairs_on_one_line}\n".encode())


def clear(folder: Path, files: re.Pattern[str] = _OWN_FILE, below: str = "") -> None:
    """Remove what an earlier run wrote, except for its summary. Anything that a user put there stays."""
    with os.scandir(folder / below) as scan:
        entries = list(scan)
    for entry in entries:
        name = below + entry.name
        if entry.is_dir(follow_symlinks=False):
            if _OWN_FOLDER.fullmatch(name):
                clear(folder, files, f"{name}/")
                with suppress(OSError):
                    os.rmdir(entry)
        elif files.fullmatch(name):
            os.unlink(entry)
