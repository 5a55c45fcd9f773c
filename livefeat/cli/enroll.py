"""Collect a few sharp, well-lit and varied crops of one person, and write them to DIR/NAME."""

import argparse
import os
from dataclasses import fields

from livefeat.app.enroll.draft import DEFAULT_COUNT, MOST_CROPS, Options
from livefeat.app.enroll.enroll import enroll
from livefeat.app.enroll.report import EnrollmentError
from livefeat.app.enroll.store import SHEET
from livefeat.cli import options, watching
from livefeat.display.console import say
from livefeat.exports.wording import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the person's name, which becomes the folder's")
    parser.add_argument(
        "--out", type=options.out_folder, required=True, metavar="DIR", help="the folder that holds enrollments"
    )
    parser.add_argument(
        "--source",
        help="a camera's number or device, a stream, a video (- for standard input), a folder of photos or a photo "
        "(default: the first camera)",
    )
    parser.add_argument(
        "--count",
        "-n",
        type=options.number(int, 1, MOST_CROPS),
        metavar="N",
        help=f"the most crops in the enrollment (default: {DEFAULT_COUNT}; when adding to one that has that many, "
        f"{DEFAULT_COUNT} more)",
    )
    existing = parser.add_mutually_exclusive_group()
    existing.add_argument("--add", action="store_true", help="add to NAME's enrollment")
    existing.add_argument("--replace", action="store_true", help="replace NAME's enrollment")
    parser.add_argument(
        "--same-person", action="store_true", help="you vouch that every picture shows NAME: take strangers too"
    )
    parser.add_argument(
        "--face",
        type=options.number(int, 1, 10**9),
        metavar="ID",
        help="in a video of several people, the one to enroll; a run without it lists them",
    )
    parser.add_argument(
        "--video-track", type=options.number(int, 1, 1000), metavar="N", help="in a file with several, the one to read"
    )
    parser.add_argument(
        "--timeout",
        type=options.number(float, 1, 3600),
        default=60.0,
        metavar="SECONDS",
        help="how long to keep trying at a camera or stream (default: 60)",
    )
    parser.add_argument("--model", type=os.path.abspath, metavar="FILE", help="a model made by `livefeat train`")
    watching.add_camera_options(parser)
    watching.add_window_options(parser, playing=False)
    options.add_crop_options(parser)


def run(args: argparse.Namespace) -> int:
    watching.check_camera_options(args)
    try:
        enrollment = enroll(
            args.name,
            args.source,
            args.out,
            face=args.face,
            video_track=args.video_track,
            timeout=args.timeout,
            resolution=args.resolution,
            fps=args.fps,
            window=args.window,
            mirror=args.mirror,
            verbose=True,
            **{field.name: getattr(args, field.name) for field in fields(Options)},
        )
    except EnrollmentError as error:
        for line in (f"livefeat: {error}", *error.__notes__):
            say(line, error=True)
        return 1
    count, new = len(enrollment.crops), enrollment.report.added if enrollment.report else 0
    crops = counted(count, "crop") + (f" ({new} new)" if new < count else "")
    say(f"Enrolled {enrollment.name} with {crops}. Look at {enrollment.folder / SHEET}", "green")
    return 0
