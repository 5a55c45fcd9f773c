"""One unbroken run of a face through frames."""

import math

from livefeat.tracking.faces import make_face
from livefeat.tracking.people import CLEAR, Sightings, cosine
from livefeat.tracking.smoothing import smooth
from livefeat.vision.face import Face, Origin, State
from livefeat.vision.face_space import view_contrast, view_difference
from livefeat.vision.fit.fitting import Fit
from livefeat.vision.geometry import Similarity
from livefeat.vision.landmarks import POINT_COUNT, Array
from livefeat.vision.model import verdict as v
from livefeat.vision.model.parts import Model

_LONGEST_EXTRAPOLATION = 0.1
_MODES_RATE = 25.0
"""Per second: how fast the landmarks' own shape follows the face."""
_DESCRIBED_EVERY = 0.2
"""Seconds between the descriptors of a face that keeps changing. The time grows with their weight, up to five times."""


def clarity(fit: Fit) -> float:
    """What a view's descriptor weighs: 1 for a frontal, uncovered face, and little for a profile or a covered one."""
    yaw, pitch = fit.outputs[v.YAW], fit.outputs[v.PITCH]
    return (sum(fit.visible) / POINT_COUNT) ** 3 / (1 + (yaw / 50) ** 4 + (pitch / 35) ** 4)


class Track:
    def __init__(self, model: Model, fit: Fit, origin: Origin, sightings: Sightings, time: float) -> None:
        self._model, self.fit, self.origin, self.sightings = model, fit, origin, sightings
        self.state: State = "acquired"
        self.born = self.seen = time
        self.blended = fit.outputs[v.BLENDED] > model.thresholds.blended
        self._velocity, self._points, self._modes = 0j, fit.points, fit.verdict[v.MODES]
        self._remember_view(sightings.total, time)

    def expected(self, time: float) -> Similarity:
        """The last registration, moved on at its velocity."""
        factor, centre = self.fit.registration
        return Similarity(factor, centre + self._velocity * min(time - self.seen, _LONGEST_EXTRAPOLATION))

    def needs_describing(self, fit: Fit, time: float) -> bool:
        """Whether this view may show someone else, or is due to add to what is known of the face."""
        changed = self._model.thresholds.changed * self._contrast
        if self.blended:
            return not self._is_blended(fit)
        if view_difference(fit.view, self.fit.view) > changed:
            return not self._is_blended(fit)
        wait = _DESCRIBED_EVERY * min(1 + self.sightings.weight / 2, 5)
        if time - self._described < _DESCRIBED_EVERY or self._is_blended(fit):
            return False
        return view_difference(fit.view, self._described_view) > changed * (
            0.5 if time - self._described > wait else 1.5
        )

    def is_shown_by(self, fit: Fit, descriptor: Array) -> bool:
        """Whether a view that was described is still of this person."""
        limits = self._model.thresholds
        likeness = max(cosine(descriptor, self.sightings.total), cosine(descriptor, self._descriptor))
        return likeness > (limits.same_place if min(clarity(fit), self.sightings.weight) >= CLEAR else limits.stranger)

    def advance(self, fit: Fit, descriptor: Array | None, time: float, smoothing: bool) -> None:
        seconds, (factor, centre) = time - self.seen, fit.registration
        self._velocity = 0.3 * self._velocity + 0.6 * (centre - self.fit.registration.centre) / seconds
        # A new face was placed by other detectors, and the step from those is no motion to be eased.
        if smoothing and self.state == "tracked":
            self._points = smooth(self._points, fit.points, fit.outputs[v.LOG_ERROR], abs(factor), seconds)
            self._modes = self._modes + (fit.verdict[v.MODES] - self._modes) * -math.expm1(-seconds * _MODES_RATE)
        else:
            self._points, self._modes = fit.points, fit.verdict[v.MODES]
        self.fit, self.seen, self.state, self.blended = fit, time, "tracked", self._is_blended(fit)
        self.sightings.last_frame += 1
        if descriptor is not None:
            self.sightings.total = self.sightings.total + clarity(fit) * descriptor
            self.sightings.weight += clarity(fit)
            self._remember_view(descriptor, time)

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
            blended=self.blended,
        )

    def _is_blended(self, fit: Fit) -> bool:
        limits = self._model.thresholds
        return fit.outputs[v.BLENDED] > (limits.unblended if self.blended else limits.blended)

    def _remember_view(self, descriptor: Array, time: float) -> None:
        self._descriptor, self._described, self._described_view = descriptor, time, self.fit.view
        self._contrast = view_contrast(self.fit.view)
