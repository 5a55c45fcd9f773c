"""Turns a fit into the `Face` that callers get."""

import cmath
import math
from functools import partial

import numpy as np

from livefeat.vision.face import Evidence, Face, Openness, Origin, Pose, State
from livefeat.vision.face_space import FINE
from livefeat.vision.fit.fitting import Fit
from livefeat.vision.geometry import Similarity, to_complex, to_points
from livefeat.vision.landmarks import POINT_COUNT, Array
from livefeat.vision.model import verdict as v
from livefeat.vision.model.detectors import REGION
from livefeat.vision.model.parts import Model
from livefeat.vision.model.topology import LandmarkModel

_REGION_CORNERS = np.array((-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j)) * REGION / 2


def make_face(
    model: Model,
    fit: Fit,
    origin: Origin,
    *,
    id: int,
    track: int,
    points: list[complex],
    modes: Array,
    state: State,
    blended: bool,
) -> Face:
    """`points` and `modes` are the fit's, or smoothed ones."""
    outputs = fit.outputs
    steady, raw = np.array(points + fit.points).view(float).reshape(2, POINT_COUNT, 2)
    right, left, mouth = outputs[v.OPENNESS]
    openness = Openness(max(right, 0.0), max(left, 0.0), max(mouth, 0.0))
    return Face(
        id=id,
        track=track,
        points=steady,
        visible=np.array(fit.visible),
        score=1 / (1 + math.exp(-outputs[v.FACE])),
        pose=Pose(outputs[v.YAW], outputs[v.PITCH], math.degrees(cmath.phase(fit.registration.factor))),
        eye_openness=(openness.right_eye + openness.left_eye) / 2,
        openness=openness,
        raw_points=raw,
        state=state,
        blended=blended,
        # Neither holds the fit or the model, which would keep pictures alive and make a pickled face large.
        landmark_source=partial(_landmarks, model.landmarks, fit.registration, points, openness, modes),
        evidence=partial(_evidence, fit.viewpoint, fit.verdict, fit.likelihoods, origin),
    )


def _landmarks(
    shape: LandmarkModel, registration: Similarity, points: list[complex], openness: Openness, modes: Array
) -> Array:
    registered = to_points(registration.inverse()(np.array(points)))
    return to_points(registration(to_complex(shape.landmarks(registered, np.array(openness), modes))))


def _evidence(viewpoint: Similarity, verdict: Array, likelihoods: Array, origin: Origin) -> Evidence:
    centres = to_complex(np.rint(verdict[v.POINTS].reshape(-1, 1, 2) * FINE.unit))
    regions = to_points(viewpoint((centres + _REGION_CORNERS) / FINE.unit))
    return Evidence(viewpoint, regions, likelihoods.reshape(-1, REGION, REGION), origin)
