"""One unbroken run of a face through frames."""

import math

from livefeat.tracking.faces import make_face
from livefeat.tracking.identity import Identity
from livefeat.tracking.people import Sightings
from livefeat.tracking.smoothing import smooth
from livefeat.vision.face import Face, Origin, State
from livefeat.vision.fit.fitting import Fit
from livefeat.vision.fit.keyframe import Keyframe, suits_a_keyframe
from livefeat.vision.geometry import Similarity
from livefeat.vision.landmarks import Array
from livefeat.vision.model import verdict as v
from livefeat.vision.model.parts import Model

_LONGEST_EXTRAPOLATION = 0.1
_NARROW, _WIDE = 0.18, 0.27
"""The mean eye openness, over about a second, under which eyes become narrow, and over which they cease to be."""
_MODES_RATE = 25.0
"""Per second: how fast the landmarks' own shape follows the face."""


def _eye_openness(fit: Fit) -> float:
    right, left, _ = fit.outputs[v.OPENNESS]
    return (right + left) / 2


class Track:
    def __init__(self, model: Model, fit: Fit, origin: Origin, sightings: Sightings, time: float) -> None:
        self._model, self.fit, self.origin, self.sightings = model, fit, origin, sightings
        self.state: State = "acquired"
        self.born = self.seen = time
        self._usual_openness = _eye_openness(fit)
        self.narrow_eyed = self._usual_openness < _NARROW
        """The quick network is taught to see every blink, and so takes narrow eyes for shut ones."""
        self.keyframe: Keyframe | None = None
        self.identity = Identity(model, sightings, fit, time)
        self._velocity, self._points, self._modes = 0j, fit.points, fit.verdict[v.MODES]

    def viewpoint(self, time: float) -> Similarity:
        """The last registration, moved on at its velocity. With a keyframe, that which repeats its view."""
        factor, centre = self.fit.registration
        expected = Similarity(factor, centre + self._velocity * min(time - self.seen, _LONGEST_EXTRAPOLATION))
        return expected.after(self.keyframe.offset) if self.keyframe else expected

    def advance(self, fit: Fit, descriptor: Array | None, time: float, smoothing: bool, *, refitted: bool) -> None:
        seconds, (factor, centre) = time - self.seen, fit.registration
        self._velocity = 0.3 * self._velocity + 0.6 * (centre - self.fit.registration.centre) / seconds
        # A new face was placed by other detectors, and the step from those is no motion to be eased.
        if smoothing and self.state == "tracked":
            self._points = smooth(
                self._points, fit.points, fit.outputs[v.LOG_ERROR], abs(factor), seconds, time - self.born
            )
            self._modes = self._modes + (fit.verdict[v.MODES] - self._modes) * -math.expm1(-seconds * _MODES_RATE)
        else:
            self._points, self._modes = fit.points, fit.verdict[v.MODES]
        self._usual_openness += (_eye_openness(fit) - self._usual_openness) * -math.expm1(-seconds)
        self.narrow_eyed = self._usual_openness < (_WIDE if self.narrow_eyed else _NARROW)
        if refitted:
            self.keyframe = Keyframe(fit) if suits_a_keyframe(fit, self.fit) else None
        self.fit, self.seen, self.state = fit, time, "tracked"
        self.identity.learn(fit, descriptor, time)

    def face(self) -> Face:
        return make_face(
            self._model,
            self.fit,
            self.origin,
            id=self.sightings.person,
            track=self.sightings.track,
            points=self._points,
            modes=self._modes,
            state=self.state,
            blended=self.identity.blended,
        )
