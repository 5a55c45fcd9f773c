"""Watches that a track goes on showing one person, through cuts and dissolves."""

import math
from collections import deque
from typing import NamedTuple

from livefeat.tracking.people import Sightings, cosine
from livefeat.vision import landmarks as lm
from livefeat.vision.face_space import view_contrast, view_difference
from livefeat.vision.fit.fitting import Fit
from livefeat.vision.landmarks import Array
from livefeat.vision.model import verdict as v
from livefeat.vision.model.parts import Model
from livefeat.vision.model.thresholds import Thresholds

_DESCRIBED_EVERY = 0.2
"""Seconds between the descriptors of a face that keeps changing. The time grows with their weight, up to five times."""
_LONGEST_DISSOLVE, _LEAST_REACH = 30, 2
"""Frames."""
_SHARP = 0.75
"""The clarity from which two single views can be told apart."""
_ROUGH = 0.05
"""The expected error of the points, in face units, at which a view is too dim or blurred to weigh fully."""
_SAME_POSE = 12
"""Degrees."""
_RIGHT_SIDE = [lm.RIGHT_EYE, lm.NOSE_TIP, lm.MOUTH_RIGHT]


def clarity(fit: Fit) -> float:
    """1 for a frontal, uncovered face, and little for a turned, covered or dim one."""
    yaw, pitch = fit.outputs[v.YAW], fit.outputs[v.PITCH]
    error = math.exp(sum(fit.outputs[v.LOG_ERROR]) / lm.POINT_COUNT)
    return (sum(fit.visible) / lm.POINT_COUNT) ** 3 / (1 + (yaw / 50) ** 4 + (pitch / 35) ** 4 + (error / _ROUGH) ** 4)


def weight_of(fit: Fit, limits: Thresholds) -> float:
    """What a view's descriptor weighs: its clarity, and a tenth of that if it may be a double exposure."""
    return clarity(fit) * (0.1 if fit.outputs[v.BLENDED] > limits.unblended else 1.0)


def _is_covered(fit: Fit) -> bool:
    """Whether points are hidden on the side of the face that is turned to the camera."""
    near = _RIGHT_SIDE if fit.outputs[v.YAW] > 0 else [lm.MIRRORED[point] for point in _RIGHT_SIDE]
    return not all(fit.visible if abs(fit.outputs[v.YAW]) < 30 else (fit.visible[point] for point in near))


def _are_comparable(first: Fit, second: Fit) -> bool:
    """Whether neither pose nor a cover could make two views of one person differ."""
    turn = math.dist(first.outputs[v.YAW : v.PITCH + 1], second.outputs[v.YAW : v.PITCH + 1])
    return turn < _SAME_POSE and not (_is_covered(first) or _is_covered(second))


class _Reference(NamedTuple):
    """A view that was described."""

    frame: int
    fit: Fit
    descriptor: Array
    total: Array
    """The track's summed descriptors until then."""


class Identity:
    """For each new view, in this order: `needs_describing`, `is_shown_by` if it was described, and `learn` or `end`."""

    def __init__(self, model: Model, sightings: Sightings, fit: Fit, time: float) -> None:
        self._model, self._limits, self.sightings = model, model.thresholds, sightings
        self._blended_frames = int(fit.outputs[v.BLENDED] > self._limits.blended)
        self._last, self._described_at, self._contrast = fit, time, view_contrast(fit.view)
        self._unrest = 0.0
        """How much the last view differed from the one before."""
        self._references = deque([_Reference(sightings.first_frame, fit, sightings.total, sightings.total)], maxlen=5)

    @property
    def blended(self) -> bool:
        return self._blended_frames > 0

    def needs_describing(self, fit: Fit, time: float) -> bool:
        if self._is_blended(fit):
            return False
        if self._is_interrupted(fit):
            return True
        if time - self._described_at < _DESCRIBED_EVERY:
            return False
        described = self._references[-1].fit
        change = view_difference(fit.view, described.view) / (self._contrast * self._limits.changed)
        # A change that the pose does not explain may be a dissolve, and cannot wait.
        due = time - self._described_at > _DESCRIBED_EVERY * min(1 + self.sightings.weight / 4, 5)
        return change > 0.4 if due else change > 0.7 and _are_comparable(fit, described)

    def is_shown_by(self, fit: Fit, descriptor: Array) -> bool:
        """Whether a view that was described is still of this person.

        Across an interruption it must be like them, unless a cover explains it. Otherwise it need only not be plainly
        someone else.
        """
        limits = self._limits
        likeness = max(cosine(descriptor, self.sightings.total), cosine(descriptor, self._references[-1].descriptor))
        if likeness < limits.same_person and not self.blended:
            likeness = max(likeness, cosine(descriptor, self._model.descriptor(self._last.view[None])[0]))
        if not self._is_interrupted(fit) or _is_covered(fit) or _is_covered(self._last):
            return likeness > limits.stranger and not self._someone_else(fit, descriptor)
        return likeness > (
            limits.same_person if min(clarity(fit), clarity(self._last)) >= _SHARP else limits.same_place
        )

    def learn(self, fit: Fit, descriptor: Array | None, time: float) -> None:
        sightings = self.sightings
        if self._is_blended(fit):
            self._blended_frames += 1
        elif self.blended:
            if self._blended_frames > sightings.last_frame - sightings.first_frame:
                self._note_dissolve(self._blended_frames)
            self._blended_frames = 0
        self._last, self._unrest = fit, view_difference(fit.view, self._last.view)
        sightings.last_frame += 1
        if descriptor is not None:
            weight = weight_of(fit, self._limits)
            sightings.total, sightings.weight = sightings.total + weight * descriptor, sightings.weight + weight
            self._references.append(_Reference(sightings.last_frame, fit, descriptor, sightings.total))
            self._described_at, self._contrast = time, view_contrast(fit.view)

    def end(self, fit: Fit | None, descriptor: Array | None) -> None:
        """The track ends before this view, or because there is none. Notes the dissolve, if that was the cause."""
        if self.blended:
            self._note_dissolve(self._blended_frames)
        elif fit and max(fit.outputs[v.BLENDED], self._last.outputs[v.BLENDED]) > self._limits.unblended:
            self._note_dissolve(_LEAST_REACH + 1)  # A short one, that was taken for a cut.
        elif fit and descriptor is not None and not self._is_interrupted(fit):
            earlier = self._someone_else(fit, descriptor) or self._references[-1]
            last = self.sightings.last_frame
            length = min(last - earlier.frame, _LONGEST_DISSOLVE)
            self.sightings.total = earlier.total
            # The descriptor changes sides about half way.
            self.sightings.dissolves.append(range(last - length - _LEAST_REACH, last + length + _LEAST_REACH))

    def _note_dissolve(self, length: int) -> None:
        """Only the middle of a dissolve is plainly doubled. It reaches as far again on either side."""
        end, reach = self.sightings.last_frame + 1, max(length, _LEAST_REACH)
        self.sightings.dissolves.append(range(end - length - reach, end + reach))

    def _is_blended(self, fit: Fit) -> bool:
        return fit.outputs[v.BLENDED] > (self._limits.unblended if self.blended else self._limits.blended)

    def _is_interrupted(self, fit: Fit) -> bool:
        """Whether this view follows a double exposure, or differs from the last as much as another person's would.

        Two people in one studio differ by less than the photos that `changed` was fitted on, so less will do where
        the face was calm.
        """
        changed = self._limits.changed * self._contrast
        least = min(max(0.6 * changed, 2 * self._unrest), 1.3 * changed)
        return self.blended or view_difference(fit.view, self._last.view) > least

    def _someone_else(self, fit: Fit, descriptor: Array) -> _Reference | None:
        """The newest clear reference in this pose that shows another person, as one before an unseen dissolve does."""
        for each in reversed(self._references):
            unlike = max(cosine(descriptor, each.descriptor), cosine(descriptor, each.total)) < self._limits.same_place
            if unlike and _are_comparable(fit, each.fit) and min(clarity(fit), clarity(each.fit)) >= _SHARP:
                return each
        return None
