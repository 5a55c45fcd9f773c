"""One HTML page about the runs in an output folder."""

import base64
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from livefeat.errors import InputError, OutputError
from livefeat.exports.wording import clock, counted
from livefeat.runs.atomic import make_folder, whole_file
from livefeat.runs.layout import REPORT, best_name
from livefeat.runs.run import Run, read_summary
from livefeat.sources.inputs import list_folder

EMBEDDED_PICTURES = 1000
"""Further pictures are links to their files, which are loaded as they come into view."""
TIMELINE_WIDTH = 1000
_MARK = b'name="generator" content="livefeat"'


class Notes(NamedTuple):
    """What a command has to tell that no run's folder does. The page stores it, for when it is made again."""

    failures: Sequence[str] = ()
    passed_over: Sequence[str] = ()


def write_report(out: Path, notes: Notes) -> Path:
    """Describe every run in `out`."""
    path = out / REPORT
    make_folder(out, private=False)
    if os.path.lexists(path) and not _is_report(path):
        raise OutputError(f"{path} is not a livefeat report; move it away or choose another --out")
    _render(path, out, notes, {})
    return path


def stage_report(folder: Path, staged: Run) -> None:
    """If there is a report beside a run's folder, make the one that goes with its staged revision."""
    folder = folder.resolve()
    path = folder.parent / REPORT
    if _is_report(path):
        stored = re.search(rb'<script type="application/json">(.*?)</script>', path.read_bytes())
        notes = Notes(*json.loads(stored[1])) if stored else Notes()
        _render(staged.folder / REPORT, folder.parent, notes, {folder: staged})


def merge_command(folder: Path, first: int, second: int) -> str:
    words = ["livefeat", "people", os.path.abspath(folder), "merge", str(first), str(second)]
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def timeline(spans: list[list[float]], start: float, end: float) -> str:
    """An SVG path of bars, `TIMELINE_WIDTH` by 1. Absences too short to see are closed up, which bounds its size."""
    scale = (TIMELINE_WIDTH - 2) / max(end - start, 1e-6)
    bars: list[list[int]] = []
    for first, last in spans:
        left, right = round((first - start) * scale), round((last - start) * scale) + 2
        if bars and left <= bars[-1][1]:
            bars[-1][1] = right
        else:
            bars.append([left, right])
    return "".join(f"M{left} 0H{right}V1H{left}z" for left, right in bars)


def _sha256(script: str) -> str:
    """As a content security policy names the one script that may run."""
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


def _is_report(path: Path) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return _MARK in file.read(200)


class _Pictures:
    """The addresses of best crops: their content while the page has room, and then their place on the disk."""

    def __init__(self) -> None:
        self.count = 0

    def address(self, folder: Path, run: Run, person: int, frame: int) -> str | None:
        name = best_name(person, frame)
        if not os.path.isfile(run.folder / name):
            return None
        self.count += 1
        if self.count > EMBEDDED_PICTURES:
            return f"{quote(os.fsencode(folder.name))}/{name}"
        return f"data:image/jpeg;base64,{base64.b64encode((run.folder / name).read_bytes()).decode()}"


def _render(path: Path, out: Path, notes: Notes, staged: dict[Path, Run]) -> None:
    from jinja2 import Environment, PackageLoader

    failures = list(notes.failures)
    videos: list[tuple[Path, Run]] = []
    photos: list[tuple[Path, Run]] = []
    for folder in list_folder(out):
        try:
            summary = staged[folder].summary if folder in staged else read_summary(folder)
        except InputError as error:
            failures.append(str(error))
            continue
        if summary and summary["finished"]:
            run = staged.get(folder) or Run(folder, summary)
            (photos if summary["input"].get("kind") == "photo" else videos).append((folder, run))
        elif summary:
            failures.append(f"{folder.name}: the run did not finish")

    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(clock=clock, counted=counted, sha256=_sha256)
    page = environment.get_template("report.html.jinja").generate(
        notes=notes,
        failures=failures,
        videos=videos,
        photos=photos,
        pictures=_Pictures(),
        embedded=EMBEDDED_PICTURES,
        timeline=timeline,
        timeline_width=TIMELINE_WIDTH,
        merge_command=merge_command,
    )
    with whole_file(path) as partial, open(partial, "w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(page)
