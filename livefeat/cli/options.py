"""The options that several commands share."""

import argparse
import os
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TypeVar

from livefeat.crops.align import MAX_MARGIN, MAX_SIZE, PRESETS
from livefeat.runs.crops import CROP_FORMATS
from livefeat.runs.settings import Settings
from livefeat.tracking.tracker import SMALLEST_MIN_FACE

N = TypeVar("N", int, float)

_DEFAULTS = Settings()


def number(kind: type[N], low: float, high: float) -> Callable[[str], N]:
    """An argparse type for a number from `low` to `high`."""

    def parse(text: str) -> N:
        try:
            if low <= (value := kind(text)) <= high:
                return value
        except ValueError:
            pass
        what = "a whole number" if kind is int else "a number"
        raise argparse.ArgumentTypeError(f"{text!r} is not {what} from {low:.10g} to {high:.10g}")

    return parse


def out_folder(text: str) -> Path:
    if not text:
        raise argparse.ArgumentTypeError("the name is empty")
    if text == "-":
        raise argparse.ArgumentTypeError("it takes a folder, not standard output; --json writes records there")
    return Path(text)


def _crops(text: str) -> str | int:
    if text in ("all", "none"):
        return text
    if text.isdecimal():
        return int(text) or "none"
    raise argparse.ArgumentTypeError(f"{text!r} is not all, none or a number of crops")


def add_tracking_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("tracking")
    group.add_argument("--model", type=os.path.abspath, metavar="FILE", help="a model made by `livefeat train`")
    group.add_argument(
        "--min-face",
        type=number(float, SMALLEST_MIN_FACE, 4096),
        metavar="PIXELS",
        help="the smallest face to search for, between the eyes (default: 1/40 of a video's shorter side, "
        "1/80 of a photo's, and at least 12)",
    )
    group.add_argument(
        "--max-faces",
        type=number(int, 1, 1000),
        default=_DEFAULTS.max_faces,
        metavar="N",
        help="the most faces in one frame (default: %(default)s)",
    )
    group.add_argument("--raw", dest="smooth", action="store_false", help="do not smooth the points over time")
    group.add_argument(
        "--video-track", type=number(int, 1, 1000), metavar="N", help="which of a file's video tracks to read, from 1"
    )


def add_crop_options(parser: argparse.ArgumentParser, *, keep: bool = False) -> None:
    """The framing and the file type, and with `keep` also which crops to keep."""
    group = parser.add_argument_group("crops")
    group.add_argument("--preset", choices=PRESETS, default=_DEFAULTS.preset, help="the framing (default: %(default)s)")
    sides = ", ".join(f"{name} {preset.side}" for name, preset in PRESETS.items())
    group.add_argument("--size", type=number(int, 16, MAX_SIZE), metavar="PIXELS", help=f"the side (default: {sides})")
    group.add_argument(
        "--margin",
        type=number(float, 0, MAX_MARGIN),
        default=_DEFAULTS.margin,
        metavar="SHARE",
        help="widen the view by this share of its width on every side (default: 0)",
    )
    group.add_argument(
        "--crop-format",
        choices=CROP_FORMATS,
        default=_DEFAULTS.crop_format,
        help="the file type (default: %(default)s)",
    )
    group.add_argument(
        "--quality",
        type=number(int, 1, 100),
        default=_DEFAULTS.quality,
        metavar="1-100",
        help="of jpg and webp crops (default: %(default)s)",
    )
    if not keep:
        return
    group.add_argument(
        "--crops",
        type=_crops,
        default=_DEFAULTS.crops,
        metavar="all|none|N",
        help="which crops to keep; N keeps each person's best N (default: %(default)s)",
    )
    group.add_argument(
        "--keep-hidden", action="store_true", help="also keep crops that are mostly covered or outside the frame"
    )


def add_record_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("records")
    group.add_argument("--json", action="store_true", help="write each frame's record to standard output")
    group.add_argument("--landmarks", action="store_true", help="add the 68 landmarks to the records and the CSV")


def settings_from(args: argparse.Namespace) -> Settings:
    """The settings among a command's options; the others keep their defaults."""
    return Settings(**{field.name: getattr(args, field.name) for field in fields(Settings) if field.name in args})
