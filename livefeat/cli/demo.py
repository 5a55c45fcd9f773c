"""Track the bundled sample video. It needs no camera and no screen.

Keys in the window: q quits, space pauses, s takes a snapshot, v shows the method at work, m mirrors.
"""

import argparse
import sys
from pathlib import Path

from livefeat.app.live import LiveRun
from livefeat.bundled import SAMPLE_VIDEO
from livefeat.cli import options, watching
from livefeat.sources.playback import Playback
from livefeat.sources.video import VideoFile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="DIR", help="save points and crops in DIR/sample")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier result there")
    watching.add_window_options(parser, mirrored=False)
    options.add_tracking_options(parser)
    options.add_crop_options(parser)
    options.add_keep_options(parser)


def run(args: argparse.Namespace) -> int:
    with watching.window_for(args) as window:
        # With nobody watching, there is no reason to take twelve seconds.
        video = VideoFile(SAMPLE_VIDEO)
        source = Playback(video, drop=False) if window or sys.stderr.isatty() else video
        out = args.out and args.out / SAMPLE_VIDEO.stem
        settings = options.settings_from(args)
        demo = LiveRun(source, settings, window, mirrored=False, out=out, dated=False, overwrite=args.overwrite)
        demo.play(whole=True)
    watching.report(demo)
    return 0
