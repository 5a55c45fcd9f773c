"""Finds the videos and photos in folders, and tells whether one has changed."""

import glob
import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

from livefeat.errors import InputError
from livefeat.sources.files import UNSUPPORTED

_PHOTO_SUFFIXES = """
.jpg .jpeg .jpe .jfif .jif .mpo .png .webp .bmp .dib .tif .tiff .heic .heif .hif .avif .jp2 .j2k .pbm .pgm .ppm .pnm
"""
_VIDEO_SUFFIXES = """
.mp4 .m4v .mov .qt .3gp .3gpp .3g2 .3gp2 .mkv .webm .avi .divx .mpg .mpeg .mpe .m1v .m2v .vob .vro .mod .tod .ts .mts
.m2t .m2ts .wmv .asf .flv .f4v .ogv .ogm .gif .apng .mxf .dv .rm .rmvb .wtv .nut .ivf .obu .y4m .h264 .264 .h265 .265
.hevc .mjpeg .mjpg .dav
"""
PHOTO_SUFFIXES = frozenset(_PHOTO_SUFFIXES.split())
VIDEO_SUFFIXES = frozenset(_VIDEO_SUFFIXES.split())
_MEDIA_SUFFIXES = PHOTO_SUFFIXES | VIDEO_SUFFIXES | UNSUPPORTED.keys()
_RESULT_MARKS = ("summary.json", "track.jsonl"), ("summary.json", ".lock"), ("manifest.json", "contact_sheet.jpg")
"""The files by which a run or an enrollment is known."""
HASHED_BYTES = 32 << 20


def expand_patterns(paths: Iterable[Path]) -> list[Path]:
    """The paths, with a pattern such as `*.mp4` replaced by what it matches. Windows shells leave that to programs."""
    expanded: list[Path] = []
    for path in paths:
        is_pattern = re.search(r"[*?]", str(path)) and not os.path.lexists(path)
        matches = glob.glob(str(path).replace("[", "[[]"), recursive=True) if is_pattern else []
        expanded += map(Path, sorted(sorted(matches), key=_natural_order)) if matches else [path]
    return expanded


def _natural_order(name: str) -> list[int | str]:
    return [int(part) if index % 2 else part.casefold() for index, part in enumerate(re.split(r"(\d+)", name))]


def list_folder(folder: Path) -> list[Path]:
    """A folder's entries without the hidden ones, with 2 before 10."""
    try:
        names = sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    return [folder / name for name in sorted(names, key=_natural_order)]


def find_media(folder: Path) -> tuple[list[Path], list[Path]]:
    """The videos and photos in a folder and those below it, and the other files. Earlier results are left out.

    Media of a kind that cannot be read counts, and so does a folder that cannot be listed: each then fails with its
    cause, and is not passed over.
    """
    media: list[Path] = []
    others: list[Path] = []
    seen: set[Path] = set()

    def visit(here: Path) -> None:
        seen.add(here.resolve())
        for path in list_folder(here):
            if not os.path.isdir(path):
                (media if _is_media(path) else others).append(path)
            elif path.resolve() not in seen and not _is_result(path):
                try:
                    visit(path)
                except InputError:
                    media.append(path)

    visit(folder)
    return media, others


def _is_media(path: Path) -> bool:
    """By its suffix, or failing that by its content."""
    if path.suffix.lower() in _MEDIA_SUFFIXES:
        return True
    from livefeat.sources.decode.ffmpeg import holds_video
    from livefeat.sources.photo import is_photo

    try:
        return is_photo(path) or holds_video(path)
    except InputError:
        return False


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
