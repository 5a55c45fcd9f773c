"""From a rough registration to the twelve points: warp, judge the appearance, refine, and register again."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import cv2
import numpy as np

from livefeat.vision.face_space import APPEARANCE, FINE
from livefeat.vision.fit.refinement import refine
from livefeat.vision.geometry import Similarity
from livefeat.vision.landmarks import POINT_COUNT, Array
from livefeat.vision.model import verdict as v
from livefeat.vision.model.parts import Model
from livefeat.vision.model.thresholds import Thresholds
from livefeat.vision.picture import Picture, Pyramid, grey_view

Views = tuple[Array, Array]
"""The FINE and the APPEARANCE views (n, side, side) through some registrations."""

_PASSES = 3
_SETTLED, _SETTLED_FINELY = 0.2, 0.08
"""A registration that moves less than this, in face-space units, needs no further pass."""
_NEAR = 0.45
_LEAST_VISIBLE = 2
_TURNED, _SURE_OF_A_POINT = 40, 0.8
"""Degrees of yaw, and log odds."""


class Fit(NamedTuple):
    points: list[complex]
    """In the frame."""
    visible: list[bool]
    """Uncovered and inside the frame."""
    registration: Similarity
    """Of the points."""
    viewpoint: Similarity
    """The registration through which the face was looked at."""
    view: Array
    """The APPEARANCE picture from there."""
    verdict: Array
    outputs: list[float]
    """The verdict's numbers up to its points, which are quicker to read from a list."""
    likelihoods: Array
    """(12, REGION^2)"""


def take_views(picture: Picture, viewpoints: list[Similarity]) -> Views:
    fine = np.array([grey_view(picture, FINE.to_frame(viewpoint), FINE.side) for viewpoint in viewpoints])
    halved = cv2.resize(fine.reshape(-1, FINE.side), (APPEARANCE.side, APPEARANCE.side * len(fine)))
    return fine, halved.reshape(-1, APPEARANCE.side, APPEARANCE.side)


def fit_new_faces(
    model: Model, picture: Picture, pyramid: Pyramid, viewpoints: dict[int, Similarity]
) -> dict[int, Fit]:
    """Fit hypotheses with the careful network and the fine detectors. Those that show no face are left out."""

    def judge(_keys: list[int], views: Array) -> Array:
        """The mean of the verdicts on each view and on its mirror image, whose errors are partly independent."""
        verdicts = model.careful(np.concatenate((views, views[:, :, ::-1])))
        return (verdicts[: len(views)] + v.mirrored(verdicts[len(views) :], model.landmarks.parities)) / 2

    return _iterate(model, picture, _approach(model, pyramid, viewpoints), judge, 0.0, fine=True)


def _approach(model: Model, pyramid: Pyramid, viewpoints: dict[int, Similarity]) -> dict[int, Similarity]:
    """Register roughly, by the network alone: a hypothesis is too far off for the detectors to be worth their time."""
    near: dict[int, Similarity] = {}
    for _ in range(_PASSES):
        if not viewpoints:
            break
        maps, side = [APPEARANCE.to_frame(viewpoint).rows() for viewpoint in viewpoints.values()], APPEARANCE.side
        verdicts = model.careful(np.array([pyramid.sample(rows, side, side, longest_step=1.4) for rows in maps]))
        moves = model.topology.similarities(verdicts[:, v.POINTS].reshape(-1, POINT_COUNT, 2), verdicts[:, v.YAW])
        far: dict[int, Similarity] = {}
        for (key, viewpoint), move, odds in zip(viewpoints.items(), moves, verdicts[:, v.FACE].tolist(), strict=True):
            if odds > model.thresholds.hopeless:
                (far if move.size() > _NEAR or odds < 0 else near)[key] = viewpoint.after(move)
        viewpoints = far
    return near


def fit_tracked_faces(
    model: Model, picture: Picture, viewpoints: dict[int, Similarity], taken: Views, narrow_eyed: Collection[int]
) -> dict[int, Fit]:
    """Fit faces with the light detectors, from the views `taken` where they are expected, unless they are gone.

    The careful network judges any of which the quick one is unsure, and the openness of the `narrow_eyed` ones.
    """

    def judge(keys: list[int], views: Array) -> Array:
        verdicts = model.quick(views)
        outputs = verdicts[:, : v.VISIBLE.stop].tolist()
        if doubtful := [row for row, each in enumerate(outputs) if _is_doubtful(each, model.thresholds)]:
            verdicts[doubtful] = model.careful(views[doubtful])
        if narrow := [row for row, key in enumerate(keys) if key in narrow_eyed and row not in doubtful]:
            verdicts[narrow, v.OPENNESS] = model.careful(views[narrow])[:, v.OPENNESS]
        return verdicts

    return _iterate(model, picture, viewpoints, judge, model.thresholds.kept, fine=False, taken=taken)


def _is_doubtful(outputs: list[float], limits: Thresholds) -> bool:
    """Whether the quick network is unsure of the face, of a double exposure, or of what covers a frontal face."""
    unsure_of_cover = abs(outputs[v.YAW]) < _TURNED and min(map(abs, outputs[v.VISIBLE])) < _SURE_OF_A_POINT
    return outputs[v.FACE] < limits.sure or outputs[v.BLENDED] > limits.doubled or unsure_of_cover


def _iterate(
    model: Model,
    picture: Picture,
    viewpoints: dict[int, Similarity],
    judge: Callable[[list[int], Array], Array],
    least_odds: float,
    *,
    fine: bool,
    taken: Views | None = None,
) -> dict[int, Fit]:
    """The first paper's loop, on all faces at once: look again at those that refinement moves, until they stay."""
    fits, settled = {}, _SETTLED_FINELY if fine else _SETTLED
    for passes_left in reversed(range(_PASSES)):
        if not viewpoints:
            break
        (fine_views, views), taken = taken or take_views(picture, list(viewpoints.values())), None
        verdicts = judge(list(viewpoints), views)
        solutions, likelihoods = refine(model, fine_views, verdicts, fine=fine)
        moving = {}
        for row, ((key, viewpoint), solution) in enumerate(zip(viewpoints.items(), solutions.tolist(), strict=True)):
            outputs, move = verdicts[row, : v.POINTS.start].tolist(), Similarity(*solution[POINT_COUNT:])
            if passes_left and move.size() > settled:
                if outputs[v.FACE] > model.thresholds.hopeless:
                    moving[key] = viewpoint.after(move)
            elif outputs[v.FACE] > least_odds:
                factor, centre = viewpoint
                points = [z * factor + centre for z in solution[:POINT_COUNT]]
                visible = _visible(picture, points, outputs[v.VISIBLE])
                if sum(visible) >= _LEAST_VISIBLE:
                    fits[key] = Fit(
                        points=points,
                        visible=visible,
                        registration=viewpoint.after(move),
                        viewpoint=viewpoint,
                        view=views[row],
                        verdict=verdicts[row],
                        outputs=outputs,
                        likelihoods=likelihoods[row],
                    )
        viewpoints = moving
    return fits


def _visible(picture: Picture, points: list[complex], log_odds: list[float]) -> list[bool]:
    right, bottom = picture.width - 0.5, picture.height - 0.5
    return [
        odds > 0 and -0.5 <= z.real <= right and -0.5 <= z.imag <= bottom
        for z, odds in zip(points, log_odds, strict=True)
    ]
