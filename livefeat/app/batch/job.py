"""The job for one input: the same in this process, in a local worker and on a cluster."""

import os
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from livefeat.app.loop import Result, Stats, run_loop
from livefeat.app.tracking import tracker_for
from livefeat.errors import InputError, LivefeatError, OutputError
from livefeat.runs.folder import PARTIAL_FILE, claim, clear, write_summary
from livefeat.runs.records import TRACK, Run, read_summary
from livefeat.runs.settings import Settings
from livefeat.runs.writer import RunWriter
from livefeat.sources.inputs import fingerprint, fingerprint_of
from livefeat.sources.opening import open_file
from livefeat.sources.photo import PhotoFile
from livefeat.sources.source import Source
from livefeat.vision.face import Face

REPORT_SECONDS = 0.1
_FOR_VIDEO_ONLY = ("smooth", "start", "end", "every", "sequence_fps")


@dataclass(frozen=True)
class Job:
    path: Path
    folder: Path
    settings: Settings
    exports: frozenset[str] = frozenset()
    overwrite: bool = False
    threads: int = 0
    """How many cores it may use; 0 is all."""


@dataclass
class Progress:
    stats: Stats
    share: float | None = None
    """Of the present pass over the input; None where its length is unknown."""
    crops: int = 0
    faces: list[Face] = field(default_factory=list)
    exporting: bool = False


@dataclass
class Outcome:
    status: Literal["done", "skipped", "failed"]
    error: str = ""
    """One line that names the input or its folder, and the cause."""
    frames: int = 0
    people: int = 0
    crops: int = 0
    smallest_face: float = 0.0
    warnings: list[str] = field(default_factory=list)


class Stopped(BaseException):
    """Raised by a job's progress callback to end it, unfinished."""


def run_job(job: Job, report: Callable[[Progress], None] = lambda progress: None) -> Outcome:
    """Process one input, unless its folder already holds the result. No fault of the input escapes as an exception."""
    try:
        return _run(job, report)
    except LivefeatError as error:
        return Outcome("failed", str(error))
    except OSError as error:
        return Outcome("failed", f"{error.filename or job.path}: {error.strerror or error}")
    except Exception as error:
        return Outcome("failed", f"{job.path}: unexpected {type(error).__name__}: {' '.join(str(error).split())}")


def _run(job: Job, report: Callable[[Progress], None]) -> Outcome:
    settings = job.settings
    opened = partial(open_file, job.path, sequence_fps=settings.sequence_fps, threads=job.threads)
    # An input that cannot be read must neither make a folder nor clear one.
    media = None if os.path.isfile(job.path) and read_summary(job.folder) else opened()
    source = {
        "name": job.path.resolve().name if job.path.is_dir() else job.path.name,
        "path": os.path.realpath(job.path),
        "fingerprint": fingerprint_of(job.path),
    }
    model = settings.model and fingerprint(Path(settings.model))
    with claim(job.folder) as earlier:
        if earlier and all(earlier["input"].get(key) != source[key] for key in ("path", "fingerprint")):
            raise OutputError(f"{job.folder} was taken by a run on another input; run the command again")
        if earlier and earlier["finished"] and not job.overwrite:
            _check_unchanged(job, earlier, source, model)
            made = {kind for kind, names in earlier["exports"].items() if all((job.folder / n).exists() for n in names)}
            if missing := job.exports - made:
                clear(job.folder, PARTIAL_FILE)
                _export(Run(job.folder, earlier), media or opened(), settings, missing, report)
                write_summary(job.folder, earlier)
            return _outcome("done" if missing else "skipped", earlier)

        media = media or opened()
        still = isinstance(media, PhotoFile)
        detect = tracker_for(settings, still=still)
        with RunWriter(job.folder, source | {"kind": "photo" if still else "video"}, settings) as writer:
            stop = threading.Event()
            frames = media.frames(stop, start=settings.start, end=settings.end, every=settings.every)
            render = _reporter(media, settings, report, lambda: writer.crops)
            run_loop(
                frames, detect, write=writer.write, render=render, stop=stop, tick=REPORT_SECONDS, cores=job.threads
            )
            if not writer.frames:
                raise InputError(f"{job.path}: it has no frame in the time range")
            run = writer.close()
            run.summary.update(model_fingerprint=model, warnings=media.warnings, exports={})
            if job.exports:
                _export(run, media, settings, job.exports, report)
            writer.finish()
        return _outcome("done", writer.summary)


def _check_unchanged(job: Job, earlier: dict[str, Any], source: dict[str, Any], model: str | None) -> None:
    changes = []
    if earlier["input"]["fingerprint"] != source["fingerprint"]:
        changes.append(f"{job.path} has changed")
    if earlier["model_fingerprint"] != model:
        changes.append("the model has changed")
    if not Run(job.folder, earlier).has_all_lines():
        changes.append(f"its {TRACK} has lost lines")
    before = asdict(Settings()) | earlier["settings"]
    ignored = ("model", *(_FOR_VIDEO_ONLY if earlier["input"]["kind"] == "photo" else ()))
    for name, value in asdict(job.settings).items():
        if name not in ignored and before[name] != value:
            was, now = ("the default" if each is None else each for each in (before[name], value))
            changes.append(f"{name.replace('_', ' ')} was {was} and is now {now}")
    if changes:
        raise OutputError(
            f"{job.folder} holds a finished result, but {', '.join(changes)}; "
            "add --overwrite to replace it, or choose another --out"
        )


def _export(
    run: Run, media: Source, settings: Settings, wanted: frozenset[str], report: Callable[[Progress], None]
) -> None:
    from livefeat.app.batch.exports import export

    render = _reporter(media, settings, lambda now: report(replace(now, exporting=True)), lambda: run.summary["crops"])
    export(run, media, settings, wanted, render)


def _reporter(
    media: Source, settings: Settings, report: Callable[[Progress], None], crops: Callable[[], int]
) -> Callable[[Result | None, Stats], None]:
    end = min(filter(None, (settings.end, media.duration)), default=0.0)
    faces: list[Face] = []

    def render(result: Result | None, stats: Stats) -> None:
        nonlocal faces
        if result:
            faces = [replace(face, evidence=None) for face in result.faces]
        share = min(max((stats.time - settings.start) / (end - settings.start), 0), 1) if end > settings.start else None
        report(Progress(stats, share, crops(), faces))

    return render


def _outcome(status: Literal["done", "skipped"], summary: dict[str, Any]) -> Outcome:
    counts = summary["frames"], len(summary["people"]), summary["crops"]
    return Outcome(status, "", *counts, summary["smallest_face"]["pixels"], summary["warnings"])
