"""`detect` for a lone picture, and `Tracker` for a sequence of frames."""

import math
import os
from collections import deque
from numbers import Integral

import numpy as np

from livefeat.model_file import load_model
from livefeat.tracking.faces import make_face
from livefeat.tracking.identity import weight_of
from livefeat.tracking.people import CLEAR, Grouping, People, Sightings
from livefeat.tracking.schedule import SearchScheduler, around
from livefeat.tracking.track import Track
from livefeat.vision.acquire.acquisition import acquire, acquire_in_photo, stands_alone
from livefeat.vision.face import Face, Origin
from livefeat.vision.fit.fitting import Fit, fit_tracked_faces, take_views
from livefeat.vision.landmarks import Array, default_min_face
from livefeat.vision.model import verdict as v
from livefeat.vision.model.parts import Model
from livefeat.vision.picture import Picture, as_picture

SMALLEST_MIN_FACE = 8
MAX_FACES = 500
_SOUGHT_FOR = 1.5
"""Seconds for which a lost face is sought in its own place, and may be continued there."""
_USUAL_INTERVAL = 1 / 30
"""Seconds that a frame counts for where its time is that of the frame before."""


def _check_limits(max_faces: int, min_face: float | None) -> None:
    if not isinstance(max_faces, Integral):
        raise TypeError(f"max_faces must be a whole number, not {max_faces!r}")
    if not 1 <= max_faces <= MAX_FACES:
        raise ValueError(f"max_faces must be from 1 to {MAX_FACES}, not {max_faces}")
    if min_face is not None and not SMALLEST_MIN_FACE <= min_face < math.inf:
        raise ValueError(f"min_face must be at least {SMALLEST_MIN_FACE} pixels, not {min_face}")


def detect(
    image: Array | Picture,
    *,
    model: str | os.PathLike[str] | None = None,
    max_faces: int = MAX_FACES,
    min_face: float | None = None,
) -> list[Face]:
    """The faces in a BGR or grey uint8 picture, the surest first, with ids from 1.

    `model` is the path of a model of your own. `min_face` is the smallest face to search for, as `Face.size` in
    pixels; by default 1/80 of the shorter side, and at least 12.
    """
    _check_limits(max_faces, min_face)
    picture, parts = as_picture(image), load_model(model)
    smallest = min_face or default_min_face(picture.width, picture.height, still=True)
    found = acquire_in_photo(parts, picture, smallest, max_faces)
    return [
        make_face(
            parts,
            face.fit,
            face.origin,
            id=number,
            track=number,
            points=face.fit.points,
            modes=face.fit.verdict[v.MODES],
            state="acquired",
            blended=False,
        )
        for number, face in enumerate(found, 1)
    ]


class Tracker:
    """Follows faces through the frames of one video, and gives each person one id.

    The options are those of `detect`, but `min_face` is by default 1/40 of the shorter side, and at least 12. With
    `smooth` off, `Face.points` equals `Face.raw_points`. One tracker serves one thread at a time.
    """

    def __init__(
        self,
        *,
        model: str | os.PathLike[str] | None = None,
        max_faces: int = MAX_FACES,
        min_face: float | None = None,
        smooth: bool = True,
    ) -> None:
        _check_limits(max_faces, min_face)
        self._model = load_model(model)
        self._max_faces, self._min_face, self._smooth = max_faces, min_face, smooth
        self._people = People(self._model.thresholds)
        self._followed: list[Track] = []
        self._lost: deque[Track] = deque()
        self._size: tuple[int, int] | None = None
        self._frame, self._stated, self._repeats = -1, -math.inf, 0.0

    def update(self, image: Array | Picture, time: float) -> list[Face]:
        """The faces seen in this frame, by id. `time` is in seconds, and must not go backwards."""
        picture, time = as_picture(image), self._tick(time)
        if self._size != (picture.width, picture.height):
            self._size = picture.width, picture.height
            self._scheduler = SearchScheduler(self._min_face or default_min_face(*self._size, still=False))
            self._lose(self._followed)
            self._followed = []
        count = len(self._followed)
        unsure, found = self._follow(picture, time)
        self._search(picture, time, found, disturbed=len(self._followed) < count)
        if found or unsure:
            self._identify(found, unsure, time)
        return [track.face() for track in self._followed]

    def reacquire(self) -> None:
        """Let go of every face, so that the next frame finds them anew. People keep their ids."""
        self._size = None

    def regroup(self) -> Grouping:
        """Group all tracks so far into people, with all the evidence."""
        return self._people.regroup()

    def _tick(self, time: float) -> float:
        """A time that rises with every frame."""
        if not math.isfinite(time) or time < self._stated:
            raise ValueError(f"time must be finite and must not go backwards: got {time} after {self._stated}")
        if time - self._stated < 1e-4:
            self._repeats += _USUAL_INTERVAL
        self._frame, self._stated = self._frame + 1, float(time)
        return self._stated + self._repeats

    def _follow(self, picture: Picture, time: float) -> tuple[list[Track], list[tuple[Fit, Origin]]]:
        """Move the tracks on. Returns those seen clearly for the first time, and faces that took a track's place."""
        tracks = self._followed
        fits, moved = _fit_tracks(self._model, picture, tracks, time)
        if len(fits) > 1:
            fits = _without_doubles(tracks, fits)
        due = [i for i, fit in fits.items() if tracks[i].identity.needs_describing(fit, time)]
        descriptors = dict(zip(due, self._describe([fits[i] for i in due]), strict=True)) if due else {}

        self._followed, unsure, replacements = [], [], []
        for i, track in enumerate(tracks):
            if i in fits and (i not in descriptors or track.identity.is_shown_by(fits[i], descriptors[i])):
                was_unclear = track.sightings.weight < CLEAR
                track.advance(fits[i], descriptors.get(i), time, self._smooth, refitted=i not in moved)
                self._followed.append(track)
                if was_unclear and track.sightings.weight >= CLEAR:
                    unsure.append(track)
            else:
                track.identity.end(fits.get(i), descriptors.get(i))
                self._lose([track])
                if i in fits and fits[i].outputs[v.FACE] > self._model.thresholds.sure:
                    replacements.append((fits[i], track.origin))
        return unsure, replacements

    def _lose(self, tracks: list[Track]) -> None:
        for track in tracks:
            self._people.finish(track.sightings)
        self._lost += tracks

    def _search(self, picture: Picture, time: float, found: list[tuple[Fit, Origin]], disturbed: bool) -> None:
        """Add to `found`: one lost face a frame in its own place, and then whatever the schedule turns up."""
        limits, known = self._model.thresholds, [track.fit.registration for track in self._followed]
        areas = self._scheduler.areas(picture, known, time, disturbed)
        searches = [
            (area, limits.video_place if area.scouted else limits.photo_place, limits.video_face) for area in areas
        ]
        if not (searches or self._lost):
            return
        known += [fit.registration for fit, _ in found]
        self._lost = deque(
            t for t in self._lost if time - t.seen < _SOUGHT_FOR or t.sightings.last_frame == self._frame - 1
        )
        if self._lost:
            self._lost.rotate(-1)
            lost, absent = self._lost[-1].fit.registration, time - self._lost[-1].seen
            # It is sought for little longer than it was known, so that a false alarm costs little.
            worth_it = absent < 0.2 + 3 * (self._lost[-1].seen - self._lost[-1].born) and stands_alone(lost, known)
            if worth_it and (area := around(picture, lost, absent)):
                searches.insert(0, (area, limits.photo_place, limits.photo_face))
        for area, place, face in searches:
            if limit := self._max_faces - len(known):
                for new in acquire(
                    self._model, picture, area, least_place=place, least_face=face, known=known, limit=limit
                ):
                    known.append(new.fit.registration)
                    found.append((new.fit, new.origin))

    def _identify(self, found: list[tuple[Fit, Origin]], unsure: list[Track], time: float) -> None:
        """Start a track for each face found, and say who they and the `unsure` ones are."""
        new = []
        for (fit, origin), descriptor in zip(found, self._describe([fit for fit, _ in found]), strict=True):
            before = self._predecessor(fit)
            weight = weight_of(fit, self._model.thresholds)
            sightings = self._people.start(self._frame, weight * descriptor, weight, before)
            new.append(Track(self._model, fit, origin, sightings, time))
        people, ids = self._people.count, [track.sightings.person for track in unsure + new]
        present = {track.sightings.person for track in self._followed}
        self._people.recognise([track.sightings for track in unsure + new], present)
        for track, before_id in zip(unsure + new, ids, strict=True):
            if before_id != track.sightings.person <= people:
                track.state = "reacquired"
        self._followed = sorted(self._followed + new, key=lambda track: track.sightings.person)
        present = {track.sightings.person for track in self._followed}
        self._lost = deque(track for track in self._lost if track.sightings.person not in present)

    def _describe(self, fits: list[Fit]) -> list[Array]:
        return list(self._model.descriptor(np.array([fit.view for fit in fits]))) if fits else []

    def _predecessor(self, fit: Fit) -> Sightings | None:
        """The track lost in this shot that was nearest to this face in place and size, if one was near."""
        to_face_space = fit.registration.inverse()
        lost = (track for track in self._lost if track.seen >= self._scheduler.last_cut)
        distances = {track.sightings: to_face_space.after(track.fit.registration).size() for track in lost}
        return min((track for track in distances if distances[track] < 2), key=distances.__getitem__, default=None)


def _fit_tracks(model: Model, picture: Picture, tracks: list[Track], time: float) -> tuple[dict[int, Fit], set[int]]:
    """The fit of each track that is still there, and which of those have only moved since their keyframe."""
    if not tracks:
        return {}, set()
    viewpoints = [track.viewpoint(time) for track in tracks]
    fine, views = take_views(picture, viewpoints)
    fits = {}
    for i, track in enumerate(tracks):
        if track.keyframe and (fit := track.keyframe.follow(views[i], viewpoints[i])):
            fits[i] = fit
    moved = set(fits)
    if changed := [i for i in range(len(tracks)) if i not in moved]:
        taken = (fine[changed], views[changed]) if moved else (fine, views)
        narrow_eyed = {i for i in changed if tracks[i].narrow_eyed}
        fits |= fit_tracked_faces(model, picture, {i: viewpoints[i] for i in changed}, taken, narrow_eyed)
    return fits, moved


def _without_doubles(tracks: list[Track], fits: dict[int, Fit]) -> dict[int, Fit]:
    """Where two tracks end on one face, it goes to the one that had less far to go."""
    kept: dict[int, Fit] = {}
    for i in sorted(fits, key=lambda i: tracks[i].fit.registration.inverse().after(fits[i].registration).size()):
        if stands_alone(fits[i].registration, (fit.registration for fit in kept.values())):
            kept[i] = fits[i]
    return kept
