"""Tells a camera, a stream and a file apart by what the user typed."""

import os
import re
from pathlib import Path

from livefeat.errors import InputError
from livefeat.sources.feed import LiveSource

_CAMERA = re.compile(r"\d{1,4}|/dev/(video\d+|v4l/.+)")


def is_camera(source: str | None) -> bool:
    """No source at all means the first camera. A file named with a number is written as ./0."""
    return source is None or bool(_CAMERA.fullmatch(source)) or os.path.realpath(source).startswith("/dev/video")


def is_stream(source: str) -> bool:
    if "://" in source:
        return True
    if re.match(r"[^/\\]+:.*@|[^/\\]+/.*\?.*=|[\d.]{7,}(:\d+)?/", source) and not os.path.lexists(source):
        # Not echoed: it may well hold a password.
        raise InputError("there is no such file; if that is a stream's address, start it with rtsp:// or http://")
    return False


def open_live(source: str | None, size: tuple[int, int] | None = None, rate: float | None = None) -> LiveSource:
    """`size` and `rate` are asked of a camera."""
    if source is None or is_camera(source):
        from livefeat.sources.camera import Camera

        return Camera(int(source) if source and source.isdecimal() else source, size, rate)
    if is_stream(source):
        from livefeat.sources.stream import Stream

        return Stream(source)
    from livefeat.sources.playback import Playback

    return Playback(Path(source))
