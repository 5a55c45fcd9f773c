"""One person, followed through frames."""

import math
from functools import partial

import numpy as np

from livefeat.tracking.identity import Identity, Look
from livefeat.tracking.smoothing import smooth
from livefeat.vision import appearance as out
from livefeat.vision.face import Evidence, Face, Pose, State
from livefeat.vision.face_space import FINE
from livefeat.vision.fitting import Fit
from livefeat.vision.geometry import similarity_matrix, transform
from livefeat.vision.landmarks import LEFT_EYE_OUTER, RIGHT_EYE_OUTER, Array
from livefeat.vision.refinement import REGION
from livefeat.vision.topology import Topology

_LONGEST_EXTRAPOLATION = 0.1
"""Seconds."""
_REGION_CORNERS = np.array(((-1, -1), (1, -1), (1, 1), (-1, 1))) * REGION / 2 / FINE.unit


def _evidence(fit: Fit, triplet: Array) -> Evidence:
    centres = np.rint(FINE.to_pixels(fit.verdict[out.POINTS].reshape(-1, 1, 2)) - 0.5) + 0.5
    regions = transform(fit.registration, (centres - FINE.to_pixels(np.zeros(2))) / FINE.unit + _REGION_CORNERS)
    return Evidence(regions, fit.likelihoods.reshape(-1, REGION, REGION), triplet)


def make_face(number: int, fit: Fit, triplet: Array, points: Array, state: State) -> Face:
    verdict = fit.verdict.tolist()
    x, y = (points[LEFT_EYE_OUTER] - points[RIGHT_EYE_OUTER]).tolist()
    return Face(
        id=number,
        points=points.copy(),
        visible=fit.visible,
        score=1 / (1 + math.exp(-verdict[out.FACE])),
        pose=Pose(verdict[out.YAW], verdict[out.PITCH], math.degrees(math.atan2(y, x))),
        eye_openness=max(verdict[out.EYE_OPENNESS], 0.0),
        raw_points=fit.points.copy(),
        state=state,
        evidence=partial(_evidence, fit, triplet),
    )


class Track:
    """It is *followed* while it was seen in the previous frame, and *lost* after that."""

    def __init__(self, number: int, topology: Topology, look: Look, time: float) -> None:
        self.id, self.identity = number, Identity(look, time)
        self.followed = False
        self.born = self.seen = time
        self.factor, self.centre = 0j, 0j
        """The last registration, as z -> factor * z + centre."""
        self.triplet: Array = np.empty((0, 2))
        self._topology, self._velocity = topology, 0j
        self._points: Array = np.empty((0, 2))

    def registration(self, time: float) -> Array:
        """Where the face is expected."""
        return similarity_matrix(
            self.factor, self.centre + self._velocity * min(time - self.seen, _LONGEST_EXTRAPOLATION)
        )

    def margin(self, fit: Fit, look: Look, time: float) -> float:
        """By how much a face clears the bar for being this lost one, by its looks and by how far it would have moved."""
        distance = abs(complex(*fit.registration[:, 2]) - self.centre) / abs(self.factor)
        return self.identity.margin(look) - 0.1 * min(distance / (2 + 4 * (time - self.seen)), 2)

    def observe(self, fit: Fit, look: Look, time: float, smoothing: bool) -> Face:
        factor, centre = self._topology.similarity(fit.points).tolist()
        seconds, points = time - self.seen, fit.points
        state: State = "tracked" if self.followed else "reacquired" if self.factor else "acquired"
        if not self.followed:
            self._velocity = 0j
        elif seconds > 0:
            self._velocity = 0.3 * self._velocity + 0.6 * (centre - self.centre) / seconds
            if smoothing:
                points = smooth(self._points, points, np.exp(fit.verdict[out.LOG_ERROR]) * abs(factor), seconds)
        self.factor, self.centre, self._points, self.seen, self.followed = factor, centre, points, time, True
        self.identity.learn(look, time)
        return make_face(self.id, fit, self.triplet, points, state)
