"""Follows a face that has only moved since its last fit, without fitting it again."""

from functools import cached_property

import cv2
import numpy as np

from livefeat.vision.face_space import APPEARANCE, view_contrast, view_difference
from livefeat.vision.fit.fitting import Fit
from livefeat.vision.geometry import Similarity
from livefeat.vision.landmarks import Array

_INNER = slice(8, 40), slice(8, 40)
_CELLS = 8, 8
_Y, _X = ((np.mgrid[_INNER] - (APPEARANCE.side - 1) / 2) / APPEARANCE.unit).astype(np.float32)
_DERIVATIVE = np.array([[-1, 8, 0, -8, 1]], np.float32) * APPEARANCE.unit / 12
"""How a pixel changes as the picture moves by a face unit. Three taps would make the step overshoot."""
_FURTHEST = 0.06
"""Face units. One linear step cannot follow a face further than a pixel of its view."""
_UNCHANGED = 0.3
"""The most that any cell of the view may differ after that step, as a share of the view's contrast."""
_GREATEST_GAIN = 0.15
"""A gain of -1 would explain a blank picture."""
_CALM = 0.22
"""The most that a view may differ from the one before, over its contrast, to become a keyframe."""


def suits_a_keyframe(fit: Fit, before: Fit) -> bool:
    """Whether the face is well registered and calm enough that the next frame may only move it."""
    settled = fit.viewpoint.inverse().after(fit.registration).size() < _FURTHEST
    return settled and view_difference(fit.view, before.view) < _CALM * view_contrast(fit.view)


class Keyframe:
    """A fit, and its view T as a template for one step of inverse compositional alignment.

    A later view is modelled as (1 + gain) T(z - d(z)) + offset, with the displacement d(z) = a z + b. That is linear
    in a, b, the gain and the offset, so least squares gives them, and what it leaves shows any change of the face.
    """

    def __init__(self, fit: Fit) -> None:
        self._fit = fit
        self._to_face_space = fit.viewpoint.inverse()
        self._move = self._to_face_space.after(fit.registration)
        self.offset = self._move.inverse()
        """The viewpoint that gives the same view, in the face's own face space."""

    def follow(self, view: Array, viewpoint: Similarity) -> Fit | None:
        """The fit, moved to where an APPEARANCE view shows it. None if the face has changed or gone too far."""
        template, basis, solver, contrast = self._linearised
        difference = np.subtract(view[_INNER], template).ravel()
        solution = solver @ difference
        left = cv2.absdiff(difference, solution @ basis).reshape(template.shape)
        a, turn, x, y, gain, _ = solution.tolist()
        motion, change = (
            Similarity(complex(1 + a, turn), complex(x, y)),
            cv2.resize(left, _CELLS, None, 0, 0, cv2.INTER_AREA),
        )
        if motion.size() > _FURTHEST or abs(gain) > _GREATEST_GAIN or change.max() > _UNCHANGED * contrast:
            return None
        viewpoint = viewpoint.after(motion)
        factor, centre = viewpoint.after(self._to_face_space)
        points = [z * factor + centre for z in self._fit.points]
        return self._fit._replace(points=points, registration=viewpoint.after(self._move), viewpoint=viewpoint)

    @cached_property
    def _linearised(self) -> tuple[Array, Array, Array, float]:
        """T; its derivatives (6, pixels) by the parameters; their pseudo-inverse; and T's contrast."""
        view = self._fit.view
        template = view[_INNER].astype(np.float32)
        dx, dy = (cv2.filter2D(view, cv2.CV_32F, kernel)[_INNER] for kernel in (_DERIVATIVE, _DERIVATIVE.T))
        mean, deviation = (float(each[0, 0]) for each in cv2.meanStdDev(template))
        basis = np.array((dx * _X + dy * _Y, dy * _X - dx * _Y, dx, dy, template - mean, np.ones_like(dx))).reshape(
            6, -1
        )
        return template, basis, cv2.invert(basis @ basis.T)[1] @ basis, deviation + 1
