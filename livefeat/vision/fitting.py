"""From a rough registration to the twelve points: verify, correct, refine, register again."""

import math
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import cv2
import numpy as np

from livefeat.vision.appearance import FACE, LOG_ERROR, VISIBLE
from livefeat.vision.face_space import APPEARANCE, FINE, halve
from livefeat.vision.geometry import transform
from livefeat.vision.landmarks import Array
from livefeat.vision.model import Model
from livefeat.vision.picture import Picture, Pyramid, footprint
from livefeat.vision.refinement import score_regions

_PASSES = 3
_LEAST_VISIBLE = 2
_SETTLED, _SETTLED_CAREFULLY = 0.11, 0.05
"""A registration that moves less than this, in face-space units, needs no further pass."""
_UNCHANGED = 0.18
"""A view this near to the one last judged keeps its verdict. The detectors still follow what has moved."""
_HOPELESS = -4.0
"""The log odds of a face under which another pass is not worth its time."""
_SURE, _SURE_VISIBLE, _SURE_LOG_ERROR = 4.0, 0.0, math.log(0.05)
"""What the quick network must report for the careful one not to be asked."""


class Fit(NamedTuple):
    points: Array
    """(12, 2) in the frame."""
    visible: Array
    """(12,) uncovered and inside the frame."""
    verdict: Array
    """The appearance model's outputs."""
    registration: Array
    """The one through which the face was looked at."""
    shape: Array
    """(12, 2) the points in that registration's face space."""
    view: Array
    """The normalised APPEARANCE picture."""
    judged: Array
    """The view on which the verdict was given: this one, or an earlier one that is as good as the same."""
    likelihoods: Array
    """(12, REGION^2)"""

    def is_face(self, least_log_odds: float) -> bool:
        return self.verdict.item(FACE) > least_log_odds and sum(self.visible.tolist()) >= _LEAST_VISIBLE


def views_differ(first: Array, second: Array) -> float:
    """The distance between two normalised views, relative to their size: 0 if equal, about 1.4 if unrelated."""
    return cv2.norm(first, second, cv2.NORM_L2 | cv2.NORM_RELATIVE)


def _fine_picture(picture: Picture, registration: Array) -> Array:
    """As sharp as the training pictures, which is sharper than a crop may be."""
    to_frame = FINE.to_frame(registration)
    box = footprint(picture, to_frame, FINE.side, FINE.side)
    return Pyramid(picture.grey(*box), box[0], box[1]).sample(to_frame, FINE.side, FINE.side)


def _judge(model: Model, view: Array, careful: bool, previous: Fit | None) -> tuple[Array, Array]:
    """The appearance model's verdict, and the view that it was given on. The careful network settles any doubt."""
    if previous and views_differ(view, previous.judged) < _UNCHANGED:
        return previous.verdict, previous.judged
    if not careful:
        verdict = model.quick.judge(view[None])[0]
        odds = verdict.tolist()
        if odds[FACE] > _SURE and min(odds[VISIBLE]) > _SURE_VISIBLE and max(odds[LOG_ERROR]) < _SURE_LOG_ERROR:
            return verdict, view
    return model.careful.judge(view[None])[0], view


def fit_faces(
    model: Model,
    picture: Picture,
    registrations: list[Array],
    previous: Sequence[Fit] = (),
    *,
    careful: bool = False,
    passes: int = _PASSES,
) -> list[Fit]:
    """Fit a face from each registration. `Fit.is_face` says whether there is one.

    `previous` holds the same faces' fits in the frame before, if they are being tracked.
    """
    pictures = [_fine_picture(picture, registration) for registration in registrations]
    views = [APPEARANCE.normalise(halve(fine)) for fine in pictures]
    judged = [_judge(model, view, careful, before) for view, before in zip_longest(views, previous)]
    verdicts = np.array([verdict for verdict, _ in judged])
    likelihoods, expected = score_regions(model.fine, np.array([FINE.normalise(fine) for fine in pictures]), verdicts)
    shapes = model.refinement.solve(model.topology, verdicts, likelihoods, expected)

    fits, moving, right, bottom = [], [], picture.width - 0.5, picture.height - 0.5
    settled = _SETTLED_CAREFULLY if careful else _SETTLED
    for i, (factor, shift) in enumerate(model.topology.similarity(shapes).tolist()):
        points = transform(registrations[i], shapes[i])
        seen = zip(verdicts[i, VISIBLE].tolist(), points.tolist(), strict=True)
        visible = np.array([odds > 0 and -0.5 <= x <= right and -0.5 <= y <= bottom for odds, (x, y) in seen])
        fits.append(
            Fit(points, visible, verdicts[i], registrations[i], shapes[i], views[i], judged[i][1], likelihoods[i])
        )
        if passes > 1 and abs(factor - 1) + abs(shift) > settled and verdicts[i, FACE] > _HOPELESS:
            moving.append(i)
    if moving:
        again = [model.topology.register(fits[i].points) for i in moving]
        for i, fit in zip(moving, fit_faces(model, picture, again, careful=careful, passes=passes - 1), strict=True):
            fits[i] = fit
    return fits
