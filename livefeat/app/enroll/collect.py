"""Gathers good crops from a video or camera, and keeps each person's apart."""

import math
from collections import Counter, deque
from dataclasses import dataclass, field

import numpy as np

from livefeat.app.enroll.select import Candidate, candidate_of, thin
from livefeat.app.enroll.store import Framing
from livefeat.crops.align import crop_matrix
from livefeat.crops.quality import assess
from livefeat.sources.frame import Frame
from livefeat.vision.face import Face
from livefeat.vision.geometry import transform

POOL_SIZE = 120
"""The most candidates held for one person, so that memory does not grow with the recording."""
MOMENT_SECONDS = 0.1
"""Of the frames within this time, only the best is held."""
GONE_SECONDS = 6.0
"""Longer than the tracker keeps an id for someone out of sight."""
GUARDS = {"occlusion": 0.4, "eyes": 0.15, "unsteady": 0.1}
"""Seconds before and after a fault that are refused with it. A hand is in the crop before it covers a point, lids are
half down before they are shut, and an id is least certain where it begins and ends."""
OPEN_SHARE = 0.75
"""The share of a person's own usual eye openness under which their eyes count as closing."""

_LONGEST_GUARD = max(GUARDS.values())


@dataclass(eq=False)
class Person:
    """What is known of one id."""

    id: int
    first: float
    side: str
    """Where in the frame they appeared."""
    last: float = -math.inf
    frames: int = 0
    followed: int = 0
    """Frames in which they were alone in view, or picked."""
    passed: int = 0
    failures: Counter[str] = field(default_factory=Counter)
    pool: list[Candidate] = field(default_factory=list)
    _waiting: deque[tuple[float, Candidate]] = field(default_factory=deque)
    _guarded: dict[str, float] = field(default_factory=dict)
    _openness: deque[float] = field(default_factory=lambda: deque(maxlen=1000))

    def guard(self, check: str, time: float) -> None:
        """Refuse the frames around a fault."""
        self._guarded[check] = time + GUARDS[check]
        while self._waiting and self._waiting[-1][0] > time - GUARDS[check]:
            self._waiting.pop()
            self.failures[check] += 1

    def guarded(self, time: float) -> tuple[str, ...]:
        return tuple(check for check, until in self._guarded.items() if time < until)

    def offer(self, candidate: Candidate, time: float) -> None:
        self._openness.append(candidate.crop.scores["eye_openness"])
        self._waiting.append((time, candidate))

    def settle(self, time: float) -> None:
        """Accept the candidates that no later fault can reach."""
        while self._waiting and self._waiting[0][0] <= time - _LONGEST_GUARD:
            taken, candidate = self._waiting.popleft()
            self.passed += 1
            last = self.pool[-1].crop if self.pool else None
            if last is None or (last.time or 0) // MOMENT_SECONDS != taken // MOMENT_SECONDS:
                self.pool.append(candidate)
            elif candidate.crop.score > last.score:
                self.pool[-1] = candidate
            if len(self.pool) > POOL_SIZE:
                thin(self.pool)

    def candidates(self) -> list[Candidate]:
        if not self.pool:
            return []
        closing = OPEN_SHARE * np.percentile(self._openness, 75)
        return [candidate for candidate in self.pool if candidate.crop.scores["eye_openness"] >= closing]

    def forget_crops(self) -> None:
        self.pool.clear()
        self._openness.clear()


class Collector:
    """Follows the `picked` id, or else whoever is alone in view."""

    def __init__(self, source: str, framing: Framing, picked: int | None = None) -> None:
        self.picked = picked
        self.frames = 0
        self.people: dict[int, Person] = {}
        self.kept: Person | None = None
        """Someone whose crops are held on to when they have gone, as are those of `longest`."""
        self.longest: Person | None = None
        """The person followed in the most frames; of equals, the first."""
        self.unfollowed: Counter[str] = Counter()
        """The frames in which nobody was followed, by cause."""
        self._source, self._framing = source, framing
        self._recent: dict[int, Person] = {}
        self._before = -math.inf

    def see(self, frame: Frame, faces: list[Face]) -> tuple[Face | None, tuple[str, ...]]:
        """Take in the next frame. Returns the face followed, and the checks that the frame failed."""
        self._note_people(frame, faces)
        picked = self.picked
        wanted = [face for face in faces if picked in (None, face.id)]
        if len(wanted) != 1:
            cause = "several" if wanted else "other" if faces else "no_face"
            self.unfollowed[cause] += 1
            return None, (cause,)
        face = wanted[0]
        person = self.people[face.id]
        person.followed += 1
        if self.longest is None or person.followed > self.longest.followed:
            self.longest = person

        quality = assess(frame.picture, face)
        for check in GUARDS.keys() & quality.failed:
            person.guard(check, frame.time)
        failed = quality.failed or person.guarded(frame.time)
        if not failed and any(self._intrudes(other, face) for other in faces if other is not face):
            failed = ("crowded",)
        person.failures.update(failed)
        if not failed:
            person.offer(candidate_of(frame.picture, face, quality, self._framing, self._source, frame), frame.time)
        return face, failed

    def finish(self) -> None:
        for person in self._recent.values():
            person.settle(math.inf)

    def _note_people(self, frame: Frame, faces: list[Face]) -> None:
        self.frames += 1
        for face in faces:
            if face.id not in self.people:
                third = int(3 * face.points[:, 0].mean() / frame.picture.width)
                self.people[face.id] = Person(face.id, frame.time, ("left", "middle", "right")[min(max(third, 0), 2)])
            self._recent[face.id] = person = self.people[face.id]
            if person.last < self._before:
                person.guard("unsteady", frame.time)
            person.last = frame.time
            person.frames += 1
        for person in list(self._recent.values()):
            if person.last == self._before < frame.time:
                person.guard("unsteady", person.last)
            person.settle(frame.time)
            if frame.time - person.last > GONE_SECONDS and person not in (self.longest, self.kept):
                self._recent.pop(person.id).forget_crops()
        self._before = frame.time

    def _intrudes(self, other: Face, face: Face) -> bool:
        """Whether some of another face would be in this one's crop."""
        matrix, side = crop_matrix(face.points, self._framing.preset, self._framing.size, self._framing.margin)
        inside = transform(matrix, other.points)
        return bool(((inside >= 0) & (inside < side)).all(axis=1).any())
