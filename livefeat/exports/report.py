"""One self-contained HTML page about the runs in an output folder."""

import base64
import os
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

from livefeat.errors import InputError, OutputError
from livefeat.runs.atomic import make_folder, whole_file
from livefeat.runs.records import read_summary
from livefeat.sources.inputs import list_folder

REPORT = "report.html"

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="generator" content="livefeat">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>livefeat report</title>
<style>
:root { color-scheme: light dark; }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
h2 { font-size: 1.15rem; margin: 0; }
h2, li, .warning { overflow-wrap: anywhere; }
p { margin: .25rem 0; }
section { border-top: 1px solid #8885; margin-top: 1.25rem; padding-top: 1rem; }
.failed h2, .warning { color: light-dark(#b3261e, #ff8a80); }
.quiet, figcaption { color: light-dark(#555, #aaa); }
.row { display: grid; grid-template-columns: 6rem 1fr; gap: .75rem; margin: .5rem 0; align-items: center; }
.timeline { position: relative; height: 14px; background: #8883; }
.timeline i { position: absolute; height: 100%; min-width: 2px; background: #2a7de1; }
.axis { display: flex; justify-content: space-between; font-size: .8rem; }
.crops { display: flex; flex-wrap: wrap; gap: 6px; }
figure { margin: 0; }
figure img { display: block; width: 112px; height: 112px; }
figcaption { font-size: .8rem; text-align: center; }
</style>
<h1>livefeat report</h1>
"""


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{hours}:{tenths / 10:04.1f}"


def write_report(out: Path, failures: list[str]) -> Path:
    """Describe every run in `out`. `failures` says, a line each, which inputs failed and why."""
    path = out / REPORT
    make_folder(out)
    if os.path.lexists(path) and b'name="generator" content="livefeat"' not in path.read_bytes()[:200]:
        raise OutputError(f"{path} is not a livefeat report; move it away or choose another --out")
    failures, runs = list(failures), []
    for folder in list_folder(out):
        try:
            summary = read_summary(folder)
        except InputError as error:
            failures.append(str(error))
            continue
        if summary and summary["finished"]:
            runs.append((folder, summary))
        elif summary:
            failures.append(f"{folder.name}: the run did not finish")
    with whole_file(path) as partial, open(partial, "w", encoding="utf-8", errors="backslashreplace") as page:
        page.write(f"{_HEAD}<p>{counted(len(runs), 'input')} finished.</p>\n")
        if failures:
            items = "".join(f"<li>{escape(line)}</li>" for line in failures)
            page.write(f'<section class="failed"><h2>What failed</h2><ul>{items}</ul></section>\n')
        for folder, summary in runs:
            page.writelines(_section(folder, summary))
    return path


def _section(folder: Path, summary: dict[str, Any]) -> Iterator[str]:
    people = summary["people"]
    facts = [counted(len(people), "person", "people"), counted(summary["frames"], "frame")]
    if summary["frames"]:
        facts += f"{summary['width']}x{summary['height']}", f"faces from {summary['smallest_face']['pixels']:g} px"
    yield f"<section><h2>{escape(summary['input'].get('name', folder.name))}</h2>"
    yield f'<p class="quiet">{", ".join(facts)}. Results in {escape(folder.name)}/</p>'
    yield from (f'<p class="warning">{escape(warning)}</p>' for warning in summary.get("warnings", ()))
    is_video = summary["frames"] > 1
    if people and is_video:
        start, end = summary["span"]
        for person in people:
            yield _row(f"Person {person['id']:d}", "timeline", _bars(person["spans"], start, end))
        yield _row("", "axis quiet", "".join(f"<span>{_clock(t)}</span>" for t in (start, (start + end) / 2, end)))
    for person in people:
        pictures = ""
        for crop in person.get("best", ()):
            file = folder / "best" / f"{person['id']:04d}" / f"{crop['frame']:06d}.jpg"
            if file.is_file():
                data = base64.b64encode(file.read_bytes()).decode()
                caption = f"<figcaption>{_clock(crop['time'])}</figcaption>" * is_video
                pictures += f'<figure><img alt="Person {person["id"]}" src="data:image/jpeg;base64,{data}">'
                pictures += f"{caption}</figure>"
        why_none = "No clear view of the face." if "best" in person else "Processed without a report: no pictures."
        yield _row(f"Person {person['id']:d}", "crops", pictures or f'<span class="quiet">{why_none}</span>')
    yield "</section>\n"


def _row(label: str, kind: str, content: str) -> str:
    return f'<div class="row"><b>{label}</b><div class="{kind}">{content}</div></div>'


def _bars(spans: list[list[float]], start: float, end: float) -> str:
    """Absences too short to see at the page's width are closed up, which bounds the page's size."""
    length = max(end - start, 1e-6)
    merged: list[list[float]] = []
    for first, last in spans:
        if merged and first - merged[-1][1] < length / 1000:
            merged[-1][1] = last
        else:
            merged.append([first, last])
    return "".join(
        f'<i style="left:{(first - start) / length:.2%};width:{(last - first) / length:.2%}" '
        f'title="{_clock(first)} to {_clock(last)}"></i>'
        for first, last in merged
    )
