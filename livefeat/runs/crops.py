"""Chooses which aligned crops to keep, and writes them."""

import heapq
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import cv2

from livefeat.crops.align import align, outside_share
from livefeat.crops.quality import assess
from livefeat.errors import OutputError
from livefeat.runs.atomic import make_folder, write_file
from livefeat.runs.layout import crop_name, person_folder
from livefeat.runs.settings import Settings
from livefeat.sources.frame import Frame
from livefeat.vision.face import Face
from livefeat.vision.landmarks import POINT_COUNT, Array

CROP_FORMATS = ("jpg", "png", "webp")


class Candidate(NamedTuple):
    """A crop on disk that may turn out to be among a person's best."""

    quality: float
    frame: int
    track: int
    name: str


def encode_image(image: Array, image_format: str = "jpg", quality: int = 95) -> bytes:
    """`quality` is 1 to 100, and means nothing to PNG."""
    flags = {"jpg": [cv2.IMWRITE_JPEG_QUALITY, quality], "webp": [cv2.IMWRITE_WEBP_QUALITY, quality], "png": []}
    encoded, data = cv2.imencode(f".{image_format}", image, flags[image_format])
    if not encoded:
        raise OutputError(f"OpenCV could not encode a picture as {image_format}")
    return data.tobytes()


def deserves_crop(frame: Frame, face: Face, settings: Settings) -> bool:
    """Never a double exposure. By default, half of the points and half of the crop, less its margin, must show."""
    if face.blended:
        return False
    return settings.keep_hidden or (
        2 * sum(face.visible.tolist()) >= POINT_COUNT
        and outside_share(face.points, frame.picture.width, frame.picture.height, settings.preset) <= 0.5
    )


class CropWriter:
    """Writes a run's crops. For each person's best N it keeps each track's, since tracks are grouped at the end."""

    def __init__(self, folder: Path, settings: Settings, *, still: bool = False) -> None:
        self.total = 0
        """The crops on disk."""
        self._folder, self._settings, self._still = folder, settings, still
        self._people_with_folders: set[int] = set()
        self._candidates: dict[int, list[Candidate]] = defaultdict(list)

    @property
    def undecided(self) -> bool:
        """Whether there are crops that no record names yet."""
        return bool(self._candidates)

    def offer(self, frame: Frame, face: Face) -> dict[str, object]:
        """Write the crop if the settings want it, and return what its record can say already: its name or quality."""
        wanted = self._settings.crops
        if wanted == "none" or not deserves_crop(frame, face, self._settings):
            return {}
        if wanted == "all":
            return {"crop": self._write(frame, face)}
        quality = round(float(assess(frame.picture, face).score), 4)
        if self._still:
            return {"quality": quality, "crop": self._write(frame, face)}
        heap = self._candidates[face.track]
        if len(heap) < wanted or quality > heap[0].quality:
            heapq.heappush(heap, Candidate(quality, frame.index, face.track, self._write(frame, face)))
        if len(heap) > wanted:
            (self._folder / heapq.heappop(heap).name).unlink(missing_ok=True)
            self.total -= 1
        return {"quality": quality}

    def choose(self, person_of_track: Mapping[int, int]) -> tuple[list[Candidate], list[Candidate]]:
        """The candidates that are among their person's best, and the others."""
        by_person: dict[int, list[Candidate]] = defaultdict(list)
        for track, heap in self._candidates.items():
            by_person[person_of_track[track]] += heap
        best, others = [], []
        for candidates in by_person.values():
            candidates.sort(reverse=True)
            best += candidates[: int(self._settings.crops)]
            others += candidates[int(self._settings.crops) :]
        return best, others

    def _write(self, frame: Frame, face: Face) -> str:
        settings = self._settings
        if face.id not in self._people_with_folders:
            make_folder(self._folder / "crops")
            make_folder(self._folder / person_folder(face.id))
            self._people_with_folders.add(face.id)
        name = crop_name(face.id, frame.index, settings.crop_format)
        crop = align(frame.picture, face, settings.preset, size=settings.size, margin=settings.margin)
        write_file(f"{self._folder}/{name}", encode_image(crop, settings.crop_format, settings.quality))
        self.total += 1
        return name
