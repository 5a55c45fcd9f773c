"""Opens labelled photos and videos for the measures, and lays out their worst cases."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from livefeat.display.sheet import contact_sheet
from livefeat.evaluation.clips import Clip
from livefeat.evaluation.photos import Photos
from livefeat.evaluation.worst import Case
from livefeat.labels import read_labels, read_table
from livefeat.sources.inputs import VIDEO_SUFFIXES, list_folder
from livefeat.sources.photo import read_photo
from livefeat.sources.video import VideoFile
from livefeat.vision.landmarks import Array

PHOTO_TABLES = "labels.csv", "faces.csv"


def read_image(path: Path) -> Array:
    picture = read_photo(path)
    return picture.bgr(0, 0, picture.width, picture.height)


def photo_table(folder: Path) -> Path | None:
    return next((folder / name for name in PHOTO_TABLES if (folder / name).exists()), None)


def read_photos(folder: Path) -> Photos:
    """The photos that the folder's labels.csv names, or else its faces.csv."""
    table = photo_table(folder)
    labels = read_table(table, key="image") if table and table.name != "labels.csv" else read_labels(folder)
    return Photos(labels, read_image)


def find_videos(folder: Path) -> list[Path]:
    return [path for path in list_folder(folder) if path.suffix.lower() in VIDEO_SUFFIXES]


def decode(path: Path) -> Iterator[tuple[Array, float]]:
    """A video's frames as BGR arrays, each with its time."""
    for frame in VideoFile(path).frames():
        yield frame.picture.bgr(0, 0, frame.picture.width, frame.picture.height), frame.time


def read_clip(path: Path) -> Clip:
    """A video up to its last labelled frame. The labels are in the CSV of the same name."""
    clip = Clip(path, decode, read_table(path.with_suffix(".csv"), key="frame"))
    return replace(clip, length=max(clip.rows) + 1)


def sheet_of(cases: Sequence[Case]) -> Array:
    return contact_sheet([case.picture for case in cases], [case.caption for case in cases], columns=7)
