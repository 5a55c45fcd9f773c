"""Acquisition: rank places, detect features, form triplets, verify the appearance, and accept or reject."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from livefeat.vision.acquire.candidates import Detections
from livefeat.vision.acquire.ranking import SMALLEST_UNIT, Place, octaves, rank_levels
from livefeat.vision.acquire.triplets import Hypothesis, propose
from livefeat.vision.face import Origin
from livefeat.vision.face_space import PLACE
from livefeat.vision.fit.fitting import Fit, fit_new_faces
from livefeat.vision.geometry import Similarity, to_complex, to_points
from livefeat.vision.landmarks import LEFT_EYE, MOUTH_CENTER, RIGHT_EYE, Array, default_min_face
from livefeat.vision.model import verdict as v
from livefeat.vision.model.parts import Model
from livefeat.vision.model.thresholds import Signs
from livefeat.vision.picture import Box, Picture, Pyramid

_BATCH = 16
"""Places that go through the steps together. A full batch without a face ends the search of clutter."""
_LEAST_SHARE = 0.7
"""A face is reported down to this share of the smallest size that was asked for."""
_GREATEST_PRIOR = 2.0
_STRONG = 3.5
"""A place's log odds."""
_CLOSE_UP = 1 / 9
"""A face unit, as a share of the picture's shorter side."""
_NEARLY_UPRIGHT, _UPRIGHT_TRIPLET = 0.3, [RIGHT_EYE, LEFT_EYE, MOUTH_CENTER]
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


class Acquired(NamedTuple):
    fit: Fit
    signs: Signs
    acceptance: float
    origin: Origin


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
    """Up to `limit` faces besides those registered by `known`, the surest first.

    `least_place` is the log odds from which a place is tried, and `least_face` the acceptance that a face needs.
    """
    pyramid = Pyramid.of(picture, area.box, area.smallest / PLACE.unit)
    peaks = rank_places(model, picture, pyramid, area, least_place)
    taken, found, waiting = list(known), list[Acquired](), _unexplained(model, picture, peaks, known)
    while len(found) < limit and waiting:
        places, waiting = _next_batch(waiting)
        count = len(found)
        for face in sorted(_try_places(model, picture, pyramid, places, peaks), key=lambda face: -face.acceptance):
            large_enough = abs(face.fit.registration.factor) > _LEAST_SHARE * area.smallest
            if large_enough and face.acceptance > least_face and stands_alone(face.fit.registration, taken):
                taken.append(face.fit.registration)
                found.append(face)
        if len(found) == count and len(places) == _BATCH:
            break
        waiting = _unexplained(model, picture, waiting, taken[len(known) + count :])
    return sorted(found, key=lambda face: -face.acceptance)[:limit]


def rank_places(model: Model, picture: Picture, pyramid: Pyramid, area: Area, least_odds: float) -> list[Place]:
    """The ranker's peaks over an area's octaves, the best first.

    Faces are about as common in each octave, though a larger one has fewer places. So log(unit / the smallest usual
    unit), up to `_GREATEST_PRIOR`, is added to the ranker's odds.
    """
    levels = list(islice(octaves(*pyramid.level(area.smallest / SMALLEST_UNIT)), area.octaves))
    usual = default_min_face(picture.width, picture.height, still=True)
    peaks = [
        Place(odds + min(math.log(unit / usual), _GREATEST_PRIOR), centre, unit)
        for odds, centre, unit in rank_levels(model.ranker, levels, least_odds - _GREATEST_PRIOR)
    ]
    return sorted((place for place in peaks if place.log_odds > least_odds), key=lambda place: -place.log_odds)


def stands_alone(face: Similarity, others: Iterable[Similarity]) -> bool:
    """Whether there is room for a face among others. A much smaller one may stand in front of a large one."""
    unit = abs(face.factor)
    return not any(
        abs(face.centre - centre) < _SAME_PLACE * (unit + abs(factor)) and 1 / 3 < unit / abs(factor) < 3
        for factor, centre in others
    )


def _unexplained(model: Model, picture: Picture, places: list[Place], faces: Sequence[Similarity]) -> list[Place]:
    """Those that these faces are not. A face's own parts make weak peaks, so one on it must be strong, and of quite
    another size.

    Beside a close-up, where other faces are rare, a place must clear a video's bar.
    """
    for face in faces:
        unit = abs(face.factor)
        least = model.thresholds.video_place if unit > _CLOSE_UP * min(picture.width, picture.height) else -math.inf
        on_it = [abs(place.centre - face.centre) < _EXTENT * unit for place in places]
        places = [
            place
            for place, on in zip(places, on_it, strict=True)
            if (place.log_odds > _STRONG and not 1 / 3 < place.unit / unit < 3 if on else place.log_odds > least)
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


def _try_places(
    model: Model, picture: Picture, pyramid: Pyramid, places: list[Place], peaks: list[Place]
) -> list[Acquired]:
    """The second paper's algorithm, at each of some places."""
    frames = [Similarity(complex(place.unit), place.centre) for place in places]
    views = np.array([pyramid.sample(PLACE.to_frame(frame).rows(), PLACE.side, PLACE.side) for frame in frames])
    outputs = model.features(views)
    signs = np.column_stack(([place.log_odds for place in places], outputs[:, 0]))
    promising = np.flatnonzero(model.screening.log_odds(signs) > model.thresholds.screened).tolist()
    if not promising:
        return []
    detections = Detections.of(outputs[promising])
    hypotheses = {promising[row]: hypothesis for row, hypothesis in propose(model, detections).items()}
    fits = fit_new_faces(
        model, picture, pyramid, {i: frames[i].after(each.registration) for i, each in hypotheses.items()}
    )
    # Where the features mislead, as on a dark profile, the place's own upright triplet is the next best.
    misled = [i for i, each in hypotheses.items() if i not in fits and each.registration.size() > _NEARLY_UPRIGHT]
    fits |= fit_new_faces(model, picture, pyramid, {i: frames[i] for i in misled})
    for i in misled:
        hypotheses[i] = hypotheses[i]._replace(triplet=to_complex(model.topology.mean(0.0)[_UPRIGHT_TRIPLET]))
    found = []
    for i, fit in fits.items():
        evidence = _signs(places[i], float(outputs[i, 0]), hypotheses[i], fit)
        origin = _origin(frames[i], hypotheses[i], peaks)
        found.append(Acquired(fit, evidence, float(model.acceptance.log_odds(evidence)), origin))
    return found


def _signs(place: Place, feature_odds: float, hypothesis: Hypothesis, fit: Fit) -> Signs:
    return Signs(
        place_odds=place.log_odds,
        feature_odds=feature_odds,
        triplet_support=hypothesis.support,
        face_odds=fit.outputs[v.FACE],
        visible_share=sum(fit.visible) / len(fit.visible),
        log_error=sum(fit.outputs[v.LOG_ERROR]) / len(fit.visible),
        upright=fit.registration.factor.real / abs(fit.registration.factor),
    )


def _origin(frame: Similarity, hypothesis: Hypothesis, peaks: list[Place]) -> Origin:
    def in_frame(positions: Array) -> Array:
        return to_points(frame(positions))

    return Origin(peaks, in_frame(hypothesis.triplet), in_frame(hypothesis.pruned))
