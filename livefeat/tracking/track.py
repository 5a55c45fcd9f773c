"""One person, followed through frames."""

import cmath
import math
from functools import partial

import numpy as np

from livefeat.tracking.identity import Identity, Look
from livefeat.tracking.smoothing import smooth
from livefeat.vision import appearance as out
from livefeat.vision.acquisition import BEYOND_DOUBT, Acquired
from livefeat.vision.face import Evidence, Face, Pose, State
from livefeat.vision.face_space import FINE
from livefeat.vision.fitting import Fit
from livefeat.vision.geometry import Similarity, to_complex, to_points
from livefeat.vision.landmarks import LEFT_EYE_OUTER, RIGHT_EYE_OUTER, Array
from livefeat.vision.refinement import REGION

_LONGEST_EXTRAPOLATION = 0.1
"""Seconds."""
_REGION_CORNERS = np.array((-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j)) * REGION / 2 / FINE.unit


def _evidence(viewpoint: Similarity, verdict: Array, likelihoods: Array, triplet: Array) -> Evidence:
    centres = np.rint(FINE.to_pixels(verdict[out.POINTS].reshape(-1, 1, 2)) - 0.5) + 0.5
    regions = viewpoint(to_complex(centres - FINE.to_pixels(np.zeros(2))) / FINE.unit + _REGION_CORNERS)
    likelihoods = likelihoods / likelihoods.sum(axis=1, keepdims=True)
    return Evidence(to_points(regions), likelihoods.reshape(-1, REGION, REGION), to_points(viewpoint(triplet)))


def make_face(number: int, fit: Fit, triplet: Array, points: list[complex], state: State) -> Face:
    verdict, across = fit.judgement.outputs, points[LEFT_EYE_OUTER] - points[RIGHT_EYE_OUTER]
    both = np.ndarray((2, len(points), 2), float, np.array(points + fit.points, complex))
    return Face(
        id=number,
        track=number,
        points=both[0],
        visible=np.array(fit.visible, bool),
        score=1 / (1 + math.exp(-verdict[out.FACE])),
        pose=Pose(verdict[out.YAW], verdict[out.PITCH], math.degrees(cmath.phase(across))),
        eye_openness=max(verdict[out.EYE_OPENNESS], 0.0),
        raw_points=both[1],
        state=state,
        # Not the fit itself, which would keep its pictures alive for as long as the face is.
        evidence=partial(_evidence, fit.viewpoint, fit.judgement.verdict, fit.likelihoods, triplet),
    )


class Track:
    """It is *followed* while it was seen in the previous frame, and *lost* after that."""

    def __init__(self, found: Acquired, look: Look, time: float) -> None:
        self.id = 0
        """0 until it is given one."""
        self.identity, self.fit, self.triplet = Identity(look, time), found.fit, found.triplet
        self.state: State = "acquired"
        self.followed, self.proven = True, found.fit.judgement.odds > BEYOND_DOUBT
        self.born = self.first_seen = self.seen = time
        """When this unbroken run of frames began, when the person was first seen, and when last."""
        self.sought = -math.inf
        self.factor, self.centre = found.fit.registration
        self._velocity, self._points = 0j, found.fit.points

    def registration(self, time: float) -> Similarity:
        """Where the face is expected."""
        ahead = min(time - self.seen, _LONGEST_EXTRAPOLATION)
        return Similarity(self.factor, self.centre + self._velocity * ahead)

    def advance(self, fit: Fit, look: Look, time: float, smoothing: bool) -> None:
        factor, centre = fit.registration
        seconds, points = time - self.seen, fit.points
        if seconds > 0:
            self._velocity = 0.3 * self._velocity + 0.6 * (centre - self.centre) / seconds
            # A new face was placed by other detectors, and the step from those is no motion to be eased.
            if smoothing and self.fit.anchor:
                points = smooth(self._points, points, fit.judgement.errors, abs(factor), seconds)
        self.factor, self.centre, self._points, self.seen = factor, centre, points, time
        self.fit, self.proven = fit, self.proven or fit.judgement.odds > BEYOND_DOUBT
        self.identity.learn(look, time)
        if self.id:
            self.state = "tracked"

    def margin(self, lost: "Track", look: Look) -> float:
        """By how much this face clears the bar for being a lost one, by its looks and how far it would have moved."""
        distance = abs(self.centre - lost.centre) / abs(lost.factor)
        return lost.identity.margin(look) - 0.1 * min(distance / (2 + 4 * (self.seen - lost.seen)), 2)

    def resume(self, lost: "Track", look: Look) -> None:
        """Carry on as a lost track."""
        self.id, self.identity, self.first_seen, self.state = lost.id, lost.identity, lost.first_seen, "reacquired"
        self.proven |= lost.proven
        self.identity.learn(look, self.seen)

    def face(self) -> Face:
        return make_face(self.id, self.fit, self.triplet, self._points, self.state)
