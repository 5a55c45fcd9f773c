"""Finds faces without a previous frame: places, candidates, triplets, appearance, topology selection."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from livefeat.vision.appearance import FACE, POINTS, VISIBLE
from livefeat.vision.face_space import APPEARANCE, scale_of
from livefeat.vision.fitting import Fit, fit_faces
from livefeat.vision.geometry import compose, invert, similarity_matrix, transform
from livefeat.vision.landmarks import POINT_COUNT, Array
from livefeat.vision.model import Model
from livefeat.vision.picture import Picture, Pyramid, footprint
from livefeat.vision.search import Area, Atlas, Candidates, find_candidates, place_pictures
from livefeat.vision.triplets import Hypotheses


class _Bars(NamedTuple):
    """What a place must reach to go on to each dearer step."""

    place: float
    """The coarse detectors' score."""
    evidence: float
    """Of its best hypothesis."""
    odds: float
    """The log of the product of that hypothesis's appearance odds and its transform's probability."""


_GLANCE, _INSIST = _Bars(2.0, 28.0, -1.0), _Bars(-3.0, 10.0, -3.0)
_MOST_PLACES = 400
_BATCH, _FRUITLESS_BATCHES = 8, 4
"""Places are taken best first, a batch at a time, until so many batches in a row have held no face."""
_OWN_GROUND = 1.1
"""The radius around a face, in face-space units, in which no other face can show."""
NEW_FACE, BEYOND_DOUBT = 2.0, 6.0
"""The least log odds at which the careful network's word makes a face, and a sure one."""


class Acquired(NamedTuple):
    fit: Fit
    triplet: Array
    """(3, 2) in face space, or (2, 2) for a pair of eyes."""


def overlapping(registrations: Array, taken: list[Array]) -> Array:
    """(n,) which of the registrations (n, 2, 3) show one of the taken faces, or a piece of one."""
    result = np.zeros(len(registrations), bool)
    for other in taken:
        scales, scale = scale_of(registrations), scale_of(other)
        distances = np.hypot(*(registrations[:, :, 2] - other[:, 2]).T)
        result |= (distances < np.maximum(0.6 * scales, 0.9 * scale)) & (scales < 2.5 * scale)
    return result


def stands_alone(fit: Fit, taken: list[Array]) -> bool:
    """Whether what shows of a fitted face is clear of the taken faces. One eye cannot serve two."""
    if not taken:
        return True
    others = np.array(taken)
    distances = np.hypot(*(others[:, :, 2] - fit.points[fit.visible].mean(axis=0)).T)
    return bool((distances > _OWN_GROUND * scale_of(others)).all())


def _pyramid(picture: Picture, area: Area) -> Pyramid:
    """Of the part of the frame in which the area's faces may lie."""
    width, height = (n + 3 * area.smallest for n in (area.width, area.height))
    to_frame = similarity_matrix(area.turn, area.centre - area.turn * complex(width, height) / 2)
    box = footprint(picture, to_frame, round(width), round(height))
    return Pyramid(picture.grey(*box), box[0], box[1])


def acquire(
    model: Model,
    picture: Picture,
    area: Area,
    known: Sequence[Array],
    limit: int,
    *,
    insist: bool,
    hint: Array | None = None,
) -> list[Acquired]:
    """Up to `limit` faces in an area, the surest first, other than those whose registrations are `known`.

    With `insist`, unpromising places are looked at too, until a sure face is found. `hint` is the registration of a
    place that comes first whatever the coarse detectors say.
    """
    if not area.levels:
        return []
    bars, pyramid = _INSIST if insist else _GLANCE, _pyramid(picture, area)
    atlas = Atlas(pyramid, area)
    rows, columns, scores = atlas.peaks(model.coarse, bars.place, _MOST_PLACES)
    places = atlas.places(rows, columns)
    if hint is not None:
        places, scores = np.concatenate((hint[None], places)), np.append(np.inf, scores)

    found: list[Acquired] = []
    # Where a face is expected, the best place goes alone: a face there explains many of the others.
    taken, fruitless, batch = list(known), 0, 1 if insist else _BATCH
    waiting = ~overlapping(places, taken)
    while len(taken) < len(known) + limit and fruitless < _FRUITLESS_BATCHES and waiting.any():
        chosen = np.flatnonzero(waiting)[:batch]
        waiting[chosen], fruitless, batch = False, fruitless + 1, _BATCH
        for start, triplet in _starts(model, pyramid, places[chosen], taken, bars):
            (fit,) = fit_faces(model, picture, [start], careful=True)
            if fit.is_face(NEW_FACE):
                found.append(Acquired(fit, transform(invert(fit.registration), triplet)))
            # A doubtful face claims no ground yet: it may be a piece of a better one.
            if fit.is_face(BEYOND_DOUBT) and stands_alone(fit, taken):
                taken.append(fit.registration)
                fruitless, bars = 0, _GLANCE
                waiting &= (scores > bars.place) & ~overlapping(places, taken[-1:])

    faces, taken = [], list(known)
    for face in sorted(found, key=lambda face: -face.fit.verdict[FACE]):
        if stands_alone(face.fit, taken):
            faces.append(face)
            taken.append(face.fit.registration)
    return faces[:limit]


def _starts(
    model: Model, pyramid: Pyramid, places: Array, taken: list[Array], bars: _Bars
) -> Iterator[tuple[Array, Array]]:
    """The registration from which to fit each likely face, and its triplet, best first.

    `taken` may grow between two of them.
    """
    candidates = find_candidates(model.place, place_pictures(pyramid, places))
    hypotheses = model.triplets.propose(candidates)
    kept = np.flatnonzero(hypotheses.evidence > bars.evidence)
    if not len(kept):
        return
    registrations = compose(places[kept], hypotheses.maps[kept])
    pictures = (pyramid.sample(APPEARANCE.to_frame(r), APPEARANCE.side, APPEARANCE.side) for r in registrations)
    verdicts = model.quick.judge(np.array([APPEARANCE.normalise(picture) for picture in pictures]))
    odds = verdicts[:, FACE] + hypotheses.log_prior[kept]
    for best in np.argsort(-odds):
        if odds[best] > bars.odds and not overlapping(registrations[[best]], taken)[0]:
            index = kept[best]
            points = transform(places[index], _select(model, candidates, hypotheses, index, verdicts[best]))
            members = hypotheses.members[index]
            yield (
                model.topology.register(points),
                transform(places[index], members[: 3 - (members[1] == members[2]).all()]),
            )


def _select(model: Model, candidates: Candidates, hypotheses: Hypotheses, index: int, verdict: Array) -> Array:
    """Topology selection at one place. The appearance model's estimate stands in for a feature hidden or missed."""
    estimate = transform(hypotheses.maps[index], verdict[POINTS].reshape(POINT_COUNT, 1, 2))
    to_place = model.topology.register(estimate[:, 0])
    positions = transform(invert(to_place), np.concatenate((estimate, candidates.positions[index]), axis=1))
    distances = ((positions - positions[:, :1]) ** 2).sum(axis=2)
    seen = candidates.scores[index] + np.minimum(verdict[VISIBLE], 0)[:, None]
    scores = np.concatenate((np.zeros((POINT_COUNT, 1)), seen), axis=1) - distances / (2 * 0.08**2)
    return transform(to_place, model.topology.select(positions, scores))
