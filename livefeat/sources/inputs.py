"""Finds the videos and photos in folders, and tells whether one has changed."""

import hashlib
import os
import re
from pathlib import Path

from livefeat.errors import InputError

PHOTO_SUFFIXES = frozenset(".jpg .jpeg .jpe .jfif .png .webp .bmp .tif .tiff .heic .heif .avif".split())  # noqa: SIM905
_VIDEO_SUFFIXES = """
.mp4 .m4v .mov .qt .3gp .3g2 .mkv .webm .avi .divx .mpg .mpeg .m2v .vob .mod .tod .ts .mts .m2ts .wmv .asf .flv .f4v
.ogv .gif .apng .mxf .dv .rm .rmvb .wtv .nut .ivf .y4m .h264 .264 .h265 .265 .hevc .mjpeg .mjpg .dav
"""
VIDEO_SUFFIXES = frozenset(_VIDEO_SUFFIXES.split())
_RESULT_MARKS = ("summary.json", "track.jsonl"), ("summary.json", ".lock"), ("manifest.json", "contact_sheet.jpg")
"""The files by which a run or an enrollment is known."""
HASHED_BYTES = 32 << 20


def list_folder(folder: Path) -> list[Path]:
    """A folder's entries without the hidden ones, with 2 before 10."""
    try:
        names = sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    names.sort(key=lambda name: [int(p) if i % 2 else p.casefold() for i, p in enumerate(re.split(r"(\d+)", name))])
    return [folder / name for name in names]


def find_media(folder: Path) -> tuple[list[Path], list[Path]]:
    """The videos and photos in a folder and those below it, and the other files. Earlier results are left out.

    A folder that cannot be listed counts as media, so that it is reported and not passed over.
    """
    media: list[Path] = []
    others: list[Path] = []
    seen: set[Path] = set()

    def visit(here: Path) -> None:
        seen.add(here.resolve())
        for path in list_folder(here):
            if not os.path.isdir(path):
                (media if path.suffix.lower() in PHOTO_SUFFIXES | VIDEO_SUFFIXES else others).append(path)
            elif path.resolve() not in seen and not _is_result(path):
                try:
                    visit(path)
                except InputError:
                    media.append(path)

    visit(folder)
    return media, others


def _is_result(folder: Path) -> bool:
    return any(all(os.path.exists(folder / name) for name in marks) for marks in _RESULT_MARKS)


def fingerprint(*files: Path) -> str:
    """A digest that changes when the files do.

    Their first 32 MB in all are read. Past that, sizes and times of change stand in for the content.
    """
    digest = hashlib.sha256()
    budget = HASHED_BYTES
    for path in files:
        try:
            with open(path, "rb") as file:
                status = os.fstat(file.fileno())
                while budget and (block := file.read(min(budget, 1 << 20))):
                    digest.update(block)
                    budget -= len(block)
        except OSError as error:
            digest.update(str(error.errno).encode())
        else:
            digest.update(f"{status.st_size} {0 if budget else status.st_mtime_ns}".encode())
    return digest.hexdigest()


def numbered_frames(folder: Path) -> list[Path]:
    """A folder's photos that have a number in their name, in the order of those numbers."""
    photos = [path for path in list_folder(folder) if path.suffix.lower() in PHOTO_SUFFIXES]
    return [path for path in photos if re.search(r"\d", path.stem)]


def fingerprint_of(path: Path) -> str:
    """Of a file, or of a folder's numbered frames."""
    return fingerprint(*numbered_frames(path)) if os.path.isdir(path) else fingerprint(path)
