"""Acquisition: which places of a picture are verified, in what order, and which of the results are kept."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from livefeat.vision.acquire.ranking import SMALLEST_UNIT, Level, Place, octaves, rank_levels
from livefeat.vision.acquire.verification import Acquired, verify
from livefeat.vision.face_space import PLACE
from livefeat.vision.geometry import Similarity
from livefeat.vision.landmarks import Array, default_min_face
from livefeat.vision.model.parts import Model
from livefeat.vision.picture import Box, Picture, Pyramid

_BATCH = 16
"""Places that are verified together. A full batch without a face ends the search of clutter."""
_LAST_RESORTS = 3
"""Weak places that are tried in a photo which has shown no face."""
_LARGE_LEVEL = 30_000
"""Pixels. In a photo, the scout goes over such a level before the ranker does."""
_LEAST_SHARE = 0.7
"""A face is reported down to this share of the smallest size that was asked for."""
_GREATEST_PRIOR = 2.0
_STRONG = 3.5
"""A place's log odds."""
_CLOSE_UP = 1 / 14
"""A face unit, as a share of the picture's shorter side."""
_SAME_PLACE = 0.6
"""Two faces' centres are at least this many times the sum of their units apart."""
_EXTENT = 1.3
"""A face's radius, in units."""


class Area(NamedTuple):
    """What to search."""

    box: Box
    smallest: float
    """The least face unit, in pixels."""
    octaves: int | None = None
    """How many, from there up. None is all."""
    scouted: int = 0
    """How many of the first octaves are left to the scout."""
    changed: Array | None = None
    """A grid over the frame. If it is given, only places near its nonzero cells are tried."""


def acquire_in_photo(model: Model, picture: Picture, smallest: float, limit: int) -> list[Acquired]:
    """Up to `limit` faces, the surest first.

    The likely places come first. A second face or a small one suggests company, and then every place is tried, with the
    ranker on every level. Otherwise only a picture that has shown no face at all gets a few more tries.
    """
    limits = model.thresholds
    search = Search(model, picture, Area((0, 0, picture.width, picture.height), smallest), limits.photo_face, limit)
    large = sum(level.pixels.size > _LARGE_LEVEL for level in search.levels)
    places = search.rank(search.levels[large:], limits.photo_place)
    scouted = search.scout(search.levels[:large], limits.photo_place)
    search.verify([place for place in places + scouted if place.log_odds > limits.video_place])
    weak = [place for place in places if place.log_odds <= limits.video_place]
    if not search.found:
        untried = weak + [place for place in scouted if place.log_odds <= limits.video_place]
        search.verify(sorted(untried, key=lambda place: -place.log_odds)[:_LAST_RESORTS])
    units = [abs(face.fit.registration.factor) for face in search.found]
    if len(units) > 1 or any(unit < _CLOSE_UP * min(picture.width, picture.height) for unit in units):
        search.verify(weak + search.rank(search.levels[:large], limits.photo_place))
    return search.faces()


def acquire(
    model: Model,
    picture: Picture,
    area: Area,
    *,
    least_place: float,
    least_face: float,
    known: Sequence[Similarity] = (),
    limit: int,
) -> list[Acquired]:
    """Up to `limit` faces in an area besides those registered by `known`, the surest first.

    `least_place` is the log odds from which a place is tried, and `least_face` the acceptance that a face needs.
    """
    search = Search(model, picture, area, least_face, limit, known)
    scouted, ranked = search.levels[: area.scouted], search.levels[area.scouted :]
    places = search.scout(scouted, least_place) + search.rank(ranked, least_place)
    search.verify([place for place in places if _has_changed(place.centre, area.changed, picture)])
    return search.faces()


class Search:
    """An area's pyramid, and the faces found in it so far."""

    def __init__(
        self,
        model: Model,
        picture: Picture,
        area: Area,
        least_face: float,
        limit: int,
        known: Sequence[Similarity] = (),
    ) -> None:
        self._model, self._picture, self._area, self._least_face, self._limit = model, picture, area, least_face, limit
        self._pyramid = Pyramid.of(picture, area.box, area.smallest / PLACE.unit)
        self.levels = list(islice(octaves(*self._pyramid.level(area.smallest / SMALLEST_UNIT)), area.octaves))
        self.found: list[Acquired] = []
        self._taken = list(known)

    def rank(self, levels: Sequence[Level], least_odds: float) -> list[Place]:
        """The ranker's peaks, the best first."""
        return self._with_prior(rank_levels(self._model.ranker, levels, least_odds - _GREATEST_PRIOR), 0, least_odds)

    def scout(self, levels: Sequence[Level], least_odds: float) -> list[Place]:
        """The scout's peaks, with odds on the ranker's scale."""
        bias = self._model.thresholds.scout_bias
        peaks = rank_levels(self._model.scout, levels, least_odds - _GREATEST_PRIOR - bias)
        return self._with_prior(peaks, bias, least_odds)

    def verify(self, peaks: list[Place]) -> None:
        """Try places, the best first, and keep the faces that are accepted and have room."""
        peaks = sorted(peaks, key=lambda place: -place.log_odds)
        waiting = _unexplained(peaks, self._taken)
        while waiting and len(self.found) < self._limit:
            places, waiting = _next_batch(waiting)
            count = len(self._taken)
            faces = verify(self._model, self._picture, self._pyramid, places, peaks)
            for face in sorted(faces, key=lambda face: -face.acceptance):
                registration = face.fit.registration
                large_enough = abs(registration.factor) > _LEAST_SHARE * self._area.smallest
                if large_enough and face.acceptance > self._least_face and stands_alone(registration, self._taken):
                    self._taken.append(registration)
                    self.found.append(face)
            if len(self._taken) == count and len(places) == _BATCH:
                break
            waiting = _unexplained(waiting, self._taken[count:])

    def faces(self) -> list[Acquired]:
        return sorted(self.found, key=lambda face: -face.acceptance)[: self._limit]

    def _with_prior(self, peaks: list[Place], bias: float, least_odds: float) -> list[Place]:
        """Faces are about as common in each octave, though a larger one has fewer places.

        So log(unit / the smallest usual unit), up to `_GREATEST_PRIOR`, is added to the odds.
        """
        usual = default_min_face(self._picture.width, self._picture.height, still=True)
        places = (
            Place(odds + bias + min(math.log(unit / usual), _GREATEST_PRIOR), at, unit) for odds, at, unit in peaks
        )
        return sorted((place for place in places if place.log_odds > least_odds), key=lambda place: -place.log_odds)


def _has_changed(centre: complex, grid: Array | None, picture: Picture) -> bool:
    if grid is None:
        return True
    row, column = int(centre.imag / picture.height * len(grid)), int(centre.real / picture.width * grid.shape[1])
    return bool(grid[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3].any())


def stands_alone(face: Similarity, others: Iterable[Similarity]) -> bool:
    """Whether there is room for a face among others. A much smaller one may stand in front of a large one."""
    unit = abs(face.factor)
    return not any(
        abs(face.centre - centre) < _SAME_PLACE * (unit + abs(factor)) and 1 / 3 < unit / abs(factor) < 3
        for factor, centre in others
    )


def _unexplained(places: list[Place], faces: Sequence[Similarity]) -> list[Place]:
    """Those that these faces are not. A face's parts make weak peaks, so one on it must be strong, and unlike it."""
    for factor, centre in faces:
        unit = abs(factor)
        places = [
            place
            for place in places
            if abs(place.centre - centre) > _EXTENT * unit
            or (place.log_odds > _STRONG and not 1 / 3 < place.unit / unit < 3)
        ]
    return places


def _next_batch(places: list[Place]) -> tuple[list[Place], list[Place]]:
    """The best places that lie apart and are about as good, and those that wait for what these turn out to be."""
    batch, rest = list[Place](), list[Place]()
    for place in places:
        late = len(batch) == _BATCH or place.log_odds < _STRONG <= places[0].log_odds
        crowded = late or any(
            abs(place.centre - other.centre) < _EXTENT * max(place.unit, other.unit) for other in batch
        )
        (rest if crowded else batch).append(place)
    return batch, rest
