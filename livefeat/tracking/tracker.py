"""`detect` for a lone picture, and `Tracker` for a sequence of frames."""

import math
import os
from collections.abc import Collection
from operator import attrgetter

from livefeat.model_file import load_model
from livefeat.tracking.identity import Look
from livefeat.tracking.lookout import Lookout, around
from livefeat.tracking.people import Grouping
from livefeat.tracking.track import Track, make_face
from livefeat.vision.acquisition import NEW_FACE, Acquired, acquire, stands_alone
from livefeat.vision.face import Face
from livefeat.vision.fitting import follow_faces
from livefeat.vision.geometry import Similarity
from livefeat.vision.landmarks import Array
from livefeat.vision.picture import Picture, as_picture
from livefeat.vision.places import GLANCE, INSIST, INSIST_BRIEFLY, Effort
from livefeat.vision.search import Area, frame_area

SMALLEST_MIN_FACE = 8
MAX_FACES = 500
_SOUGHT_NEARBY_FOR, _REMEMBERED_FOR = 1.0, 5.25
"""Seconds after a face was last seen."""
_INSIST_EVERY = 0.09
"""The most seconds between the searches that would find a lost face half covered. They thin out to this."""
_HELD_BACK_FOR, _COMPARED_FOR = 0.065, 2.0
"""Seconds after a face was found."""
_ID = attrgetter("id")


def _check_limits(max_faces: int, min_face: float | None) -> None:
    if not max_faces >= 1:
        raise ValueError(f"max_faces must be at least 1, not {max_faces}")
    if min_face is not None and not SMALLEST_MIN_FACE <= min_face < math.inf:
        raise ValueError(f"min_face must be at least {SMALLEST_MIN_FACE} pixels, not {min_face}")


def _is_sought(lost: Track, seen: Collection[Track], time: float) -> bool:
    """Whether a lost face is worth a search of its own: no other is in its place, and it is not long gone.

    It is sought for little longer than it was known, so that a false alarm costs little.
    """
    patience = min(_SOUGHT_NEARBY_FOR if seen else _REMEMBERED_FOR, 0.2 + 3 * (lost.seen - lost.first_seen))
    return time - lost.seen <= patience and all(abs(t.centre - lost.centre) > 0.6 * abs(t.factor) for t in seen)


def detect(
    image: Array | Picture,
    *,
    model: str | os.PathLike[str] | None = None,
    max_faces: int = 8,
    min_face: float | None = None,
) -> list[Face]:
    """The faces in a BGR or grey uint8 picture, the surest first, with ids from 1.

    `model` is the path of a model of your own. `min_face` is the smallest face to search for, as `Face.size` in
    pixels; by default 1/18 of the shorter side, and at least 20.
    """
    _check_limits(max_faces, min_face)
    picture = as_picture(image)
    found = acquire(
        load_model(model), picture, frame_area(picture.width, picture.height, min_face), [], max_faces, INSIST
    )
    return [make_face(n, fit, triplet, fit.points, "acquired") for n, (fit, triplet) in enumerate(found, 1)]


class Tracker:
    """Follows faces through the frames of one video. The options are those of `detect`.

    With `smooth` off, `Face.points` equals `Face.raw_points`. One tracker serves one thread at a time.
    """

    def __init__(
        self,
        *,
        model: str | os.PathLike[str] | None = None,
        max_faces: int = 8,
        min_face: float | None = None,
        smooth: bool = True,
    ) -> None:
        _check_limits(max_faces, min_face)
        self._model = load_model(model)
        self._max_faces, self._min_face, self._smooth = max_faces, min_face, smooth
        self._tracks: list[Track] = []
        self._lookout: Lookout | None = None
        self._time = self._insisted = -math.inf
        self._last_id = 0

    def update(self, image: Array | Picture, time: float) -> list[Face]:
        """The faces seen in this frame, by id. `time` is in seconds, and must not go backwards."""
        picture = as_picture(image)
        if not math.isfinite(time) or time < self._time:
            raise ValueError(f"time must be finite and must not go backwards: got {time} after {self._time}")
        self._time = time = float(time)
        if self._lookout is None or self._lookout.size != (picture.width, picture.height):
            self._lookout = Lookout(picture.width, picture.height, self._min_face)
            for track in self._tracks:
                track.followed = False
        self._tracks = [t for t in self._tracks if time - t.seen <= _REMEMBERED_FOR and (t.id or t.followed)]

        looks = self._follow(picture, time)
        if not (looks and len(looks) == len(self._tracks) and self._lookout.is_resting(time)):
            self._search(picture, self._lookout, looks, time)
            self._identify(looks, time)
        elif not all(map(_ID, looks)):
            self._identify(looks, time)
        return [track.face() for track in sorted(looks, key=_ID) if track.id]

    def reacquire(self) -> None:
        """Let go of every face, so that the next frame finds them anew. People keep their ids."""
        self._lookout = None

    def regroup(self) -> Grouping:
        """Group all tracks so far into people, with all the evidence."""
        return Grouping({number: number for number in range(1, self._last_id + 1)}, [])

    def _start(self, picture: Picture, found: Acquired, looks: dict[Track, Look], time: float) -> None:
        look = Look(self._model, picture, found.fit)
        self._tracks.append(Track(found, look, time))
        looks[self._tracks[-1]] = look

    def _follow(self, picture: Picture, time: float) -> dict[Track, Look]:
        """Move the followed tracks on. Returns those that are seen in this frame, with their looks."""
        looks: dict[Track, Look] = {}
        tracks = [track for track in self._tracks if track.followed]
        if not tracks:
            return looks
        sightings = []
        fits = follow_faces(self._model, picture, [(track.registration(time), track.fit) for track in tracks])
        for index, track in enumerate(tracks):
            track.followed, fit = False, fits.get(index)
            if fit and (track.proven or fit.judgement.odds > NEW_FACE):
                look = Look(self._model, picture, fit)
                sightings.append((track.identity.continues(look, time), track, fit, look))

        # Where two tracks end on one face, it goes to the one that it resembles, or else to the one in front.
        if len(sightings) > 1:
            sightings.sort(key=lambda sighting: (not sighting[0], -sum(sighting[2].visible)))
        taken: list[Similarity] = []
        for same, track, fit, look in sightings:
            if stands_alone(fit, taken) and (same or fit.judgement.odds > NEW_FACE):
                taken.append(fit.registration)
                if same:
                    track.advance(fit, look, time, self._smooth)
                    track.followed, looks[track] = True, look
                else:
                    self._start(picture, Acquired(fit, track.triplet), looks, time)
        return looks

    def _search(self, picture: Picture, lookout: Lookout, looks: dict[Track, Look], time: float) -> None:
        """Start a track for each face found: lost ones near where they were, and then any face anywhere."""

        def search(area: Area | None, effort: Effort, hint: Similarity | None = None) -> None:
            if area and len(looks) < self._max_faces:
                known = [track.registration(time) for track in looks]
                for found in acquire(self._model, picture, area, known, self._max_faces - len(looks), effort, hint):
                    self._start(picture, found, looks, time)

        if sought := [track for track in self._tracks if not track.followed and _is_sought(track, looks, time)]:
            # One a frame, in turn, so that no frame stalls.
            track = min(sought, key=lambda track: track.sought)
            absent, effort = time - track.seen, GLANCE
            if track.sought <= track.seen or time - self._insisted >= min(absent / 10, _INSIST_EVERY):
                self._insisted, effort = time, INSIST_BRIEFLY
            if effort is not GLANCE or absent <= _SOUGHT_NEARBY_FOR:
                track.sought = time
                search(around(track.factor, track.centre, absent), effort, track.registration(track.seen))
        # Someone who is remembered may come back anywhere, and is to be found on that very frame.
        if len(looks) < self._max_faces and not ((looks or not self._tracks) and lookout.is_resting(time)):
            search(*lookout.turn(picture, [track.fit.registration for track in looks], time))

    def _identify(self, looks: dict[Track, Look], time: float) -> None:
        """Give each young track the id of the lost one that it resembles most, or else a new id.

        A face often comes back bit by bit. It is held back for a moment before it gets a new id, and goes on being
        compared for a while after that: it may then return to its old id.
        """
        young = [track for track in looks if track.first_seen == track.born >= time - _COMPARED_FOR]
        lost = [track for track in self._tracks if track.id and not track.followed] if young else []
        pairs = [(new.margin(old, looks[new]), new, old) for new in young for old in lost if old.seen < new.born]
        for margin, new, old in sorted(pairs, key=lambda pair: -pair[0]):
            if margin > 0 and new in young and old in self._tracks:
                new.resume(old, looks[new])
                young.remove(new)
                self._tracks.remove(old)
        for track in looks:
            if not track.id and (not lost or looks[track].is_whole or time - track.born >= _HELD_BACK_FOR):
                self._last_id += 1
                track.id = self._last_id
