"""Photos, and folders of numbered frames, as sources of frames."""

import os
import re
import threading
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter

from livefeat.errors import InputError
from livefeat.sources.decode.ffmpeg import MAX_PIXELS, TOO_LARGE, av, check_size, read_head
from livefeat.sources.decode.orientation import shown_picture
from livefeat.sources.frame import Frame
from livefeat.sources.inputs import PHOTO_SUFFIXES, fingerprint, list_folder
from livefeat.vision.picture import Picture

_SIGNATURES = {"mjpeg": rb"\xff\xd8\xff", "png": rb"\x89PNG", "webp": rb"RIFF....WEBP", "bmp": rb"BM....\0\0\0\0"}
_SIGNATURES["tiff"] = rb"II\*\0|MM\0\*"


def _codec_name(head: bytes) -> str | None:
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, head, re.DOTALL)), None)


def is_photo(path: Path) -> bool:
    """By its content, whatever its name; but Motion JPEG and animated PNG start like photos."""
    head = read_head(path)
    moves = path.suffix.lower() in (".mjpeg", ".mjpg") or b"\0\0\0\x08acTL" in head
    return _codec_name(head) is not None and not moves


def _stated_size(codec_name: str, data: bytes) -> tuple[int, int]:
    """From a PNG or JPEG header, or (0, 0). The decoder refuses a vast picture too, but calls it damaged."""
    if codec_name == "png":
        return int.from_bytes(data[16:20]), int.from_bytes(data[20:24])
    at = 2
    while codec_name == "mjpeg" and data[at : at + 1] == b"\xff":
        if data[at + 1 : at + 2] in (b"\xc0", b"\xc1", b"\xc2"):
            return int.from_bytes(data[at + 7 : at + 9]), int.from_bytes(data[at + 5 : at + 7])
        at += 2 + int.from_bytes(data[at + 2 : at + 4])
    return 0, 0


def read_photo(path: str | os.PathLike[str], size: tuple[int, int] | None = None) -> Picture:
    """A JPEG, PNG, WebP, BMP or TIFF file, turned as its EXIF orientation says, and fitted into `size` if given."""
    path = Path(path)
    head = read_head(path)
    name = _codec_name(head)
    if name == "webp" and b"ANIM" in head:
        raise InputError(f"{path}: animated WebP is not supported; convert it to MP4 or GIF")
    if name is None:
        raise InputError(f"{path}: not a JPEG, PNG, WebP, BMP or TIFF photo")
    data = path.read_bytes()
    check_size(path, *_stated_size(name, data))
    codec = av.CodecContext.create(name, "r")
    assert isinstance(codec, av.VideoCodecContext)
    codec.options = {"max_pixels": str(MAX_PIXELS), "err_detect": "explode" if name == "mjpeg" else "0"}
    codec.thread_count = 1
    try:
        frames = codec.decode(av.Packet(data)) or codec.decode(None)
    except av.ArgumentError as error:
        raise InputError(f"{path}: {TOO_LARGE}") from error
    except av.FFmpegError:
        frames = []
    if not frames:
        raise InputError(f"{path}: the photo is damaged or cut off")
    return shown_picture(frames[0], size=size)


class PhotoFile:
    """One frame, at time 0, whatever range is asked for."""

    duration = rate = None

    def __init__(self, path: Path) -> None:
        self.path = path
        self.warnings: list[str] = []
        self._picture = read_photo(path)
        self.width, self.height = self._picture.width, self._picture.height

    def frames(
        self, stop: threading.Event | None = None, *, start: float = 0.0, end: float | None = None, every: int = 1
    ) -> Iterator[Frame]:
        yield Frame(0, 0.0, self._picture, perf_counter())


def numbered_frames(folder: Path) -> list[Path]:
    """A folder's photos that have a number in their name, in the order of those numbers."""
    photos = [path for path in list_folder(folder) if path.suffix.lower() in PHOTO_SUFFIXES]
    return [path for path in photos if re.search(r"\d", path.stem)]


def fingerprint_of(path: Path) -> str:
    """Of a file, or of a folder's numbered frames."""
    return fingerprint(*numbered_frames(path)) if os.path.isdir(path) else fingerprint(path)


class FrameFolder:
    """A folder of numbered photos as a video. One that cannot be read leaves a gap."""

    def __init__(self, path: Path, rate: float) -> None:
        self.path = path
        self.rate = rate
        self.warnings: list[str] = []
        self._files = numbered_frames(path)
        self.duration = len(self._files) / rate
        self._size: tuple[int, int] | None = None
        series = sorted({re.sub(r"\d+", "#", file.stem) for file in self._files})
        if len(series) > 1:
            raise InputError(f"{path}: it holds more than one series of frames ({series[0]}, {series[1]})")
        first = next(self.frames(), None)
        if first is None:
            raise InputError(f"{path}: it holds no numbered frames that can be read")
        self.width, self.height = self._size = first.picture.width, first.picture.height

    def frames(
        self, stop: threading.Event | None = None, *, start: float = 0.0, end: float | None = None, every: int = 1
    ) -> Iterator[Frame]:
        self.warnings = []
        times = [round(index / self.rate, 6) for index in range(len(self._files))]
        chosen = [index for index, time in enumerate(times) if time >= start and (end is None or time < end)]
        for index in chosen[::every]:
            if stop and stop.is_set():
                break
            try:
                picture = read_photo(self._files[index], self._size)
            except InputError as error:
                self.warnings.append(f"frame {index} is lost: {error}")
            else:
                yield Frame(index, times[index], picture, perf_counter())
