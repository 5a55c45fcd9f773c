"""What `live`, `demo` and `enroll` share: the camera's and the window's options, and the closing lines."""

import argparse
import re

from livefeat.app.live import LiveRun
from livefeat.cli.options import number
from livefeat.display.console import say
from livefeat.errors import InputError
from livefeat.exports.wording import counted
from livefeat.sources.opening import is_camera


def _resolution(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"([1-9]\d{1,3})[xX]([1-9]\d{1,3})", text)
    if not found:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 1280x720")
    return int(found[1]), int(found[2])


def add_camera_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("camera")
    group.add_argument("--resolution", type=_resolution, metavar="WxH", help="the frame size to ask the camera for")
    group.add_argument("--fps", type=number(float, 1, 1000), metavar="N", help="the frame rate to ask the camera for")


def check_camera_options(args: argparse.Namespace) -> None:
    if (args.resolution or args.fps) and not is_camera(args.source):
        raise InputError("--resolution and --fps can be asked only of a camera, not of a stream or a file")


def add_window_options(parser: argparse.ArgumentParser, *, playing: bool = True) -> None:
    group = parser.add_argument_group("window")
    group.add_argument("--no-window", dest="window", action="store_false", help="show the console alone")
    group.add_argument(
        "--mirror", action=argparse.BooleanOptionalAction, help="mirror the preview (default: only a camera's)"
    )
    if playing:
        group.add_argument("--loop", action="store_true", help="play a file again and again")


def report(run: LiveRun) -> None:
    """With --json, standard output holds the records alone."""
    aside, frames = run.printer is not None, run.loop.frames
    for warning in run.warnings:
        say(f"{run.source.name}: {warning}", "yellow", error=True)
    if run.saver.dropped:
        say(f"{run.saver.dropped:,} frames were not saved, because writing could not keep up.", "yellow", error=True)
    if run.printer and run.printer.dropped:
        say(f"{run.printer.dropped:,} records were not printed, because the reader was slow.", "yellow", error=True)
    if frames:
        each = 1000 * run.loop.tracking.total / frames
        say(f"Tracked {counted(frames, 'frame')} at {each:.2f} ms each; {run.loop.dropped:,} dropped.", error=aside)
    if writer := run.writer:
        say(f"Saved the points and {counted(writer.crops, 'crop')} in {writer.folder}", error=aside)
    elif frames and not aside:
        say("Nothing was saved; --out DIR keeps the points and crops.")
