"""The twelve points, and the lengths that are measured on them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

POINT_NAMES = (
    "right_eye_outer",
    "right_eye",
    "right_eye_inner",
    "left_eye_inner",
    "left_eye",
    "left_eye_outer",
    "nose_tip",
    "right_nostril",
    "left_nostril",
    "mouth_right",
    "mouth_center",
    "mouth_left",
)
POINT_COUNT = len(POINT_NAMES)
(
    RIGHT_EYE_OUTER,
    RIGHT_EYE,
    RIGHT_EYE_INNER,
    LEFT_EYE_INNER,
    LEFT_EYE,
    LEFT_EYE_OUTER,
    NOSE_TIP,
    RIGHT_NOSTRIL,
    LEFT_NOSTRIL,
    MOUTH_RIGHT,
    MOUTH_CENTER,
    MOUTH_LEFT,
) = range(POINT_COUNT)

LARGE_FEATURES = [RIGHT_EYE, LEFT_EYE, NOSE_TIP, MOUTH_CENTER]
MIRRORED = [5, 4, 3, 2, 1, 0, 6, 8, 7, 11, 10, 9]
"""The point that each point becomes in a mirror."""


def face_unit(points: Array) -> Array:
    """The size of faces (..., 12, 2): the larger of the eye distance and the eyes-to-mouth distance over 1.1."""
    right, left = points[..., RIGHT_EYE, :], points[..., LEFT_EYE, :]
    down = (points[..., MOUTH_RIGHT, :] + points[..., MOUTH_LEFT, :] - right - left) / 2
    return np.maximum(np.linalg.norm(left - right, axis=-1), np.linalg.norm(down, axis=-1) / 1.1)


def default_min_face(width: int, height: int) -> float:
    """The smallest face unit, in pixels, that is searched for by default in a frame of this size."""
    return max(20.0, min(width, height) / 18)
