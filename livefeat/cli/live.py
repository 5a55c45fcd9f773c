"""Track a camera, a stream, or a file played at its own speed. Nothing is saved without --out.

Keys in the window: q quits, space pauses, s takes a snapshot, v shows the method at work, m mirrors.
"""

import argparse
from pathlib import Path

from livefeat.app.live import LiveRun
from livefeat.cli import options, watching
from livefeat.errors import OutputError
from livefeat.sources.opening import open_source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        nargs="?",
        metavar="SOURCE",
        help="a camera's number or device, an rtsp:// or http:// address, or a video (default: the first camera)",
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="save points and crops in a new dated folder here")
    parser.add_argument("--record", action="store_true", help="with --out, also save the annotated video")
    watching.add_camera_options(parser)
    watching.add_window_options(parser)
    options.add_tracking_options(parser)
    options.add_crop_options(parser)
    options.add_keep_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.record and not args.out:
        raise OutputError("--record needs a place for the video: add --out DIR")
    watching.check_camera_options(args)
    source = open_source(args.source, play=True, size=args.resolution, rate=args.fps)
    with watching.window_for(args) as window:
        settings = options.settings_from(args)
        live = LiveRun(source, settings, window, mirrored=args.mirrored, out=args.out, record=args.record)
        live.play()
    watching.report(live)
    return 0
