"""Enrollment from photos or a video: finds one person's best crops, and saves them."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from livefeat.app.enroll.collect import Collector, Person
from livefeat.app.enroll.select import Candidate, candidate_of, choose, look_of
from livefeat.app.enroll.store import Crop, Framing
from livefeat.app.tracking import tracker_for
from livefeat.app.watch import Watch
from livefeat.crops.quality import SMALLEST_EYE_DISTANCE, assess
from livefeat.display.console import Dashboard, Status
from livefeat.display.preview import Preview
from livefeat.display.sheet import contact_sheet
from livefeat.errors import InputError
from livefeat.runs.crops import encode_image
from livefeat.runs.settings import Settings
from livefeat.sources.frame import Frame
from livefeat.sources.inputs import PHOTO_SUFFIXES, find_media
from livefeat.sources.photo import read_photo
from livefeat.sources.video import VideoFile
from livefeat.vision.face import Face
from livefeat.vision.landmarks import Array, default_min_face

ENOUGH = 3
"""The fewest crops that make an enrollment."""
_SHEET_SIDE = 256


@dataclass
class Goal:
    """What to collect: `count` crops in all, of which the enrollment already has `held`."""

    framing: Framing
    count: int
    model: str | None = None
    held: list[Crop] = field(default_factory=list)
    deleted: list[Crop] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._looks = [look_of(crop, image) for crop in self.held if (image := crop.image()) is not None]

    @property
    def needed(self) -> int:
        return max(ENOUGH - len(self.held), 1)

    def choose(self, candidates: Sequence[Candidate]) -> list[Crop]:
        return [chosen.crop for chosen in choose(candidates, self.count - len(self.held), self._looks, self.deleted)]


@dataclass
class Harvest:
    """What a source gave."""

    unit: str
    """What it is made of: frames or photos."""
    seen: int = 0
    passed: int = 0
    failures: Counter[str] = field(default_factory=Counter)
    crops: list[Crop] = field(default_factory=list)
    skipped: list[tuple[str, tuple[str, ...]]] = field(default_factory=list)
    """Photos, with the checks that each failed."""
    warnings: list[str] = field(default_factory=list)
    person: Person | None = None
    others: list[Person] = field(default_factory=list)


def face_finder(model: str | None, *, still: bool = False) -> Callable[[Frame], list[Face]]:
    """A search that reaches below the smallest face to enroll, even in a frame where the default would not."""
    tracker_for(Settings(model))  # a bad model is reported before any work
    finder = None

    def find(frame: Frame) -> list[Face]:
        nonlocal finder
        if still or finder is None:
            smallest = min(default_min_face(frame.picture.width, frame.picture.height), 0.8 * SMALLEST_EYE_DISTANCE)
            finder = tracker_for(Settings(model, min_face=smallest), still=still)
        return finder(frame)

    return find


def from_photos(path: Path, goal: Goal) -> Harvest:
    """A folder of photos, or one photo. The user vouches that they all show the same person."""
    media = find_media(path)[0] if path.is_dir() else [path]
    photos = [file for file in media if file == path or file.suffix.lower() in PHOTO_SUFFIXES]
    if not photos:
        raise InputError(f"{path} holds no photos" + ("; to enroll from a video, name the file" if media else ""))
    harvest, find = Harvest("photo"), face_finder(goal.model, still=True)
    harvest.warnings = [f"{file}: not a photo" for file in sorted(set(media) - set(photos))]
    candidates: list[Candidate] = []
    with Dashboard(path.name, lambda: Status(harvest.seen, progress=harvest.seen / len(photos))):
        for photo in photos:
            name = photo.name if photo == path else photo.relative_to(path).as_posix()
            harvest.seen += 1
            try:
                picture = read_photo(photo)
            except InputError as error:
                harvest.warnings.append(str(error))
                harvest.failures["unreadable"] += 1
                continue
            faces = find(Frame(0, 0.0, picture, 0.0))
            if len(faces) != 1:
                failed: tuple[str, ...] = ("several" if faces else "no_face",)
            elif not (failed := (quality := assess(picture, faces[0])).failed):
                candidates.append(candidate_of(picture, faces[0], quality, goal.framing, name))
                continue
            harvest.failures.update(failed)
            harvest.skipped.append((name, failed))
    harvest.passed, harvest.crops = len(candidates), goal.choose(candidates)
    return harvest


def harvest_of(collector: Collector, person: Person | None, goal: Goal) -> Harvest:
    collector.finish()
    harvest = Harvest("frame", collector.frames, failures=collector.unfollowed.copy(), person=person)
    harvest.others = [other for other in collector.people.values() if other is not person and other.frames >= ENOUGH]
    harvest.failures["other"] += sum(other.followed for other in collector.people.values() if other is not person)
    if person:
        harvest.failures.update(person.failures)
        harvest.passed, harvest.crops = person.passed, goal.choose(person.candidates())
    return harvest


def from_video(path: Path, goal: Goal, picked: int | None = None) -> Harvest:
    """The `picked` id, or else the person who is alone in view the longest."""
    source = VideoFile(path)
    collector = Collector(source.name, goal.framing, picked)

    def write(frame: Frame, faces: list[Face]) -> None:
        collector.see(frame, faces)

    Watch(source, face_finder(goal.model), None, Preview()).run(write, drop=False)
    harvest = harvest_of(collector, collector.longest, goal)
    harvest.warnings = [f"{source.name}: {warning}" for warning in source.warnings]
    return harvest


def thumbnails(crops: Sequence[Crop]) -> list[Array]:
    """Small enough to show. A crop that cannot be decoded is black."""
    images = (crop.image() for crop in crops)
    return [np.zeros((112, 112, 3), np.uint8) if image is None else _shrunk(image) for image in images]


def _shrunk(image: Array) -> Array:
    return image if len(image) <= _SHEET_SIDE else cv2.resize(image, (_SHEET_SIDE,) * 2, interpolation=cv2.INTER_AREA)


def sheet_of(crops: Sequence[Crop]) -> bytes:
    """The contact sheet as a JPEG, with each crop's file name under it."""
    return encode_image(contact_sheet(thumbnails(crops), [os.path.basename(crop.file) for crop in crops]))
