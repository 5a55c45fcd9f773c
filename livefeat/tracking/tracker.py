"""`detect` for a lone picture, and `Tracker` for a sequence of frames."""

import math
import os

import numpy as np

from livefeat.model_file import load_model
from livefeat.tracking.identity import Look
from livefeat.tracking.lookout import Lookout, around
from livefeat.tracking.track import Track, make_face
from livefeat.vision.acquisition import NEW_FACE, Acquired, acquire, is_free
from livefeat.vision.face import Face
from livefeat.vision.fitting import fit_faces
from livefeat.vision.landmarks import Array
from livefeat.vision.picture import Picture, as_picture
from livefeat.vision.search import Area, frame_area

SMALLEST_MIN_FACE = 8
_STILL_A_FACE = 0.0
"""The least log odds at which a followed face is kept."""
_SOUGHT_NEARBY_FOR, _REMEMBERED_FOR = 1.0, 5.25
"""Seconds after a face was last seen."""


def _check_limits(max_faces: int, min_face: float | None) -> None:
    if not max_faces >= 1:
        raise ValueError(f"max_faces must be at least 1, not {max_faces}")
    if min_face is not None and not SMALLEST_MIN_FACE <= min_face < math.inf:
        raise ValueError(f"min_face must be at least {SMALLEST_MIN_FACE} pixels, not {min_face}")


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
    found = acquire(load_model(model), picture, frame_area(picture.width, picture.height, min_face), [], max_faces)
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
        self._time, self._last_id = -math.inf, 0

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
        self._tracks = [track for track in self._tracks if time - track.seen <= _REMEMBERED_FOR]

        faces, strangers = self._follow(picture, time)
        found = strangers + self._search(picture, self._lookout, strangers, time)
        if found:
            faces += self._identify(picture, found, time)
        return sorted(faces, key=lambda face: face.id)

    def _follow(self, picture: Picture, time: float) -> tuple[list[Face], list[Acquired]]:
        """The followed faces that are still there, and faces that have taken the place of one."""
        tracks = [track for track in self._tracks if track.followed]
        if not tracks:
            return [], []
        fits = fit_faces(self._model, picture, [track.registration(time) for track in tracks])
        sightings = [(track, fit, Look(self._model, picture, fit)) for track, fit in zip(tracks, fits, strict=True)]
        faces: list[Face] = []
        strangers, taken = [], []
        same = {track.id: track.identity.continues(look) for track, _, look in sightings}
        # Where two tracks end on one face, it goes to the one that it resembles, or else to the older.
        for track, fit, look in sorted(sightings, key=lambda sighting: not same[sighting[0].id]):
            bar = _STILL_A_FACE if same[track.id] else NEW_FACE
            there = fit.is_face(bar) and is_free(fit.registration, taken)
            if there:
                taken.append(fit.registration)
            if there and same[track.id]:
                faces.append(track.observe(fit, look, time, self._smooth))
                continue
            track.followed = False
            if there:
                strangers.append(Acquired(fit, track.triplet))
        return faces, strangers

    def _search(self, picture: Picture, lookout: Lookout, strangers: list[Acquired], time: float) -> list[Acquired]:
        """Lost faces near where they were, and then any face anywhere."""
        followed = [track for track in self._tracks if track.followed]
        found = list(strangers)

        def search(area: Area | None, hint: Array | None = None) -> None:
            if area and (room := self._max_faces - len(followed) - len(found)) > 0:
                known = [track.registration(track.seen) for track in followed] + [f.fit.registration for f in found]
                found.extend(acquire(self._model, picture, area, known, room, hint))

        for track in self._tracks:
            # A face is sought for no longer than it was followed, so that a false alarm costs little.
            patience = _REMEMBERED_FOR if not followed else _SOUGHT_NEARBY_FOR
            if not track.followed and time - track.seen <= min(patience, 0.2 + 3 * (track.seen - track.born)):
                search(around(track.factor, track.centre, time - track.seen), track.registration(track.seen))
        if len(followed) < self._max_faces:
            search(lookout.area(picture, [(track.factor, track.centre) for track in followed], time))
        return found[len(strangers) :]

    def _identify(self, picture: Picture, found: list[Acquired], time: float) -> list[Face]:
        """Give each face the id of the lost track that it resembles most, or else a new one."""
        lost = [track for track in self._tracks if not track.followed]
        looks = [Look(self._model, picture, face.fit) for face in found]
        margins = np.array(
            [[track.margin(face.fit, look, time) for track in lost] for face, look in zip(found, looks, strict=True)]
        )
        faces = []
        for row, ((fit, triplet), look) in enumerate(zip(found, looks, strict=True)):
            column = int(margins[row].argmax()) if lost else 0
            if lost and margins[row, column] > 0 and margins[:, column].argmax() == row:
                track = lost[column]
            else:
                self._last_id += 1
                track = Track(self._last_id, self._model.topology, look, time)
                self._tracks.append(track)
            track.triplet = triplet
            faces.append(track.observe(fit, look, time, self._smooth))
        return faces
