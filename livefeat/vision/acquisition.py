"""Finds faces without a previous frame: places, candidates, triplets, appearance, topology selection."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from livefeat.vision.appearance import FACE, POINTS, VISIBLE
from livefeat.vision.face_space import APPEARANCE
from livefeat.vision.fitting import Fit, fit_face, second_opinion
from livefeat.vision.geometry import Similarity, compose, matrices, to_complex, transform
from livefeat.vision.landmarks import POINT_COUNT, Array
from livefeat.vision.model import Model
from livefeat.vision.picture import Picture, Pyramid, footprint
from livefeat.vision.places import CROWD, GLANCE, Effort, Place, Places, overlaps
from livefeat.vision.search import Area, Atlas, Candidates, find_candidates, place_pictures
from livefeat.vision.triplets import Hypotheses

_CLOSE_UP = 1 / 8
"""Of the picture's shorter side. A smaller face suggests company, so the search for others goes on more thoroughly."""
_SIEVE_WEIGHT = 4.0
"""What each unit of the sieve's log odds adds to a place's evidence."""
_BATCH = 6
_SAME_START = 0.25
"""Registrations this near to one another, in face-space units, would end in the same fit."""
_OWN_GROUND = 1.1
"""The radius around a face, in face-space units, in which no other face can show."""
NEW_FACE, BEYOND_DOUBT = 2.0, 6.0
"""The least log odds at which the careful network's word makes a face, and a sure one."""


class Acquired(NamedTuple):
    fit: Fit
    triplet: Array
    """(3,) complex, in face space, or (2,) for a pair of eyes."""


def stands_alone(fit: Fit, taken: Sequence[Similarity]) -> bool:
    """Whether what shows of a fitted face is clear of the taken faces. One eye cannot serve two."""
    if not taken:
        return True
    shown = list(compress(fit.points, fit.visible))
    middle = sum(shown) / len(shown)
    return all(abs(centre - middle) > _OWN_GROUND * abs(factor) for factor, centre in taken)


def _bar_for_stranger(fit: Fit, evidence: float) -> float:
    """The least log odds of a face where none is expected.

    Clutter resembles half a face most, and gets little evidence from the detectors.
    """
    return min(NEW_FACE + 1.2 + 0.3 * fit.visible.count(False), BEYOND_DOUBT) + 0.5 * max(9 - evidence, 0)


def _pyramid(picture: Picture, area: Area) -> Pyramid:
    """Of the part of the frame in which the area's faces may lie."""
    width, height = (n + 3 * area.smallest for n in (area.width, area.height))
    to_frame = Similarity(area.turn, area.centre - area.turn * complex(width, height) / 2)
    box = footprint(picture, to_frame.rows(), round(width), round(height))
    return Pyramid.of(picture, box, 1.1 * area.smallest / APPEARANCE.unit)


def acquire(
    model: Model,
    picture: Picture,
    area: Area,
    known: Sequence[Similarity],
    limit: int,
    effort: Effort,
    hint: Similarity | None = None,
) -> list[Acquired]:
    """Up to `limit` faces in an area, the surest first, other than those whose registrations are `known`.

    `hint` is where a lost face was: it comes first whatever the coarse detectors say, and one face ends the search.
    """
    if not area.levels:
        return []
    pyramid = _pyramid(picture, area)
    places = Places(model, Atlas(pyramid, area), effort)
    found: list[Acquired] = []
    taken, tried, fruitless = list(known), list[Similarity](), 0
    # Where a face is expected, the best place goes alone: a face there explains many of the others.
    if hint and not overlaps(hint, taken):
        batch = [Place(0.0, hint)]
    else:
        batch = places.take(_BATCH if effort is GLANCE else 1, GLANCE, taken)
    while len(taken) < len(known) + limit and fruitless < effort.batches:
        if not (batch := batch or places.take(_BATCH, effort, taken)):
            break
        fruitless += 1
        for start, triplet, evidence in _starts(model, pyramid, batch, taken, effort):
            if any(other.inverse().after(start).size() < _SAME_START for other in tried):
                continue
            tried.append(start)
            fit = fit_face(model, picture, start)
            if not fit or not stands_alone(fit, known):
                continue
            if hint and fit.judgement.odds > NEW_FACE:
                return [Acquired(fit, fit.viewpoint.inverse()(triplet))]
            if fit.judgement.odds > _bar_for_stranger(fit, evidence):
                fit = second_opinion(model, picture, fit)
                found.append(Acquired(fit, fit.viewpoint.inverse()(triplet)))
                tried.append(fit.registration)
                # A doubtful face claims no ground yet: it may be a piece of a better one.
                if fit.judgement.odds > BEYOND_DOUBT and stands_alone(fit, taken):
                    taken.append(fit.registration)
                    close_up = abs(fit.registration.factor) > _CLOSE_UP * min(picture.width, picture.height)
                    fruitless, effort = 0, GLANCE if close_up or effort is GLANCE else CROWD
        batch = []

    faces, taken = [], list(known)
    for face in sorted(found, key=lambda face: -face.fit.judgement.odds):
        if stands_alone(face.fit, taken):
            faces.append(face)
            taken.append(face.fit.registration)
    return faces[:limit]


def _starts(
    model: Model, pyramid: Pyramid, batch: list[Place], taken: list[Similarity], effort: Effort
) -> Iterator[tuple[Similarity, Array, float]]:
    """The registration from which to fit each likely face, with its triplet and its evidence, best first.

    `taken` may grow between two of them.
    """
    places = [place.registration for place in batch]
    candidates = find_candidates(model.place, place_pictures(pyramid, places))
    hypotheses = model.triplets.propose(candidates)
    kept = [
        i
        for i, own in enumerate(hypotheses.evidence.tolist())
        if own + _SIEVE_WEIGHT * max(batch[i].odds, 0) > effort.evidence
    ]
    if not kept:
        return
    registrations = compose(matrices(places), hypotheses.maps).tolist()
    views = [APPEARANCE.normalise(APPEARANCE.sample(pyramid, registrations[index])) for index in kept]
    verdicts = model.quick.judge(np.array(views))
    odds = (verdicts[:, FACE] + hypotheses.log_prior.take(kept)).tolist()
    for best in sorted(range(len(kept)), key=lambda best: -odds[best]):
        index = kept[best]
        (a, b, x), (c, d, y) = registrations[index]
        if odds[best] > effort.odds and not overlaps(Similarity(abs(a * d - b * c) ** 0.5, complex(x, y)), taken):
            place, members = places[index], to_complex(hypotheses.members[index])
            start = place.after(_select(model, candidates, hypotheses, index, verdicts[best]))
            yield start, place(members[: 2 if members[1] == members[2] else 3]), hypotheses.evidence.item(index)


def _select(model: Model, candidates: Candidates, hypotheses: Hypotheses, index: int, verdict: Array) -> Similarity:
    """The registration of the features that topology selection picks at one place, in the face space of that place.

    The appearance model's estimate stands in for a feature that is hidden or was missed.
    """
    estimate = transform(hypotheses.maps[index], verdict[POINTS].reshape(POINT_COUNT, 2))
    to_place = model.topology.similarity(to_complex(estimate).tolist())
    positions = to_place.inverse()(to_complex(np.concatenate((estimate[:, None], candidates.positions[index]), axis=1)))
    scores = abs(positions - positions[:, :1]) ** 2 * (-0.5 / 0.08**2)
    scores[:, 1:] += candidates.scores[index] + np.minimum(verdict[VISIBLE, None], 0)
    return to_place.after(model.topology.similarity(model.topology.select(positions, scores).tolist()))
