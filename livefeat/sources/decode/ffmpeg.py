"""The one place that imports PyAV and opens local files with it."""

import os
from pathlib import Path

import cv2  # noqa: F401  With PyAV loaded first, cv2.imshow hangs on Linux.

# isort: split
import av

from livefeat.errors import InputError

__all__ = ["MAX_PIXELS", "TOO_LARGE", "av", "check_size", "open_container", "read_head"]

MAX_PIXELS = 8192 * 8192
TOO_LARGE = "its frames are larger than the limit of 67 megapixels (8192x8192)"

# Only formats that hold their own data: playlists and session descriptions name other files and addresses.
_FORMATS = (
    "mov,matroska,avi,mpeg,mpegts,asf,flv,ogg,gif,apng,mxf,dv,rm,wtv,nut,ivf,obu,h264,hevc,m4v,mpegvideo,"
    "yuv4mpegpipe,mjpeg,mpjpeg,jpeg_pipe,dhav,wav,mp3,flac,aac,aiff,amr,caf,ac3"
)
_STILL_BRANDS = (b"heic", b"heix", b"mif1", b"avif")


def read_head(path: Path) -> bytes:
    """A file's first bytes, or an InputError that says why it has none."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: it is {'a folder' if path.is_dir() else 'not a regular file'}")
        with open(path, "rb") as file:
            head = file.read(256)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if not head:
        raise InputError(f"{path}: the file is empty")
    return head


def check_size(name: object, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{name}: {TOO_LARGE}")


def open_container(path: Path) -> av.container.InputContainer:
    head = read_head(path)
    is_mp4 = head[4:8] == b"ftyp"
    if is_mp4 and head[8:12] in _STILL_BRANDS:
        raise InputError(f"{path}: HEIC and AVIF photos are not supported; convert it to JPEG")
    options = {"protocol_whitelist": "file", "format_whitelist": _FORMATS, "max_pixels": str(MAX_PIXELS)}
    try:
        return av.open(f"file:{os.path.abspath(path)}", "r", options=options, metadata_errors="replace")
    except av.FFmpegError as error:
        if is_mp4:
            raise InputError(f"{path}: its index is missing or damaged; the file was probably cut off") from error
        raise InputError(f"{path}: not a video or photo that can be read") from error
