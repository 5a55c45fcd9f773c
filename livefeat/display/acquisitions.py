"""What the method view keeps of the frames in which the faces in sight were acquired."""

from collections.abc import Sequence
from dataclasses import dataclass

from livefeat.vision.acquire.ranking import SMALLEST_UNIT, Level, octaves
from livefeat.vision.face import Face, Origin
from livefeat.vision.face_space import View
from livefeat.vision.geometry import Similarity
from livefeat.vision.landmarks import Array, default_min_face
from livefeat.vision.picture import Picture, Pyramid, grey_view

HOLD_SECONDS = 3.0
"""How long a face stays the subject before a newer one may follow it."""
_PLACE = View(unit=64, side=192)


@dataclass(frozen=True, eq=False)
class Acquisition:
    """It holds small grey pictures and not the frame, since a crowd has many."""

    origin: Origin
    time: float
    person: int
    registration: Similarity
    levels: Sequence[Level]
    place: Array
    """The face and its surroundings, at the roll that it had in the frame."""
    place_to_frame: Similarity


def pyramid_of(picture: Picture) -> list[Level]:
    """The levels that a sweep of a video ranks by default."""
    step = default_min_face(picture.width, picture.height, still=False) / SMALLEST_UNIT
    return list(octaves(*Pyramid.of(picture, (0, 0, picture.width, picture.height), step).level(step)))


class Acquisitions:
    """Remembers how each track began, and chooses the face that the method view explains."""

    def __init__(self) -> None:
        self.time = 0.0
        """Of the last frame."""
        self._by_track: dict[int, Acquisition] = {}
        self._subject: int | None = None
        self._subject_since = 0.0

    def add(self, time: float, picture: Picture, faces: Sequence[Face]) -> None:
        """Take in every frame, whether or not the view is on: an `Origin` means nothing without its frame."""
        earlier, self._by_track, self.time = self._by_track, {}, time
        levels: list[Level] = []
        for face in faces:
            if face.track in earlier:
                self._by_track[face.track] = earlier[face.track]
            elif face.evidence:
                viewpoint, _, _, origin = face.evidence()
                # A face that takes another's place at a cut is not searched for, and has that one's origin.
                acquisition = next((each for each in earlier.values() if each.origin is origin), None)
                if acquisition is None:
                    levels = levels or pyramid_of(picture)
                    to_frame = _PLACE.to_frame(Similarity(complex(abs(viewpoint.factor)), viewpoint.centre))
                    place = grey_view(picture, to_frame, _PLACE.side)
                    acquisition = Acquisition(origin, time, face.id, viewpoint, levels, place, to_frame)
                self._by_track[face.track] = acquisition
        if self._subject not in self._by_track or time - self._subject_since >= HOLD_SECONDS:
            self._choose_subject()

    def subject(self, faces: Sequence[Face]) -> tuple[Face, Acquisition] | None:
        return next(((face, self._by_track[face.track]) for face in faces if face.track == self._subject), None)

    def _choose_subject(self) -> None:
        """The face that was acquired last, and of several the largest."""
        ranks = {track: (each.time, abs(each.registration.factor)) for track, each in self._by_track.items()}
        newest = max(ranks, key=ranks.__getitem__, default=None)
        if newest != self._subject:
            self._subject, self._subject_since = newest, self.time
