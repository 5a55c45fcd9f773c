"""The job for one input: the same in this process, in a local worker and on a cluster."""

import os
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import monotonic
from typing import Any, Literal

from livefeat.app.batch.staleness import differences, model_fingerprint
from livefeat.app.loop import TrackingLoop, usable_cores
from livefeat.app.printer import RecordPrinter
from livefeat.app.threads import Timer
from livefeat.app.tracking import FrameTracker
from livefeat.errors import InputError, LivefeatError, OutputError
from livefeat.runs.folder import claim, is_free
from livefeat.runs.layout import remove_partial_files
from livefeat.runs.run import Run
from livefeat.runs.settings import Settings
from livefeat.runs.writer import RunWriter, new_run
from livefeat.sources.inputs import fingerprint_of
from livefeat.sources.opening import STDIN, open_file
from livefeat.sources.source import Source
from livefeat.vision.face import Face

REPORT_SECONDS = 0.1
PICTURE_EXPORTS = frozenset(("annotated", "aligned", "report"))
"""Those that read the input a second time."""


@dataclass(frozen=True, kw_only=True)
class Job:
    path: Path
    folder: Path | None
    """None saves nothing."""
    settings: Settings
    exports: frozenset[str] = frozenset()
    overwrite: bool = False
    piped: bool = False
    """Whether the input is standard input, and `path` only its name."""
    prints: Literal["records", "records with input"] | None = None
    cores: int = 0
    """How many it may use; 0 is all."""
    lock_wait: float = 0.0


@dataclass
class Progress:
    frames: int = 0
    crops: int = 0
    share: float | None = None
    """Of the present pass over the input; None where its length is unknown."""
    stages: dict[str, float] = field(default_factory=dict)
    """Mean seconds a frame."""
    faces: Sequence[Face] = ()
    exporting: bool = False


@dataclass
class Outcome:
    status: Literal["done", "skipped", "failed"]
    error: str = ""
    """One line that names the input or its folder, and the cause."""
    frames: int = 0
    people: int = 0
    crops: int = 0
    smallest_face: dict[str, Any] = field(default_factory=dict)
    """As in the summary."""
    warnings: list[str] = field(default_factory=list)


Report = Callable[[Progress], None]
News = tuple[int, Progress | Outcome]
"""A job's place in its list, and how it is going or how it ended."""


def run_job(job: Job, report: Report) -> Outcome:
    """Process one input, unless its folder already holds the result. No fault of the input escapes as an exception."""
    try:
        return _Execution(job, report).run()
    except BrokenPipeError:
        raise
    except LivefeatError as error:
        return Outcome("failed", str(error))
    except OSError as error:
        return Outcome("failed", f"{error.filename or job.path}: {error.strerror or error}")
    except Exception as error:
        return Outcome("failed", f"{job.path}: unexpected {type(error).__name__}: {' '.join(str(error).split())}")


def run_job_elsewhere(job: Job, report: Report) -> Outcome:
    """For another process: its progress leaves the faces out."""
    return run_job(job, lambda progress: report(replace(progress, faces=())))


def open_input(path: Path | str, settings: Settings, cores: int = 0) -> Source:
    return open_file(path, sequence_fps=settings.sequence_fps, video_track=settings.video_track, threads=cores)


class _Execution:
    def __init__(self, job: Job, report: Report) -> None:
        self._job, self._settings, self._report = job, job.settings, report
        self._opened: Source | None = None
        self._next_report = 0.0
        input_name = str(job.path) if job.prints == "records with input" else None
        self._printer = RecordPrinter(landmarks=job.settings.landmarks, input_name=input_name)

    def run(self) -> Outcome:
        job = self._job
        if job.folder is None:
            tracker = FrameTracker(self._settings, still=self._source().still)
            frames = self._track(tracker, self._printer)
            return Outcome("done", frames=frames, warnings=self._source().warnings + tracker.warnings)
        if is_free(job.folder) or not os.path.isfile(job.path):
            self._source()  # An input that cannot be read makes no folder. One that is skipped need not be opened.
        described = self._describe_input()
        with claim(job.folder, overwrite=job.overwrite, wait=job.lock_wait) as earlier:
            owner = earlier.summary["input"] if earlier else described
            if all(owner.get(key) != described.get(key) for key in ("path", "fingerprint")):
                raise OutputError(f"{job.folder} was taken by a run on another input; run the command again")
            if earlier and earlier.finished and not job.overwrite:
                return self._complete(earlier, described)
            return self._process(job.folder, earlier, described)

    def _process(self, folder: Path, earlier: Run | None, described: dict[str, Any]) -> Outcome:
        source = self._source()
        tracker = FrameTracker(self._settings, still=source.still)
        described = described | {"kind": "photo" if source.still else "video"}
        echo = self._printer.print if self._job.prints else None
        with new_run(folder, earlier, described, self._settings, echo) as writer:
            self._track(tracker, writer)
            run = writer.close(tracker.regroup())
            run.summary["model_fingerprint"] = model_fingerprint(self._settings)
            run.summary.update(warnings=source.warnings + tracker.warnings, exports={})
            self._export(run, self._job.exports)
            writer.finish()
        return _outcome("done", run)

    def _track(self, tracker: FrameTracker, sink: RunWriter | RecordPrinter) -> int:
        """Give the sink every frame with its faces, and return how many there were."""
        source, settings, writing = self._source(), self._settings, Timer()
        overlap = not source.still and (self._job.cores or usable_cores()) > 1

        def report(faces: list[Face]) -> None:
            stages = {"read": loop.reading.recent, "track": loop.tracking.recent, "write": writing.recent}
            crops = sink.crops if isinstance(sink, RunWriter) else 0
            self._report(Progress(loop.frames, crops, self._share(loop.time), stages, faces))

        with TrackingLoop(
            source, tracker, start=settings.start, end=settings.end, every=settings.every, overlap=overlap
        ) as loop:
            for frame, faces in loop:
                with writing:
                    sink.write(frame, faces)
                if self._report_is_due():
                    report(faces)
        if not loop.frames:
            raise InputError(f"{self._job.path}: it has no frame in the time range")
        report(faces)
        return loop.frames

    def _complete(self, run: Run, described: dict[str, Any]) -> Outcome:
        """Check a finished run, and add the exports that it lacks."""
        job = self._job
        if job.piped:
            raise OutputError(f"{run.folder} already holds a finished run; add --overwrite to replace it")
        if changes := differences(run, self._settings, described["fingerprint"]):
            raise OutputError(
                f"{run.folder} holds a finished result, but {', '.join(changes)}; "
                "add --overwrite to replace it, or choose another --out"
            )
        if missing := job.exports - run.whole_exports():
            remove_partial_files(run.folder)
            self._export(run, missing)
            run.save_summary()
        if job.prints:
            for line in run.lines():
                self._printer.print(line)
        return _outcome("done" if missing else "skipped", run)

    def _export(self, run: Run, wanted: Collection[str]) -> None:
        if not wanted:
            return
        from livefeat.app.batch.exports import export_pictures, export_tables

        export_tables(run, wanted)
        if not PICTURE_EXPORTS.isdisjoint(wanted):
            with closing(export_pictures(run, self._source(), wanted)) as times:
                for time in times:
                    if self._report_is_due():
                        self._report(Progress(crops=run.summary["crops"], share=self._share(time), exporting=True))

    def _source(self) -> Source:
        job = self._job
        self._opened = self._opened or open_input(STDIN if job.piped else job.path, self._settings, job.cores)
        return self._opened

    def _describe_input(self) -> dict[str, Any]:
        path = self._job.path
        if self._job.piped:
            return {"name": path.name}
        name = path.resolve().name if path.is_dir() else path.name
        return {"name": name, "path": os.path.realpath(path), "fingerprint": fingerprint_of(path)}

    def _report_is_due(self) -> bool:
        if monotonic() < self._next_report:
            return False
        self._next_report = monotonic() + REPORT_SECONDS
        return True

    def _share(self, time: float) -> float | None:
        start, end = self._settings.start, min(filter(None, (self._settings.end, self._source().duration)), default=0.0)
        return min(max((time - start) / (end - start), 0), 1) if end > start else None


def _outcome(status: Literal["done", "skipped"], run: Run) -> Outcome:
    summary = run.summary
    return Outcome(
        status,
        frames=summary["frames"],
        people=len(summary["people"]),
        crops=summary["crops"],
        smallest_face=summary["smallest_face"],
        warnings=summary["warnings"],
    )
