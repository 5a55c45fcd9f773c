"""Track a camera, a stream, or a file played at its own speed. Nothing is saved without --out.

The window lists its keys.
"""

import argparse
from contextlib import nullcontext

from livefeat.app.live import LiveRun, Saving
from livefeat.app.monitor import open_window
from livefeat.app.printer import RecordPrinter
from livefeat.cli import options, watching
from livefeat.errors import UsageError
from livefeat.sources.opening import is_camera, open_source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        nargs="?",
        metavar="SOURCE",
        help="a camera's number or device, an rtsp:// or http:// address, a video, or - for one on standard input "
        "(default: the first camera)",
    )
    parser.add_argument(
        "--out", type=options.out_folder, metavar="DIR", help="save points and crops in a new dated folder here"
    )
    parser.add_argument("--record", action="store_true", help="with --out, also save the annotated video")
    options.add_record_options(parser)
    watching.add_camera_options(parser)
    watching.add_window_options(parser)
    options.add_tracking_options(parser)
    options.add_crop_options(parser, keep=True)


def run(args: argparse.Namespace) -> int:
    if args.record and not args.out:
        raise UsageError("--record needs a place for the video: add --out DIR")
    watching.check_camera_options(args)
    settings = options.settings_from(args)
    source = open_source(args.source, play=True, size=args.resolution, rate=args.fps, video_track=settings.video_track)
    if args.loop and not source.path:
        raise UsageError("--loop needs a file: a camera, a stream or a pipe cannot be played again")
    source.looping = args.loop
    mirrored = is_camera(args.source) if args.mirror is None else args.mirror
    saving = Saving(args.out, record=args.record) if args.out else None
    printer = RecordPrinter(landmarks=settings.landmarks, drop=True) if args.json else None
    with open_window(args.window) as window, printer or nullcontext():
        live = LiveRun(source, settings, window, mirrored=mirrored, saving=saving, printer=printer)
        live.play()
    watching.report(live)
    return 0
