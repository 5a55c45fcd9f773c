"""What `live`, `demo` and `enroll` share: the camera's and the window's options, and the closing lines."""

import argparse
import re
from collections.abc import Iterator
from contextlib import contextmanager

from livefeat.app.live import LiveRun
from livefeat.cli.options import number
from livefeat.display.console import say
from livefeat.display.window import NoWindowError, Window
from livefeat.errors import InputError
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


def add_window_options(parser: argparse.ArgumentParser, *, mirrored: bool = True) -> None:
    group = parser.add_argument_group("window")
    group.add_argument("--no-window", dest="window", action="store_false", help="show the console alone")
    if mirrored:
        group.add_argument("--no-mirror", dest="mirrored", action="store_false", help="do not mirror the preview")


@contextmanager
def window_for(args: argparse.Namespace) -> Iterator[Window | None]:
    """The window, if one is wanted and can be had."""
    try:
        window = Window() if args.window else None
    except NoWindowError as error:
        say(f"No window: {error}", "yellow", error=True)
        window = None
    try:
        yield window
    finally:
        if window:
            window.close()


def report(run: LiveRun) -> None:
    for warning in run.source.warnings:
        say(f"{run.source.name}: {warning}", "yellow", error=True)
    if frames := run.stats.frames:
        say(
            f"Tracked {frames:,} frames at {1000 * run.tracking_seconds / frames:.2f} ms each; {run.dropped:,} dropped."
        )
    if run.stats.unsaved:
        say(f"{run.stats.unsaved:,} frames were not saved, because writing could not keep up.", "yellow", error=True)
    if run.writer:
        say(f"Saved {run.writer.frames:,} frames' points and {run.writer.crops:,} crops in {run.writer.folder}")
    elif frames:
        say("Nothing was saved; --out DIR keeps the points and crops.")
