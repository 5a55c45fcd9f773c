"""The one place that imports PyAV and opens inputs with it, in any of the releases that livefeat takes."""

import os
import sys
from pathlib import Path
from typing import Any

import cv2  # noqa: F401  With PyAV loaded first, cv2.imshow hangs on Linux.

# isort: split
import av
from av.filter import Graph

from livefeat.errors import InputError
from livefeat.sources.files import check_readable

__all__ = ["MAX_PIXELS", "ONE_THREAD", "Container", "Graph", "av", "check_size", "open_container", "open_input"]

Container = av.container.InputContainer
MAX_PIXELS = 8192 * 8192
TOO_LARGE = "its frames are larger than the limit of 67 megapixels (8192x8192)"
STDIN_NAME = "standard input"

_RELEASE = int(av.__version__.partition(".")[0])
ONE_THREAD: dict[str, Any] = {"threads": 1} if _RELEASE >= 17 else {}
"""Keywords for a conversion of pixels. Earlier releases never use more."""
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if _RELEASE < 19 else {}

# Only formats that hold their own data: playlists and session descriptions name other files and addresses.
_FORMATS = (
    "mov,matroska,avi,mpeg,mpegts,asf,flv,ogg,gif,apng,mxf,dv,rm,wtv,nut,ivf,obu,h264,hevc,m4v,mpegvideo,"
    "yuv4mpegpipe,mjpeg,mpjpeg,jpeg_pipe,png_pipe,dhav,wav,mp3,flac,aac,aiff,amr,caf,ac3"
)


def check_size(name: object, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{name}: {TOO_LARGE}")


def open_input(source: Any, protocols: str, options: dict[str, str] | None = None, **keywords: Any) -> Container:
    """`av.open` for an address or a file object. FFmpeg may use only the named protocols, whatever the input says."""
    limits = {"protocol_whitelist": protocols, "format_whitelist": _FORMATS, "max_pixels": str(MAX_PIXELS)}
    return av.open(source, "r", options=limits | (options or {}), **_ANY_METADATA, **keywords)


def open_container(path: Path) -> Container:
    check_readable(path)
    try:
        return open_input(f"file:{os.path.abspath(path)}", "file")
    except av.FFmpegError as error:
        with open(path, "rb") as file:
            is_mp4 = file.read(8).endswith(b"ftyp")
        if is_mp4:
            raise InputError(f"{path}: its index is missing or damaged; the file was probably cut off") from error
        raise InputError(f"{path}: not a video or photo that can be read") from error


def open_stdin() -> Container:
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError(f"{STDIN_NAME}: nothing is piped into it")
    try:
        # What is read while probing arrives late, so probe for a second (in microseconds), not five.
        return open_input("fd:", "fd", {"fd": str(sys.stdin.fileno()), "analyzeduration": "1000000"})
    except av.FFmpegError as error:
        raise InputError(f"{STDIN_NAME}: it is empty, or not a video that can be read") from error


def holds_video(path: Path) -> bool:
    """Cover art does not count."""
    with open_container(path) as container:
        cover = av.stream.Disposition.attached_pic
        codecs = [track.codec_context for track in container.streams.video if not track.disposition & cover]
        return any(codec and codec.width for codec in codecs)


def check_jpeg(data: bytes) -> None:
    """Raise ValueError if the picture's data has a fault."""
    codec = av.CodecContext.create("mjpeg", "r")
    assert isinstance(codec, av.VideoCodecContext)
    codec.options = {"err_detect": "explode", "lowres": "3"}
    try:
        codec.decode(av.Packet(data))
    except av.InvalidDataError as error:
        raise ValueError("the JPEG data breaks off") from error
    except av.FFmpegError:
        return  # A kind of JPEG that FFmpeg does not know.
