"""Gathers good crops from a video or camera, and keeps each track's apart until it is known whose they are."""

import math
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, replace

import numpy as np

from livefeat.app.enroll.checks import is_crowded, lone_face
from livefeat.app.enroll.manifest import Framing
from livefeat.app.enroll.select import Candidate, candidate_of, thin
from livefeat.crops.quality import assess
from livefeat.sources.frame import Frame
from livefeat.tracking.people import Grouping
from livefeat.vision.face import Face

POOL_SIZE, MOST_CANDIDATES = 120, 1000
"""The most candidates held for one track and for all, so that memory does not grow with the recording."""
MOMENT_SECONDS = 0.1
"""Of the frames within this time, only the best is held."""
GUARDS = {"occlusion": 0.4, "blended": 0.3, "eyes": 0.15, "unsteady": 0.1}
"""Seconds before and after a fault that are refused with it. A hand is in the crop before it covers a point, a
cross-fade starts faintly, lids are half down before they are shut, and a track is least certain at its ends."""
OPEN_SHARE = 0.75
"""The share of a person's own usual eye openness under which their eyes count as closing."""

_LONGEST_GUARD = max(GUARDS.values())


class TrackCrops:
    """What one track has given."""

    def __init__(self, face: Face, frame: Frame) -> None:
        self.number, self.person = face.track, face.id
        self.first, self.last = frame.time, -math.inf
        third = int(3 * face.points[:, 0].mean() / frame.picture.width)
        self.side = ("left", "middle", "right")[min(max(third, 0), 2)]
        self.frames = self.alone = self.passed = 0
        self.failures: Counter[str] = Counter()
        self.pool: list[Candidate] = []
        self._waiting: deque[tuple[float, Candidate]] = deque()
        self._guarded_until: dict[str, float] = {}
        self._openness: deque[float] = deque(maxlen=1000)

    def guard(self, check: str, time: float) -> None:
        """Refuse the frames around a fault."""
        self._guarded_until[check] = time + GUARDS[check]
        while self._waiting and self._waiting[-1][0] > time - GUARDS[check]:
            self._waiting.pop()
            self.failures[check] += 1

    def guarded(self, time: float) -> tuple[str, ...]:
        return tuple(check for check, until in self._guarded_until.items() if time < until)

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


@dataclass
class Person:
    id: int
    tracks: list[TrackCrops]
    """In the order of their starts."""
    dissolved: frozenset[int] = frozenset()
    """The frames that give no crop."""

    def __str__(self) -> str:
        first, last = self.tracks[0], max(track.last for track in self.tracks)
        return f"face {self.id}, from {first.first:.1f} to {last:.1f} s, first at the {first.side}"

    @property
    def frames(self) -> int:
        return sum(track.frames for track in self.tracks)

    @property
    def alone(self) -> int:
        """Frames in which any other face was in the background."""
        return sum(track.alone for track in self.tracks)

    def candidates(self) -> list[Candidate]:
        return [each for track in self.tracks for each in track.candidates() if each.frame not in self.dissolved]


class Collector:
    def __init__(self, source: str, framing: Framing) -> None:
        self.frames = self.empty_frames = 0
        self._source, self._framing = source, framing
        self._tracks: dict[int, TrackCrops] = {}
        self._in_view: list[TrackCrops] = []
        self._holders: list[TrackCrops] = []
        """The tracks that hold candidates."""

    def add(self, frame: Frame, faces: list[Face]) -> dict[int, tuple[str, ...]]:
        """Take in the next frame. Returns the checks that each face failed, by id."""
        self.frames += 1
        self.empty_frames += not faces
        self._follow(frame, faces)
        if alone := lone_face(faces):
            self._tracks[alone.track].alone += 1
        failures = {face.id: self._judge(frame, face, faces) for face in faces}
        self._share_room()
        return failures

    def finish(self) -> None:
        for track in self._in_view:
            track.settle(math.inf)

    def people(self, grouping: Grouping | None = None) -> dict[int, Person]:
        """By id: as the tracker gave them on the way, or as `grouping` has them."""
        tracks = defaultdict(list)
        for track in self._tracks.values():
            tracks[grouping.person_of_track[track.number] if grouping else track.person].append(track)
        dissolved = grouping.dissolved if grouping else frozenset()
        return {person: Person(person, theirs, dissolved) for person, theirs in tracks.items()}

    def _follow(self, frame: Frame, faces: list[Face]) -> None:
        before, self._in_view = self._in_view, []
        for face in faces:
            if face.track not in self._tracks:
                self._tracks[face.track] = TrackCrops(face, frame)
            track = self._tracks[face.track]
            if track not in before:
                track.guard("unsteady", frame.time)
            track.person, track.last = face.id, frame.time
            track.frames += 1
            track.settle(frame.time)
            self._in_view.append(track)
        for track in before:
            if track not in self._in_view:
                track.guard("unsteady", track.last)
                track.settle(math.inf)
        self._holders = [track for track in dict.fromkeys((*self._holders, *before)) if track.pool]

    def _judge(self, frame: Frame, face: Face, faces: list[Face]) -> tuple[str, ...]:
        track, quality = self._tracks[face.track], assess(frame.picture, face)
        for check in GUARDS:
            if check in quality.failed:
                track.guard(check, frame.time)
        failed = quality.failed or track.guarded(frame.time)
        if not failed and is_crowded(face, faces, self._framing):
            failed = ("crowded",)
        track.failures.update(failed)
        if not failed:
            candidate = candidate_of(frame.picture, face, quality, self._framing, self._source, frame)
            track.offer(replace(candidate, frame=self.frames - 1), frame.time)
        return failed

    def _share_room(self) -> None:
        """Past the limit, each track keeps candidates in proportion to its length."""
        for _ in range(sum(len(track.pool) for track in self._holders) - MOST_CANDIDATES):
            thin(max(self._holders, key=lambda track: len(track.pool) / track.frames).pool)
