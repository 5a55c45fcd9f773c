"""An enrollment in the making: what it holds already, what it still needs, and its saving."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from livefeat.app.enroll.manifest import Crop, Enrollment, Framing
from livefeat.app.enroll.report import EnrollmentError, Report
from livefeat.app.enroll.select import Candidate, appearance_of, choose
from livefeat.app.enroll.store import EnrollmentFolder
from livefeat.crops.align import PRESETS
from livefeat.crops.quality import GOOD_EYE_DISTANCE
from livefeat.errors import OutputError
from livefeat.exports.wording import counted
from livefeat.tracking.people import describe, strangers
from livefeat.vision.face import Face
from livefeat.vision.geometry import transform
from livefeat.vision.landmarks import POINT_COUNT, Array
from livefeat.vision.picture import ArrayPicture

DEFAULT_COUNT, MOST_CROPS = 10, 100
ENOUGH = 3
"""The crops that a video or camera must give. Photos were chosen by someone, so one will do."""


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keywords of `enroll` and `Enroller`, named as the command's options are."""

    count: int | None = None
    add: bool = False
    replace: bool = False
    same_person: bool = False
    preset: str = "arcface"
    size: int | None = None
    margin: float = 0.0
    crop_format: str = "jpg"
    quality: int = 95
    model: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        if self.add and self.replace:
            raise ValueError("add and replace exclude each other")
        if self.count is not None and not (isinstance(self.count, int) and 1 <= self.count <= MOST_CROPS):
            raise ValueError(f"count must be a whole number from 1 to {MOST_CROPS}, not {self.count!r}")
        if self.preset not in PRESETS:
            raise ValueError(f"preset must be one of {', '.join(PRESETS)}, not {self.preset!r}")
        self.framing.check()

    @property
    def framing(self) -> Framing:
        size = PRESETS[self.preset].side if self.size is None else self.size
        return Framing(self.preset, size, self.margin, self.crop_format, self.quality)


class Draft:
    """Keeps other runs away from its name until it is closed. Nothing changes on disk before `save`."""

    def __init__(self, name: str, out: str | os.PathLike[str], options: Options) -> None:
        self.options, self.model = options, None if options.model is None else os.fspath(options.model)
        self._folder = EnrollmentFolder(Path(out), name)
        self.name = self._folder.name
        with ExitStack() as claim:
            self._earlier = claim.enter_context(self._folder.claim())
            if self._earlier and not (options.add or options.replace):
                raise OutputError(f"{self.name} is already enrolled in {self._folder.path}; use --add or --replace")
            fresh = Enrollment(name=self.name, folder=self._folder.path, framing=options.framing, crops=[])
            self._base = self._earlier if self._earlier and options.add else fresh
            self.framing, held = self._base.framing, self._base.crops
            count = options.count or DEFAULT_COUNT + (len(held) if len(held) >= DEFAULT_COUNT else 0)
            if count <= len(held):
                raise OutputError(f"{self.name} already has {len(held)} crops; raise --count, or delete some of them")
            self._room = count - len(held)
            self.needed = min(max(ENOUGH - len(held), 1), self._room)
            """The new crops that a video or camera must give."""
            self._appearances = [appearance_of(crop, crop.image) for crop in held]
            self._claim: ExitStack | None = claim.pop_all()

    def close(self) -> None:
        if self._claim:
            self._claim.close()
            self._claim = None

    def choose(self, candidates: Sequence[Candidate]) -> list[Crop]:
        return [chosen.crop for chosen in choose(candidates, self._room, self._appearances, self._base.deleted)]

    def describe(self, crop: Crop) -> Array:
        face = Face(
            id=1,
            track=1,
            points=transform(crop.matrix, crop.points),
            visible=np.ones(POINT_COUNT, bool),
            score=1.0,
            pose=crop.pose._replace(roll=0.0),
            eye_openness=crop.scores["eye_openness"],
        )
        return describe(ArrayPicture(crop.image), face, self.model)

    def strangers(self, descriptors: Sequence[Array]) -> list[int]:
        """The indices of those who are not the enrollment's person or, in a new one, not the person that most show."""
        if self.options.same_person:
            return []
        held = [self.describe(crop) for crop in self._base.crops]
        found = [index - len(held) for index in strangers([*held, *descriptors], trusted=len(held), model=self.model)]
        if found and not held and 2 * len(found) >= len(descriptors):
            return list(range(len(descriptors)))  # With no majority, nobody can tell who is meant.
        return found

    def save(self, crops: list[Crop], report: Report) -> Enrollment:
        """Add the crops and close. If they are too few, raise EnrollmentError, with the causes as its notes."""
        if self._claim is None:
            raise ValueError("the enrollment is closed")
        report.added, base = len(crops), self._base
        if len(crops) < (needed := 1 if report.unit == "photo" else self.needed):
            outcome = f"nothing was added to {self.name}" if base.crops else f"{self.name} was not enrolled"
            units = counted(report.seen, report.unit)
            error = EnrollmentError(f"{outcome}: {len(crops)} usable of {units}, and it takes {needed}")
            error.report = report
            for line in (*report.causes(), *report.remarks()):
                error.add_note(line)
            raise error
        enrollment = Enrollment(
            name=self.name,
            folder=base.folder,
            framing=self.framing,
            crops=base.crops + crops,
            created=base.created,
            report=report,
        )
        self._folder.save(enrollment, self._earlier)
        self.close()
        report.warnings += self._advice(enrollment.crops, crops)
        return enrollment

    def _advice(self, crops: list[Crop], new: list[Crop]) -> list[str]:
        advice = []
        if self.framing != self.options.framing:
            preset, size, margin, suffix, _ = self.framing
            advice.append(f"New crops match the earlier ones: {preset}, {size} px, margin {margin:g}, {suffix}.")
        if len(crops) < min(ENOUGH, self.options.count or ENOUGH):
            advice.append(f"More crops are better: a recogniser gains much from {ENOUGH} or more. --add takes them.")
        if (widest := max(crop.scores["eye_distance"] for crop in new)) < GOOD_EYE_DISTANCE:
            advice.append(f"The face has {widest:.0f} px between the eyes; {GOOD_EYE_DISTANCE:.0f} would serve better.")
        return advice
