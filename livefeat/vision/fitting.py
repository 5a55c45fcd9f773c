"""From a rough registration to the twelve points: verify, correct, refine, register again."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from livefeat.vision.anchor import Anchor
from livefeat.vision.appearance import POINTS
from livefeat.vision.face_space import APPEARANCE, FINE, halve
from livefeat.vision.geometry import Similarity
from livefeat.vision.judgement import Judgement, judge
from livefeat.vision.landmarks import Array
from livefeat.vision.model import Model
from livefeat.vision.picture import Picture, Pyramid, footprint
from livefeat.vision.refinement import Regions, Solution

_PASSES = 3
_LEAST_VISIBLE = 2
_SETTLED, _SETTLED_CAREFULLY = 0.11, 0.07
"""A registration that moves less than this, in face-space units, needs no further pass."""
_LEEWAY = 1.3
"""How much further the refined points may move it than the network's did."""
_PLAIN, _LOWER = 10.0, Similarity(1, 0.15j)
_HOPELESS = -4.0
"""The log odds of a face under which another pass is not worth its time."""


@dataclass(slots=True)
class Fit:
    points: list[complex]
    """In the frame."""
    visible: list[bool]
    """Uncovered and inside the frame."""
    registration: Similarity
    """Of the points."""
    viewpoint: Similarity
    """The registration through which the face was looked at."""
    likelihoods: Array
    """(12, REGION^2)"""
    judgement: Judgement
    """Of this picture, or of an earlier one that is nearly the same."""
    anchor: Anchor | None
    """None for a face that was just found."""


class _Glimpse(NamedTuple):
    viewpoint: Similarity
    fine: Array
    """The uint8 FINE picture."""
    doubtful: bool
    """Whether it is already known that the quick network will not do."""


def fit_face(model: Model, picture: Picture, start: Similarity) -> Fit | None:
    """Fit a face that was just found, with the careful network and the fine detectors. None if there is none."""
    return _settle(model, picture, {0: _Glimpse(start, _fine_picture(picture, start, True), True)}, True).get(0)


def second_opinion(model: Model, picture: Picture, fit: Fit) -> Fit:
    """Go on with a fit that has not settled. Try one that is less than plain again from lower down.

    Brows and the rims of glasses can pass for the eyes. This is for a face that has been accepted: on clutter, the
    best of several tries would only flatter the odds.
    """
    if fit.viewpoint.inverse().after(fit.registration).size() > _LEEWAY * _SETTLED_CAREFULLY:
        fit = fit_face(model, picture, fit.registration) or fit
    if fit.judgement.odds < _PLAIN and (lower := fit_face(model, picture, fit.registration.after(_LOWER))):
        return max(fit, lower, key=lambda each: each.judgement.odds)
    return fit


def follow_faces(model: Model, picture: Picture, faces: Sequence[tuple[Similarity, Fit]]) -> dict[int, Fit | None]:
    """Fit tracked faces, each given as where it is expected and its last fit. Those that are gone get none."""
    fits, changed = {}, {}
    for i, (expected, last) in enumerate(faces):
        anchor = last.anchor
        viewpoint = expected.after(anchor.offset) if anchor else expected
        fine = _fine_picture(picture, viewpoint, False)
        if anchor and (found := anchor.follow(fine)):
            fits[i] = _place(model, picture, viewpoint, *found, last.judgement, anchor)
        else:
            changed[i] = _Glimpse(viewpoint, fine, not last.judgement.is_sure)
    return fits | _settle(model, picture, changed, False) if changed else fits


def _fine_picture(picture: Picture, viewpoint: Similarity, careful: bool) -> Array:
    """As sharp as the training pictures, which is sharper than a crop may be."""
    to_frame = FINE.to_frame(viewpoint.rows())
    if not careful:
        return picture.glimpse(to_frame, FINE.side)
    box, step = footprint(picture, to_frame, FINE.side, FINE.side), abs(viewpoint.factor) / FINE.unit
    return Pyramid.of(picture, box, step / 2).sample(to_frame, FINE.side, FINE.side)


def _settle(model: Model, picture: Picture, glimpses: dict[int, _Glimpse], careful: bool) -> dict[int, Fit | None]:
    """Judge the faces together and refine them. Look again at those that this moves, until they stay."""
    detectors, trust = (model.fine, model.fine_trust) if careful else (model.light, model.light_trust)
    topology, fits = model.topology, {}
    for passes_left in reversed(range(_PASSES)):
        settled = (_SETTLED_CAREFULLY if careful else _SETTLED) if passes_left else math.inf
        smalls = [APPEARANCE.split(halve(glimpse.fine)) for glimpse in glimpses.values()]
        judgements = judge(
            model, [small.normalised for small in smalls], [g.doubtful for g in glimpses.values()], followed=not careful
        )
        moving = {}
        for (i, glimpse), small, judgement in zip(glimpses.items(), smalls, judgements, strict=True):
            verdict = judgement.verdict
            move = topology.similarity(verdict[POINTS].view(np.complex64).tolist())
            # The detectors are not worth their time where the network alone already moves the face.
            if move.size() <= settled and judgement.odds > 0:
                fine, regions = FINE.split(glimpse.fine), Regions(detectors, verdict)
                likelihoods = regions.likelihoods(fine.normalised)
                solution = Solution(trust, topology, verdict, regions.expected, likelihoods)
                move = topology.similarity(solution.points.tolist())
                if move.size() <= _LEEWAY * settled:
                    anchor = None if careful else Anchor(small, fine, regions, solution, move)
                    fits[i] = _place(model, picture, glimpse.viewpoint, solution.points, likelihoods, judgement, anchor)
                    continue
            if move.size() > settled and judgement.odds > _HOPELESS:
                viewpoint = glimpse.viewpoint.after(move)
                moving[i] = _Glimpse(
                    viewpoint, _fine_picture(picture, viewpoint, careful), careful or not judgement.is_sure
                )
        if not (glimpses := moving):
            break
    return fits


def _place(
    model: Model,
    picture: Picture,
    viewpoint: Similarity,
    shape: Array,
    likelihoods: Array,
    judgement: Judgement,
    anchor: Anchor | None,
) -> Fit | None:
    """Put a face-space shape in the frame. None if too little of it shows."""
    (factor, centre), visible = viewpoint, judgement.uncovered
    points = [z * factor + centre for z in shape.tolist()]
    reach, right, bottom = 1.6 * abs(factor), picture.width - 0.5, picture.height - 0.5
    if not (reach < centre.real < right - reach and reach < centre.imag < bottom - reach):
        inside = (-0.5 <= z.real <= right and -0.5 <= z.imag <= bottom for z in points)
        visible = [uncovered and within for uncovered, within in zip(visible, inside, strict=True)]
    if visible.count(True) < _LEAST_VISIBLE:
        return None
    return Fit(points, visible, model.topology.similarity(points), viewpoint, likelihoods, judgement, anchor)
