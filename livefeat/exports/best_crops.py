"""The pictures that the report shows of each person."""

import math
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from livefeat.crops.align import align
from livefeat.crops.quality import assess
from livefeat.runs.atomic import make_folder, write_file
from livefeat.runs.crops import deserves_crop, encode_image
from livefeat.runs.layout import best_name
from livefeat.runs.run import Run
from livefeat.sources.frame import Frame
from livefeat.vision.face import Face

PICTURES = 6
CANDIDATES = 60
"""How many of a person's frames, evenly spread, are scored."""
SIDE = 112


class _Picture(NamedTuple):
    quality: float
    frame: int
    time: float
    jpeg: bytes


class BestCrops:
    """Splits each person's frames into a few equal stretches, and keeps the best crop of each."""

    def __init__(self, run: Run) -> None:
        self._folder, self._people = run.folder, run.people
        self._settings = run.settings
        self._seen: Counter[int] = Counter()
        self._best: dict[tuple[int, int], _Picture] = {}

    def add(self, frame: Frame, faces: list[Face]) -> None:
        settings = self._settings
        for face in faces:
            if face.id not in self._people:
                continue
            seen, total = self._seen[face.id], self._people[face.id]["frames"]
            self._seen[face.id] += 1
            if seen % math.ceil(total / CANDIDATES) == 0 and deserves_crop(frame, face, settings):
                stretch, quality = (face.id, seen * PICTURES // total), assess(frame.picture, face).score
                if stretch not in self._best or quality > self._best[stretch].quality:
                    crop = align(frame.picture, face, settings.preset, size=SIDE, margin=settings.margin)
                    self._best[stretch] = _Picture(quality, frame.index, frame.time, encode_image(crop, "jpg", 85))

    def save(self) -> list[str]:
        """Write them under best/, list them with each person in the summary, and return their names."""
        for person in self._people.values():
            person["best"] = []
        names = []
        for (id_, _), picture in sorted(self._best.items()):
            names.append(save_best(self._folder, id_, picture.frame, picture.jpeg))
            self._people[id_]["best"].append({"frame": picture.frame, "time": picture.time})
        return names


def save_best(folder: Path, person: int, frame: int, jpeg: bytes) -> str:
    name = best_name(person, frame)
    make_folder(folder / "best")
    make_folder((folder / name).parent)
    write_file(folder / name, jpeg)
    return name
