"""Photos, and folders of numbered frames, as sources of frames."""

import os
import re
import threading
from pathlib import Path
from time import perf_counter

import numpy as np
from PIL import Image

from livefeat.errors import InputError
from livefeat.sources.decode.ffmpeg import MAX_PIXELS, TOO_LARGE, av, check_size, read_head
from livefeat.sources.decode.orientation import upright_picture
from livefeat.sources.frame import Frame
from livefeat.sources.source import Frames, Selection, Source
from livefeat.vision.landmarks import Array
from livefeat.vision.picture import ArrayPicture, Picture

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


def read_photo(path: str | os.PathLike[str]) -> Picture:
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
    return upright_picture(frames[0])


def to_picture(image: "str | os.PathLike[str] | Image.Image | Array | Picture") -> Picture:
    """A photo's path, a PIL image, or a uint8 array of grey, BGR or BGRA pixels, as a Picture."""
    if isinstance(image, Picture):
        return image
    if isinstance(image, str | os.PathLike):
        return read_photo(image)
    if isinstance(image, Image.Image):
        return ArrayPicture(np.array(image.convert("RGB"))[:, :, ::-1].copy())
    return ArrayPicture(image[:, :, :3] if isinstance(image, np.ndarray) and image.shape[2:] == (4,) else image)


class PhotoFile(Source):
    still = True

    def __init__(self, path: Path) -> None:
        super().__init__(path.name, path)
        self._picture = read_photo(path)
        self.size = self._picture.width, self._picture.height

    def _read(self, stop: threading.Event, selection: Selection) -> Frames:
        yield Frame(index=0, time=0.0, picture=self._picture, captured=perf_counter())
