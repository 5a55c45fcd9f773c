"""Track the bundled sample video. It needs no camera and no screen.

The window lists its keys.
"""

import argparse
import sys

from livefeat.app.live import LiveRun, Saving
from livefeat.app.monitor import open_window
from livefeat.bundled import SAMPLE_VIDEO
from livefeat.cli import options, watching
from livefeat.errors import UsageError
from livefeat.sources.playback import Playback
from livefeat.sources.video import VideoFile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=options.out_folder, metavar="DIR", help="save points and crops in DIR/sample")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier result there")
    watching.add_window_options(parser)
    options.add_tracking_options(parser)
    options.add_crop_options(parser, keep=True)


def run(args: argparse.Namespace) -> int:
    if args.loop and args.out:
        raise UsageError("--loop never reaches the end of the sample, so --out could not finish")
    saving = Saving(args.out / SAMPLE_VIDEO.stem, dated=False, overwrite=args.overwrite) if args.out else None
    with open_window(args.window) as window:
        # With nobody watching, there is no reason to take the sample's own time.
        video = VideoFile(SAMPLE_VIDEO)
        source = Playback(video, drop=False) if window or args.loop or sys.stderr.isatty() else video
        source.looping = args.loop
        demo = LiveRun(source, options.settings_from(args), window, mirrored=bool(args.mirror), saving=saving)
        demo.play(whole=True)
    watching.report(demo)
    return 0
