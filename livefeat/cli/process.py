"""Track the faces in videos, photos and folders of them. Each input gets DIR/<its stem>/ with track.jsonl,
summary.json and aligned crops. Running a command again skips what is finished and redoes what is not."""

import argparse
import os
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from livefeat.app.batch.job import Job, Outcome
from livefeat.app.batch.plan import assign_folders, gather
from livefeat.app.batch.process import Batch
from livefeat.app.tracking import check_model
from livefeat.cli.options import add_crop_options, add_keep_options, add_tracking_options, number, settings_from
from livefeat.display.console import Dashboard, Status, say, show_table
from livefeat.errors import InputError, LivefeatError
from livefeat.exports.report import counted, write_report

EXPORTS = {
    "csv": "track.csv: a row for each face in each frame",
    "mot": "mot.txt: MOTChallenge text",
    "annotated": "annotated.mp4: the video with the faces drawn on, and its sound",
    "aligned": "aligned/<id>.mp4: a steady aligned video of each face",
    "report": "DIR/report.html: best crops, a timeline and what failed",
}
FULL_TABLE_UP_TO = 30
"""With more inputs than this, the closing table lists only those that failed or have a warning."""
RUNNING_ROWS = 8


def _seconds(text: str) -> float:
    if not re.fullmatch(r"(\d+:){0,2}(\d+\.?\d*|\.\d+)", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 90, 1:30 or 0:01:30.5")
    return round(sum(float(part) * 60.0**place for place, part in enumerate(reversed(text.split(":")))), 6)


def _path(text: str) -> str:
    if not text:
        raise argparse.ArgumentTypeError("the name is empty")
    return text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s INPUT... --out DIR [options]"
    parser.add_argument("inputs", nargs="+", type=_path, metavar="INPUT", help="a video, a photo or a folder of them")
    parser.add_argument("--out", required=True, type=_path, metavar="DIR", help="where the results go")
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
    add_tracking_options(parser)
    add_crop_options(parser)
    add_keep_options(parser)
    exports = parser.add_argument_group("exports (they can be added to a finished result)")
    for name, what in EXPORTS.items():
        exports.add_argument(f"--{name}", action="store_true", help=what)
    where = parser.add_argument_group("many inputs").add_mutually_exclusive_group()
    where.add_argument("--workers", type=number(int, 1, 256), metavar="N", help="local processes (default: one a core)")
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers instead")


def run(args: argparse.Namespace) -> int:
    if args.end is not None and args.end <= args.start:
        raise LivefeatError("--end must come after --start")
    for name in args.inputs:
        if re.match(r"[A-Za-z][\w+]+://", name):
            raise InputError(f"{name}: process reads local files; for a stream use livefeat live")
    settings, out = settings_from(args), Path(args.out)
    check_model(settings)
    inputs, strays = gather(map(Path, args.inputs), sequences=bool(settings.sequence_fps))
    exports = frozenset(name for name in EXPORTS if getattr(args, name))
    for_files = replace(settings, sequence_fps=None)
    jobs = [
        Job(path, folder, settings if os.path.isdir(path) else for_files, exports, args.overwrite)
        for path, folder in zip(inputs, assign_folders(inputs, out), strict=True)
    ]
    batch = Batch(jobs)
    title = inputs[0].name if len(jobs) == 1 else counted(len(jobs), "input")
    try:
        with Dashboard(title, lambda: _status(batch), quiet=args.quiet):
            batch.run(workers=args.workers, scheduler=args.scheduler)
            if len(jobs) == 1 and batch.outcomes[0].error:
                raise LivefeatError(batch.outcomes[0].error)
    except LivefeatError:
        if args.report and batch.outcomes:
            with suppress(LivefeatError):  # The first cause is the one to tell.
                write_report(out, _failures(batch))
        raise
    _close(batch, strays, quiet=args.quiet)
    if args.report:
        report = write_report(out, _failures(batch))
        if not args.quiet:
            say(f"Report: {report}")
    if failures := _failures(batch):
        raise LivefeatError(f"{len(failures)} of {len(jobs)} inputs failed")
    return 0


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
        stats = batch.last.stats
        status.stages = {"read": stats.capture_ms / 1e3, "track": stats.detect_ms / 1e3, "write": stats.write_ms / 1e3}
        status.faces = batch.last.faces
    if len(batch.jobs) == 1 and running and running[0][1].exporting:
        status.note, status.faces = "writing exports", ()
    return status


def _close(batch: Batch, strays: list[Path], *, quiet: bool) -> None:
    """Say what became of each input."""
    ended = [(batch.jobs[index], outcome) for index, outcome in sorted(batch.outcomes.items())]
    good = [outcome for _, outcome in ended if not outcome.error]
    if len(ended) == 1:
        job, outcome = ended[0]
        for warning in outcome.warnings:
            say(f"warning: {job.path}: {warning}", "yellow", error=True)
        if not quiet:
            counts = counted(outcome.frames, "frame"), counted(outcome.people, "person", "people")
            lead = "Skipped, already finished" if outcome.status == "skipped" else "Done"
            say(f"{lead}: {', '.join(counts)}, {counted(outcome.crops, 'crop')} in {job.folder}")
    else:
        everything = len(ended) <= FULL_TABLE_UP_TO and not quiet
        if rows := [_row(job, outcome) for job, outcome in ended if everything or outcome.error or outcome.warnings]:
            show_table(("input", "result", "frames", "people", "crops", "folder or cause"), rows)
        if not quiet:
            tally = Counter(outcome.status for _, outcome in ended)
            say(", ".join(f"{tally[status]:,} {status}" for status in ("done", "skipped", "failed")))
    if strays and not quiet:
        names = ", ".join(path.name for path in strays[:3]) + ", ..." * (len(strays) > 3)
        say(f"Passed over {counted(len(strays), 'file')} not named as a video or photo: {names}")
    if good and not quiet:
        sizes = sorted({outcome.smallest_face for outcome in good})
        smallest = f"{sizes[0]:g}" + f" to {sizes[-1]:g}" * (len(sizes) > 1)
        say(f"Smallest face searched for: {smallest} px between the eyes. Lower it with --min-face.", "dim")


def _row(job: Job, outcome: Outcome) -> tuple[object, ...]:
    if outcome.error:
        return job.path, "failed", "", "", "", outcome.error.removeprefix(f"{job.path}: ")
    note = "; ".join((str(job.folder), *outcome.warnings))
    return job.path, outcome.status, outcome.frames, outcome.people, outcome.crops, note
