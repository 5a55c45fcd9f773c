"""From a rough registration to the twelve points: verify, correct, refine, register again."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from livefeat.vision.appearance import POINTS
from livefeat.vision.face_space import APPEARANCE, FINE, halve
from livefeat.vision.geometry import Similarity, to_points
from livefeat.vision.judgement import Judgement, judge
from livefeat.vision.landmarks import Array
from livefeat.vision.model import Model
from livefeat.vision.picture import Picture, Pyramid, footprint

_PASSES = 3
_LEAST_VISIBLE = 2
_SETTLED, _SETTLED_CAREFULLY = 0.11, 0.05
"""A registration that moves less than this, in face-space units, needs no further pass."""
_HOPELESS = -4.0
"""The log odds of a face under which another pass is not worth its time."""


@dataclass
class Fit:
    points: Array
    """(12,) complex, in the frame."""
    visible: Array
    """(12,) uncovered and inside the frame."""
    registration: Similarity
    """Of the points."""
    viewpoint: Similarity
    """The registration through which the face was looked at."""
    shape: Array
    """(12,) the points in the viewpoint's face space."""
    picture: Array
    """What was seen there, as a uint8 APPEARANCE picture."""
    judgement: Judgement
    """Of this picture, or of an earlier one that is as good as the same."""
    likelihoods: Array
    """(12, REGION^2)"""

    @cached_property
    def view(self) -> Array:
        return self.judgement.view if self.picture is self.judgement.picture else APPEARANCE.normalise(self.picture)

    def is_face(self, least_log_odds: float) -> bool:
        return self.judgement.odds > least_log_odds


def _fine_picture(picture: Picture, viewpoint: Similarity, careful: bool) -> Array:
    """As sharp as the training pictures, which is sharper than a crop may be."""
    to_frame = FINE.to_frame(viewpoint.rows())
    step = abs(viewpoint.factor) / FINE.unit
    pyramid = Pyramid.of(picture, footprint(picture, to_frame, FINE.side, FINE.side), step / 2 if careful else step)
    return pyramid.sample(to_frame, FINE.side, FINE.side)


def _visible(picture: Picture, judgement: Judgement, registration: Similarity, points: Array) -> Array:
    centre, reach = registration.centre, 2 * abs(registration.factor)
    if reach < centre.real < picture.width - reach and reach < centre.imag < picture.height - reach:
        return judgement.uncovered
    inside = abs(to_points(points) - ((picture.width - 1) / 2, (picture.height - 1) / 2))
    return judgement.uncovered & (inside <= (picture.width / 2, picture.height / 2)).all(axis=1)


def _distance(move: Similarity) -> float:
    return abs(move.factor - 1) + abs(move.centre)


def fit_faces(
    model: Model,
    picture: Picture,
    viewpoints: Sequence[Similarity],
    previous: Sequence[Judgement | None],
    *,
    careful: bool = False,
    passes: int = _PASSES,
) -> list[Fit | None]:
    """Fit a face from each registration, or give None where there is more likely none.

    `previous` holds the last judgement of each face that is being tracked.
    """
    fine = [_fine_picture(picture, viewpoint, careful) for viewpoint in viewpoints]
    small = [halve(each) for each in fine]
    judgements = judge(model, small, previous, careful)
    settled = math.inf if passes == 1 else _SETTLED_CAREFULLY if careful else _SETTLED
    fits: list[Fit | None] = [None] * len(fine)
    moving: dict[int, Similarity] = {}
    for i, judgement in enumerate(judgements):
        viewpoint = viewpoints[i]
        if judgement is not previous[i] and judgement.odds > _HOPELESS:
            move = model.topology.similarity(judgement.verdict[POINTS].view(np.complex64))
            if _distance(move) > settled:
                moving[i] = viewpoint.after(move)
                continue
        if judgement.odds <= 0:
            continue
        shape, likelihoods = judgement.refine(model, FINE.normalise(fine[i]), careful)
        move = model.topology.similarity(shape)
        registration, points = viewpoint.after(move), viewpoint(shape)
        visible = _visible(picture, judgement, registration, points)
        if _distance(move) > 1.5 * settled:
            moving[i] = registration
        elif np.count_nonzero(visible) >= _LEAST_VISIBLE:
            fits[i] = Fit(points, visible, registration, viewpoint, shape, small[i], judgement, likelihoods)
    if moving:
        again = fit_faces(model, picture, [*moving.values()], [None] * len(moving), careful=careful, passes=passes - 1)
        for i, fit in zip(moving, again, strict=True):
            fits[i] = fit
    return fits
