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

_WORTH_A_LOOK = -3.0
"""The least place score."""
_WORTH_JUDGING = 8.0
"""The least evidence of a hypothesis."""
_WORTH_FITTING = -3.0
"""The least log of the product of a hypothesis's appearance odds and its transform's probability."""
_MOST_PLACES = 400
_BATCH, _FRUITLESS_BATCHES = 6, 2
"""Places are taken best first, a batch at a time, until so many batches in a row have held no face."""
_OWN_GROUND = 1.1
"""The radius around a face, in face-space units, in which no other face can show."""
NEW_FACE = 3.0
"""The least log odds at which the careful network's word makes a face."""


class Acquired(NamedTuple):
    fit: Fit
    triplet: Array
    """(3, 2) in face space, or (2, 2) for a pair of eyes."""


def overlapping(registrations: Array, taken: Array) -> Array:
    """(n,) which of the registrations (n, 2, 3) show the face registered by `taken`, or a piece of it."""
    scales, scale = scale_of(registrations), scale_of(taken)
    distances = np.hypot(*(registrations[:, :, 2] - taken[:, 2]).T)
    return (distances < 0.7 * np.maximum(scales, scale)) & (scales < 2.5 * scale)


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
    model: Model, picture: Picture, area: Area, known: Sequence[Array], limit: int, hint: Array | None = None
) -> list[Acquired]:
    """Up to `limit` faces in an area, the surest first, other than those whose registrations are `known`.

    `hint` is the registration of a place that gets a closer look whatever the coarse detectors say.
    """
    if not area.levels:
        return []
    pyramid = _pyramid(picture, area)
    atlas = Atlas(pyramid, area)
    places = atlas.places(*atlas.peaks(model.coarse, _WORTH_A_LOOK, _MOST_PLACES)[:2])
    if hint is not None:
        places = np.concatenate((hint[None], places))
    found: list[Acquired] = []
    taken, fruitless = list(known), 0
    while len(found) < limit and fruitless < _FRUITLESS_BATCHES:
        for registration in taken:
            places = places[~overlapping(places, registration)]
        if not len(places):
            break
        fruitless += 1
        for start, triplet in _starts(model, pyramid, places[:_BATCH], taken):
            (fit,) = fit_faces(model, picture, [start], careful=True)
            if fit.is_face(NEW_FACE) and stands_alone(fit, taken):
                found.append(Acquired(fit, transform(invert(fit.registration), triplet)))
                taken.append(model.topology.register(fit.points))
                fruitless = 0
        places = places[_BATCH:]
    return sorted(found, key=lambda face: -face.fit.verdict[FACE])[:limit]


def _starts(model: Model, pyramid: Pyramid, places: Array, taken: list[Array]) -> Iterator[tuple[Array, Array]]:
    """The registration from which to fit each likely face, and its triplet, best first.

    `taken` may grow between two of them.
    """
    candidates = find_candidates(model.place, place_pictures(pyramid, places))
    hypotheses = model.triplets.propose(candidates)
    kept = np.flatnonzero(hypotheses.evidence > _WORTH_JUDGING)
    if not len(kept):
        return
    registrations = compose(places[kept], hypotheses.maps[kept])
    pictures = (pyramid.sample(APPEARANCE.to_frame(r), APPEARANCE.side, APPEARANCE.side) for r in registrations)
    verdicts = model.quick.judge(np.array([APPEARANCE.normalise(picture) for picture in pictures]))
    odds = verdicts[:, FACE] + hypotheses.log_prior[kept]
    for best in np.argsort(-odds):
        if odds[best] > _WORTH_FITTING and not any(overlapping(registrations[[best]], t)[0] for t in taken):
            index = kept[best]
            points = transform(places[index], _select(model, candidates, hypotheses, index, verdicts[best]))
            yield (
                model.topology.register(points),
                transform(places[index], np.unique(hypotheses.members[index], axis=0)),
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
