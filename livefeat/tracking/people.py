"""Which tracks show the same person. Descriptors live in memory only: never save one."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from livefeat.model_file import load_model
from livefeat.vision.face import Face
from livefeat.vision.fit.fitting import take_views
from livefeat.vision.landmarks import Array
from livefeat.vision.model.thresholds import Thresholds
from livefeat.vision.picture import Picture

CLEAR = 0.5
"""The weight from which descriptors are enough to tell who a face is. A frontal, uncovered view weighs 1."""
_MOST_LOOKALIKES = 20


class Grouping(NamedTuple):
    person_of_track: dict[int, int]
    """People count from 1, in the order of their first appearance."""
    lookalikes: list[tuple[int, int]]
    """Pairs of people who never share a frame and look alike, though not enough to be joined. The likest first."""
    dissolved: frozenset[int] = frozenset()
    """The frames, counted from 0, that proved to be part of a dissolve."""


@dataclass(eq=False)
class Sightings:
    """What is known of who one track shows."""

    track: int
    first_frame: int
    last_frame: int
    total: Array
    """The weighted sum of its descriptors."""
    weight: float
    predecessor: "Sightings | None" = None
    """A track that was lost in the same place a moment before, and may well be the same face."""
    person: int = 0
    dissolves: list[range] = field(default_factory=list)
    """The frames of any dissolve with which it began or ended."""


@dataclass(eq=False)
class _Group:
    total: Array
    weight: float
    frames: int
    """Bit n is set where one of its tracks is in frame n."""
    tracks: list[Sightings] = field(default_factory=list)

    def absorb(self, other: "_Group") -> None:
        self.total, self.weight = self.total + other.total, self.weight + other.weight
        self.frames |= other.frames
        self.tracks += other.tracks


def _directions(totals: Array) -> Array:
    return totals / (np.linalg.norm(totals, axis=-1, keepdims=True) + 1e-9)


def cosine(first: Array, second: Array) -> float:
    return float(first @ second) / (float(first @ first * (second @ second)) ** 0.5 + 1e-9)


def continues(track: Sightings, thresholds: Thresholds) -> bool:
    """Whether a track carries on its predecessor. Where a view is poor, place and time make up for its looks."""
    before = track.predecessor
    if before is None:
        return False
    bar = thresholds.same_person if min(track.weight, before.weight) >= CLEAR else thresholds.same_place
    return cosine(track.total, before.total) > bar


class People:
    """The people of one recording."""

    def __init__(self, thresholds: Thresholds) -> None:
        self._thresholds = thresholds
        self._tracks: list[Sightings] = []
        self._totals: list[Array] = []
        """By person, the sum over their finished tracks."""
        self._last_frames: list[int] = []

    @property
    def count(self) -> int:
        return len(self._totals)

    def start(self, frame: int, total: Array, weight: float, predecessor: Sightings | None) -> Sightings:
        self._tracks.append(Sightings(len(self._tracks) + 1, frame, frame, total, weight, predecessor))
        return self._tracks[-1]

    def finish(self, track: Sightings) -> None:
        self._totals[track.person - 1] = self._totals[track.person - 1] + track.total
        self._last_frames[track.person - 1] = track.last_frame

    def recognise(self, tracks: Sequence[Sightings], present: Collection[int]) -> None:
        """Give each track the absent person whom it shows, the surest first; or, if it has none yet, a new one."""
        claims, totals = [], _directions(np.array(self._totals))
        for track in tracks:
            cosines = totals @ _directions(track.total) if self._totals else np.empty(0)
            margins = {int(i) + 1: cosines[i] for i in np.flatnonzero(cosines > self._thresholds.same_person)}
            if track.predecessor and continues(track, self._thresholds):
                margins[track.predecessor.person] = 1 + cosines[track.predecessor.person - 1]
            claims += [(margin, person, track) for person, margin in margins.items()]
        taken, placed = set(present), set()
        for _, person, track in sorted(claims, key=lambda claim: -claim[0]):
            if track not in placed and person not in taken and self._last_frames[person - 1] < track.first_frame:
                track.person = person
                taken.add(person)
                placed.add(track)
        for track in tracks:
            if not track.person:
                self._totals.append(np.zeros_like(track.total))
                self._last_frames.append(-1)
                track.person = len(self._totals)

    def regroup(self) -> Grouping:
        """Group all tracks afresh: chains of continued tracks, joined by the cosine of their summed descriptors."""
        groups = self._joined(sorted(self._chains(), key=lambda chain: -chain.weight))
        while len(fewer := self._joined(groups)) < len(groups):
            groups = fewer
        groups.sort(key=lambda group: min(track.track for track in group.tracks))
        people = {track.track: person for person, group in enumerate(groups, 1) for track in group.tracks}
        dissolved = frozenset(frame for track in self._tracks for frames in track.dissolves for frame in frames)
        return Grouping(dict(sorted(people.items())), self._lookalikes(groups), dissolved)

    def _chains(self) -> list[_Group]:
        chains: dict[Sightings, _Group] = {}
        for track in self._tracks:
            frames = (2 << track.last_frame) - (1 << track.first_frame)
            chains[track] = alone = _Group(track.total, track.weight, frames, [track])
            if (
                track.predecessor
                and continues(track, self._thresholds)
                and not chains[track.predecessor].frames & frames
            ):
                chains[track] = chains[track.predecessor]
                chains[track].absorb(alone)
        return list(dict.fromkeys(chains.values()))

    def _joined(self, candidates: list[_Group]) -> list[_Group]:
        """Each joins the likest of those before it that clears the bar and never shares a frame with it."""
        groups: list[_Group] = []
        directions = _directions(np.array([candidate.total for candidate in candidates]))
        for candidate, direction in zip(candidates, directions.copy(), strict=True):
            cosines = directions[: len(groups)] @ direction
            alike = sorted(np.flatnonzero(cosines > self._thresholds.same_person), key=lambda i: -cosines[i])
            index = next((i for i in alike if not groups[i].frames & candidate.frames), len(groups))
            if index < len(groups):
                groups[index].absorb(candidate)
            else:
                groups.append(candidate)
            directions[index] = _directions(groups[index].total)
        return groups

    def _lookalikes(self, groups: list[_Group]) -> list[tuple[int, int]]:
        directions, pairs = _directions(np.array([group.total for group in groups])), []
        for second, group in enumerate(groups):
            cosines = directions[:second] @ directions[second]
            alike = np.flatnonzero(cosines > self._thresholds.same_place).tolist()
            pairs += [
                (-cosines[first], first + 1, second + 1) for first in alike if not groups[first].frames & group.frames
            ]
        return [(first, second) for _, first, second in sorted(pairs)[:_MOST_LOOKALIKES]]


def describe(picture: Picture, face: Face, model: str | os.PathLike[str] | None = None) -> Array:
    """A unit vector that is alike for pictures of one person: the mean of the face's and its mirror image's."""
    parts = load_model(model)
    view = take_views(picture, parts.topology.similarities(face.points[None], np.array([face.pose.yaw])))[1]
    return _directions(parts.descriptor(np.concatenate((view, view[:, :, ::-1]))).sum(axis=0))


def strangers(
    descriptors: Sequence[Array], *, trusted: int = 0, model: str | os.PathLike[str] | None = None
) -> list[int]:
    """The indices of the descriptors that show someone else than the rest do, or than the first `trusted` ones.

    Those that are left make a group in which each resembles the sum of the others.
    """
    bar, vectors = load_model(model).thresholds.same_enrollment, np.array(descriptors)
    if trusted:
        return [i for i in range(trusted, len(vectors)) if cosine(vectors[i], vectors[:trusted].sum(axis=0)) < bar]
    group = list(range(len(vectors)))
    while len(group) > 1:
        total = vectors[group].sum(axis=0)
        # Of two that disagree, the later one goes.
        likeness, worst = min((round(cosine(vectors[i], total - vectors[i]), 5), -i) for i in group)
        if likeness >= bar:
            break
        group.remove(-worst)
    return sorted(set(range(len(vectors))) - set(group))
