"""From a rough registration to the twelve points: verify, correct, refine, register again."""

import math
from typing import NamedTuple

import numpy as np

from livefeat.vision.appearance import FACE, LOG_ERROR, VISIBLE
from livefeat.vision.face_space import APPEARANCE, FINE, halve
from livefeat.vision.geometry import transform
from livefeat.vision.landmarks import Array
from livefeat.vision.model import Model
from livefeat.vision.picture import Picture, warp
from livefeat.vision.refinement import score_regions

_PASSES = 3
_LEAST_VISIBLE = 2
_SETTLED, _SETTLED_CAREFULLY = 0.11, 0.05
"""A registration that moves less than this, in face-space units, needs no further pass."""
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
    likelihoods: Array
    """(12, REGION^2)"""

    def is_face(self, least_log_odds: float) -> bool:
        return self.verdict.item(FACE) > least_log_odds and sum(self.visible.tolist()) >= _LEAST_VISIBLE


def judge(model: Model, views: Array, careful: bool) -> Array:
    """The appearance model's verdicts. The careful network gives all of them, or only the doubtful ones."""
    if careful:
        return model.careful.judge(views)
    verdicts = model.quick.judge(views)
    for index, verdict in enumerate(verdicts.tolist()):
        if verdict[FACE] < _SURE or min(verdict[VISIBLE]) < _SURE_VISIBLE or max(verdict[LOG_ERROR]) > _SURE_LOG_ERROR:
            verdicts[index] = model.careful.judge(views[index : index + 1])
    return verdicts


def fit_faces(
    model: Model, picture: Picture, registrations: list[Array], *, careful: bool = False, passes: int = _PASSES
) -> list[Fit]:
    """Fit a face from each registration, all in one batch. `Fit.is_face` says whether there is one."""
    pictures = [warp(picture, FINE.to_frame(registration), FINE.side, FINE.side) for registration in registrations]
    views = np.array([APPEARANCE.normalise(halve(fine)) for fine in pictures])
    verdicts = judge(model, views, careful)
    likelihoods, expected = score_regions(model.fine, np.array([FINE.normalise(fine) for fine in pictures]), verdicts)
    shapes = model.refinement.solve(model.topology, verdicts, likelihoods, expected)

    fits, moving, right, bottom = [], [], picture.width - 0.5, picture.height - 0.5
    settled = _SETTLED_CAREFULLY if careful else _SETTLED
    for i, (factor, shift) in enumerate(model.topology.similarity(shapes).tolist()):
        points = transform(registrations[i], shapes[i])
        seen = zip(verdicts[i, VISIBLE].tolist(), points.tolist(), strict=True)
        visible = np.array([odds > 0 and -0.5 <= x <= right and -0.5 <= y <= bottom for odds, (x, y) in seen])
        fits.append(Fit(points, visible, verdicts[i], registrations[i], shapes[i], views[i], likelihoods[i]))
        if passes > 1 and abs(factor - 1) + abs(shift) > settled and verdicts[i, FACE] > _HOPELESS:
            moving.append(i)
    if moving:
        again = [model.topology.register(fits[i].points) for i in moving]
        for i, fit in zip(moving, fit_faces(model, picture, again, careful=careful, passes=passes - 1), strict=True):
            fits[i] = fit
    return fits
