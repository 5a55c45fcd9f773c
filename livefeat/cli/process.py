"""Track the faces in videos, photos and folders of them. Each input gets DIR/<its stem>/ with track.jsonl,
summary.json and aligned crops. Running a command again skips what is finished and redoes what is not."""

import argparse
import os
import re
import sys
from collections import Counter
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from livefeat.app.batch.job import PICTURE_EXPORTS, Job, Outcome
from livefeat.app.batch.plan import assign_folders, gather
from livefeat.app.batch.process import Batch
from livefeat.app.tracking import FrameTracker
from livefeat.cli import options
from livefeat.cli.options import number
from livefeat.display.console import Dashboard, Status, say, show_table
from livefeat.errors import InputError, LivefeatError, UsageError
from livefeat.exports.wording import counted
from livefeat.sources.inputs import expand_patterns
from livefeat.sources.opening import STDIN, is_stream
from livefeat.tracking.tracker import SMALLEST_MIN_FACE

EXPORTS = {
    "csv": "track.csv: a row for each face in each frame",
    "mot": "mot.txt: MOTChallenge text",
    "annotated": "annotated.mp4: the video with the faces drawn on, and its sound",
    "aligned": "aligned/<id>.mp4: a steady aligned video of each person",
    "report": "DIR/report.html: each person's timeline and best crops, and what failed",
}
FULL_TABLE_UP_TO = 30
"""With more inputs than this, the closing table lists only those that failed or have a warning."""
RUNNING_ROWS = 8
NEAR_THE_LIMIT = 1.3


def _seconds(text: str) -> float:
    if not re.fullmatch(r"(\d+:){0,2}(\d+\.?\d*|\.\d+)", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 90, 1:30 or 0:01:30.5")
    return round(sum(float(part) * 60.0**place for place, part in enumerate(reversed(text.split(":")))), 6)


def _path(text: str) -> str:
    if not text:
        raise argparse.ArgumentTypeError("the name is empty")
    return text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s INPUT... (--out DIR | --json) [options]"
    parser.add_argument(
        "inputs",
        nargs="+",
        type=_path,
        metavar="INPUT",
        help="a video, a photo, a folder of them, or - for a piped video",
    )
    parser.add_argument("--out", type=options.out_folder, metavar="DIR", help="where the results go")
    parser.add_argument("--overwrite", action="store_true", help="redo finished inputs, and replace their results")
    parser.add_argument("--quiet", action="store_true", help="print only failures and warnings")
    frames = parser.add_argument_group("frames")
    frames.add_argument("--start", type=_seconds, default=0.0, metavar="TIME", help="in seconds, or as 1:30")
    frames.add_argument("--end", type=_seconds, metavar="TIME", help="stop before this time")
    frames.add_argument("--every", type=number(int, 1, 10**6), default=1, metavar="N", help="track every Nth frame")
    frames.add_argument(
        "--sequence",
        dest="sequence_fps",
        type=number(float, 0.001, 10_000),
        metavar="FPS",
        help="read each folder's numbered photos as one video of this rate",
    )
    options.add_tracking_options(parser)
    options.add_record_options(parser)
    options.add_crop_options(parser, keep=True)
    exports = parser.add_argument_group("exports (they can be added to a finished result)")
    for name, what in EXPORTS.items():
        exports.add_argument(f"--{name}", action="store_true", help=what)
    where = parser.add_argument_group("many inputs").add_mutually_exclusive_group()
    where.add_argument("--workers", type=number(int, 1, 256), metavar="N", help="local processes (default: one a core)")
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers instead")


def run(args: argparse.Namespace) -> int:
    exports = frozenset(name for name in EXPORTS if getattr(args, name))
    _check(args, exports)
    jobs, passed_over = _plan(args, exports)
    batch = Batch(jobs)
    title = jobs[0].path.name if len(jobs) == 1 else counted(len(jobs), "input")
    # A panel would draw over records that go to the same terminal.
    quiet = args.quiet or (args.json and sys.stdout.isatty())
    try:
        with Dashboard(title, lambda: _status(batch), quiet=quiet):
            batch.run(workers=args.workers, scheduler=args.scheduler)
            if len(jobs) == 1 and batch.outcomes[0].error:
                raise LivefeatError(batch.outcomes[0].error)
    except BrokenPipeError:
        if args.out:
            raise
        return 0  # The reader has all that it wants.
    except LivefeatError:
        if args.report and batch.outcomes:
            with suppress(LivefeatError):  # The first cause is the one to tell.
                _write_report(args.out, batch, passed_over)
        raise
    with redirect_stdout(sys.stderr if args.json else sys.stdout):
        _close(batch, passed_over, quiet=args.quiet)
        if args.report:
            report = _write_report(args.out, batch, passed_over)
            if not args.quiet:
                say(f"Report: {report}")
    if failures := _failures(batch):
        raise LivefeatError(f"{len(failures)} of {len(jobs)} inputs failed")
    return 0


def _check(args: argparse.Namespace, exports: frozenset[str]) -> None:
    if not args.out and not args.json:
        raise UsageError("give --out DIR to save the results, or --json to print them")
    if not args.out and exports:
        raise UsageError(f"--{min(exports)} needs --out DIR")
    if args.json and (args.scheduler or args.workers):
        raise UsageError("--json takes the inputs in order, in this process; leave out --workers and --scheduler")
    if STDIN in args.inputs and (len(args.inputs) > 1 or args.scheduler):
        raise UsageError("standard input must be the only input, and cannot go to a cluster")
    if STDIN in args.inputs and (second_pass := exports & PICTURE_EXPORTS):
        raise UsageError(f"--{min(second_pass)} reads the video twice, so it needs a file and not standard input")
    if args.end is not None and args.end <= args.start:
        raise LivefeatError("--end must come after --start")
    if any(map(is_stream, args.inputs)):
        raise InputError("process reads local files; for a stream use livefeat live")


def _plan(args: argparse.Namespace, exports: frozenset[str]) -> tuple[list[Job], list[Path]]:
    """A job for each input, and the files in the named folders that are not inputs."""
    settings = options.settings_from(args)
    FrameTracker(settings)  # A bad model is told once, and not for every input.
    for_files = replace(settings, sequence_fps=None)
    job = partial(Job, exports=exports, overwrite=args.overwrite, prints="records" if args.json else None)
    if args.inputs == [STDIN]:
        return [job(path=Path("stdin"), folder=args.out and args.out / "stdin", settings=for_files, piped=True)], []
    named = [Path(name) for name in args.inputs]
    inputs, passed_over = gather(expand_patterns(named), sequences=bool(settings.sequence_fps))
    if args.json and (len(named) > 1 or inputs != named):
        job = partial(job, prints="records with input")
    folders = assign_folders(inputs, args.out) if args.out else [None] * len(inputs)
    return [
        job(path=path, folder=folder, settings=settings if os.path.isdir(path) else for_files)
        for path, folder in zip(inputs, folders, strict=True)
    ], passed_over


def _write_report(out: Path, batch: Batch, passed_over: list[Path]) -> Path:
    from livefeat.exports.report import Notes, write_report

    return write_report(out, Notes(_failures(batch), [str(path) for path in passed_over]))


def _failures(batch: Batch) -> list[str]:
    return [outcome.error for _, outcome in sorted(batch.outcomes.items()) if outcome.error]


def _status(batch: Batch) -> Status:
    status = Status(frames=batch.frames, crops=batch.crops, progress=batch.share)
    running = sorted(batch.running.copy().items())
    if len(batch.jobs) > 1:
        failed = sum(outcome.status == "failed" for outcome in list(batch.outcomes.values()))
        rows = [f"{len(batch.outcomes):,} of {len(batch.jobs):,} inputs" + f", {failed:,} failed" * bool(failed)]
        for index, now in running[:RUNNING_ROWS]:
            share = "" if now.share is None else f" {now.share:.0%}"
            rows.append(f"{batch.jobs[index].path.name}{' exports' * now.exporting}{share}")
        status.rows = rows
    elif batch.last:
        status.stages, status.faces = batch.last.stages, batch.last.faces
    if len(batch.jobs) == 1 and running and running[0][1].exporting:
        status.note, status.faces = "writing exports", ()
    return status


def _close(batch: Batch, passed_over: list[Path], *, quiet: bool) -> None:
    """Say what became of each input."""
    ended = [(batch.jobs[index], outcome) for index, outcome in sorted(batch.outcomes.items())]
    if len(ended) == 1:
        job, outcome = ended[0]
        for warning in outcome.warnings:
            say(f"warning: {job.path}: {warning}", "yellow", error=True)
        if job.folder and not quiet:
            counts = counted(outcome.frames, "frame"), counted(outcome.people, "person", "people")
            lead = "Skipped, already finished" if outcome.status == "skipped" else "Done"
            say(f"{lead}: {', '.join(counts)}, {counted(outcome.crops, 'crop')} in {job.folder}")
    else:
        everything = len(ended) <= FULL_TABLE_UP_TO and not quiet and ended[0][0].folder
        if rows := [_row(job, outcome) for job, outcome in ended if everything or outcome.error or outcome.warnings]:
            show_table(("input", "result", "frames", "people", "crops", "folder or cause"), rows)
        if not quiet:
            tally = Counter(outcome.status for _, outcome in ended)
            say(", ".join(f"{tally[status]:,} {status}" for status in ("done", "skipped", "failed")))
    if passed_over:
        names = ", ".join(path.name for path in passed_over[:3]) + (", ..." if len(passed_over) > 3 else "")
        say(f"Passed over {counted(len(passed_over), 'file')}, not video or photo: {names}", "yellow", error=True)
    limits = sorted({outcome.smallest_face["pixels"] for _, outcome in ended if _may_hide_faces(outcome)})
    if limits and not quiet:
        smallest = f"{limits[0]:g}" + (f" to {limits[-1]:g}" if len(limits) > 1 else "")
        say(f"Smallest face searched for: {smallest} px between the eyes. Lower it with --min-face.", "dim")


def _may_hide_faces(outcome: Outcome) -> bool:
    """Whether a lower --min-face may help: it can go lower, and no face was found, or one was close to it."""
    limit = outcome.smallest_face.get("pixels", 0)
    return bool(limit > SMALLEST_MIN_FACE and outcome.smallest_face.get("found", 0) < NEAR_THE_LIMIT * limit)


def _row(job: Job, outcome: Outcome) -> tuple[object, ...]:
    if outcome.error:
        return job.path, "failed", "", "", "", outcome.error.removeprefix(f"{job.path}: ")
    if not job.folder:
        return job.path, outcome.status, outcome.frames, "", "", "; ".join(outcome.warnings)
    note = "; ".join((str(job.folder), *outcome.warnings))
    return job.path, outcome.status, outcome.frames, outcome.people, outcome.crops, note
