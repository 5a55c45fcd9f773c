"""Chooses which aligned crops to keep, and writes them."""

import heapq
from collections import defaultdict
from pathlib import Path

import cv2

from livefeat.crops.align import align, outside_share
from livefeat.crops.quality import assess
from livefeat.errors import OutputError
from livefeat.runs.atomic import make_folder, write_file
from livefeat.runs.settings import Settings
from livefeat.sources.frame import Frame
from livefeat.vision.face import Face
from livefeat.vision.landmarks import POINT_COUNT, Array

CROP_FORMATS = ("jpg", "png", "webp")


def encode_image(image: Array, image_format: str = "jpg", quality: int = 95) -> bytes:
    """`quality` is 1 to 100, and means nothing to PNG."""
    flags = {"jpg": [cv2.IMWRITE_JPEG_QUALITY, quality], "webp": [cv2.IMWRITE_WEBP_QUALITY, quality], "png": []}
    encoded, data = cv2.imencode(f".{image_format}", image, flags[image_format])
    if not encoded:
        raise OutputError(f"OpenCV could not encode a picture as {image_format}")
    return data.tobytes()


def mostly_in_view(frame: Frame, face: Face, preset: str) -> bool:
    """Whether at least half of the points are visible, and half of the crop, without its margin, is in the frame."""
    if 2 * sum(face.visible.tolist()) < POINT_COUNT:
        return False
    return outside_share(face.points, frame.picture.width, frame.picture.height, preset) <= 0.5


class CropWriter:
    """Writes `<room>/<id>/<frame>.<format>` under a run's folder."""

    def __init__(self, folder: Path, settings: Settings, room: str = "crops") -> None:
        self.counts: dict[int, int] = {}
        """The crops on disk, by id."""
        self.total = 0
        self._folder = folder
        self._settings = settings
        self._room = room
        self._best: dict[int, list[tuple[float, int]]] = defaultdict(list)

    def offer(self, frame: Frame, face: Face) -> str | None:
        """Write the crop if the settings want it. Return its name, unless a better one may yet replace it."""
        settings = self._settings
        if settings.crops == "none" or not (settings.keep_hidden or mostly_in_view(frame, face, settings.preset)):
            return None
        if settings.crops == "all":
            return self._write(frame, face)
        best = self._best[face.id]
        entry = assess(frame.picture, face).score, frame.index
        if len(best) < settings.crops:
            self._write(frame, face)
            heapq.heappush(best, entry)
        elif entry[0] > best[0][0]:
            self._write(frame, face)
            _, worst = heapq.heapreplace(best, entry)
            (self._folder / self._name(face.id, worst)).unlink(missing_ok=True)
            self.counts[face.id] -= 1
            self.total -= 1
        return None

    def best(self) -> dict[tuple[int, int], str]:
        """The names of the best crops, by frame and id."""
        return {(index, id_): self._name(id_, index) for id_, best in self._best.items() for _, index in best}

    def _name(self, face_id: int, index: int) -> str:
        return f"{self._room}/{face_id:04d}/{index:06d}.{self._settings.crop_format}"

    def _write(self, frame: Frame, face: Face) -> str:
        settings = self._settings
        name = self._name(face.id, frame.index)
        crop = align(frame.picture, face, settings.preset, size=settings.size, margin=settings.margin)
        if face.id not in self.counts:
            make_folder((self._folder / name).parent)
        write_file(f"{self._folder}/{name}", encode_image(crop, settings.crop_format, settings.quality))
        self.counts[face.id] = self.counts.get(face.id, 0) + 1
        self.total += 1
        return name
