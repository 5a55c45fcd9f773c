"""Watches that a track goes on showing one person, through cuts and dissolves."""

import math
from collections import deque

from livefeat.tracking.people import Sightings, cosine
from livefeat.vision import landmarks as lm
from livefeat.vision.face_space import view_contrast, view_difference
from livefeat.vision.fit.fitting import Fit
from livefeat.vision.landmarks import Array
from livefeat.vision.model import verdict as v
from livefeat.vision.model.parts import Model

_DESCRIBED_EVERY = 0.2
"""Seconds between the descriptors of a face that keeps changing. The time grows with their weight, up to five times."""
_LONGEST_DISSOLVE = 1.5
"""Seconds for which a face is watched closely after a hint of a double exposure."""
_SAME_POSE = 12
"""Degrees."""
_RIGHT_SIDE = [lm.RIGHT_EYE, lm.NOSE_TIP, lm.MOUTH_RIGHT]


def clarity(fit: Fit) -> float:
    """What a view's descriptor weighs: 1 for a frontal, uncovered face, and little for a profile or a covered one."""
    yaw, pitch = fit.outputs[v.YAW], fit.outputs[v.PITCH]
    return (sum(fit.visible) / lm.POINT_COUNT) ** 3 / (1 + (yaw / 50) ** 4 + (pitch / 35) ** 4)


def _is_covered(fit: Fit) -> bool:
    """Whether points are hidden on the side of the face that is turned to the camera."""
    near = _RIGHT_SIDE if fit.outputs[v.YAW] > 0 else [lm.MIRRORED[point] for point in _RIGHT_SIDE]
    return not all(fit.visible if abs(fit.outputs[v.YAW]) < 30 else (fit.visible[point] for point in near))


def _are_comparable(first: Fit, second: Fit) -> bool:
    """Whether neither pose nor a cover could make two views of one person differ."""
    turn = math.dist(first.outputs[v.YAW : v.PITCH + 1], second.outputs[v.YAW : v.PITCH + 1])
    return turn < _SAME_POSE and not (_is_covered(first) or _is_covered(second))


class Identity:
    """For each new view, in this order: `needs_describing`, `is_shown_by` if it was described, and `learn`."""

    def __init__(self, model: Model, sightings: Sightings, fit: Fit, time: float) -> None:
        self._model, self._limits, self.sightings = model, model.thresholds, sightings
        self._double = fit.outputs[v.BLENDED] > self._limits.blended
        self._drifting = False
        self._last, self._described, self._described_at, self._contrast = fit, fit, time, view_contrast(fit.view)
        self._references = deque([(fit, sightings.total)], maxlen=2)
        """The last views that were learnt, with their descriptors."""
        self._suspected_at = -math.inf

    @property
    def blended(self) -> bool:
        """Whether the appearance model sees a double exposure, or the face is turning into another."""
        return self._double or self._drifting

    def needs_describing(self, fit: Fit, time: float) -> bool:
        if self._is_double(fit):
            return False
        if self._is_interrupted(fit):
            return True
        watched = self._is_watched(time)
        if not watched and time - self._described_at < _DESCRIBED_EVERY * min(1 + self.sightings.weight / 4, 5):
            return False
        change = view_difference(fit.view, self._described.view) / self._contrast
        return self._drifting or change > self._limits.changed / (4 if watched else 2)

    def is_shown_by(self, fit: Fit, descriptor: Array, time: float) -> bool:
        """Whether a view that was described is still of this person.

        Across an interruption, or in a suspected dissolve, it must be as like them as any two views that are joined,
        unless a cover or a turn explains it. Otherwise it need only not be plainly someone else.
        """
        limits = self._limits
        if self._likeness_in_dissolve(fit, descriptor, time) < limits.same_person:
            return False
        likeness = max(cosine(descriptor, self.sightings.total), cosine(descriptor, self._references[-1][1]))
        if likeness < limits.same_person and not self._double:
            likeness = max(likeness, cosine(descriptor, self._model.descriptor(self._last.view[None])[0]))
        strict = self._is_interrupted(fit) and not (_is_covered(fit) or _is_covered(self._last))
        return likeness > (limits.same_person if strict else limits.stranger)

    def learn(self, fit: Fit, descriptor: Array | None, time: float) -> None:
        if descriptor is not None:
            self._drifting = self._likeness_in_dissolve(fit, descriptor, time) < (1 + self._limits.same_person) / 2
            self._described, self._described_at, self._contrast = fit, time, view_contrast(fit.view)
            if not self._is_watched(time):
                self._references.append((fit, descriptor))
                self.sightings.total = self.sightings.total + clarity(fit) * descriptor
                self.sightings.weight += clarity(fit)
        # A face that always looks a little doubled is learnt from between its watches.
        if (
            fit.outputs[v.BLENDED] > self._limits.unblended
            and self._described_at - self._suspected_at > _LONGEST_DISSOLVE
        ):
            self._suspected_at = time
        self._last, self._double = fit, self._is_double(fit)
        self.sightings.last_frame += 1

    def _is_double(self, fit: Fit) -> bool:
        return fit.outputs[v.BLENDED] > (self._limits.unblended if self._double else self._limits.blended)

    def _is_interrupted(self, fit: Fit) -> bool:
        """Whether this view follows a double exposure, or differs from the last as much as another person's would."""
        return self._double or view_difference(fit.view, self._last.view) > self._limits.changed * self._contrast

    def _is_watched(self, time: float) -> bool:
        return time - self._suspected_at <= _LONGEST_DISSOLVE

    def _likeness_in_dissolve(self, fit: Fit, descriptor: Array, time: float) -> float:
        """To the oldest comparable view from before a suspected dissolve; 1 if there is no such view or dissolve."""
        earlier = (reference for view, reference in self._references if _are_comparable(fit, view))
        return next((cosine(descriptor, reference) for reference in earlier), 1.0) if self._is_watched(time) else 1.0
