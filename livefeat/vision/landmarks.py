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

LARGE_FEATURES = [RIGHT_EYE, LEFT_EYE, NOSE_TIP, MOUTH_RIGHT, MOUTH_CENTER, MOUTH_LEFT]
"""Those that can be found in a small picture, and so form triplets."""
MIRRORED = [5, 4, 3, 2, 1, 0, 6, 8, 7, 11, 10, 9]
"""The point that each point becomes in a mirror."""

LANDMARK_COUNT = 68
MIRRORED_LANDMARKS = np.r_[
    16:-1:-1, 26:16:-1, 27:31, 35:30:-1, 45:41:-1, 47, 46, 39:35:-1, 41, 40, 54:47:-1, 59:54:-1, 64:59:-1, 67:64:-1
]
GAPS = (((37, 38), (41, 40), (36, 39)), ((43, 44), (47, 46), (42, 45)), ((62,), (66,), (48, 54)))
"""For the right eye, the left eye and the mouth: the landmarks above the gap, below it, and at its corners."""
_SPAN_POINTS = np.array((RIGHT_EYE, LEFT_EYE, MOUTH_RIGHT, MOUTH_LEFT))
_SPANS = np.array(((-1, 1, 0, 0), (-1, -1, 1, 1))) / ((1,), (2 * 1.1,))


def face_unit(points: Array) -> Array:
    """The size of faces (..., 12, 2): the larger of the eye distance and the eyes-to-mouth distance over 1.1."""
    spans = _SPANS @ points.take(_SPAN_POINTS, axis=-2)
    return np.hypot(spans[..., 0], spans[..., 1]).max(axis=-1)


def openness_of(landmarks: Array) -> Array:
    """(..., 3) the gap over the width of the right eye, the left eye and the mouth, from landmarks (..., 68, 2)."""
    ratios = []
    for upper, lower, (first, second) in GAPS:
        gap = (landmarks[..., lower, :] - landmarks[..., upper, :]).mean(axis=-2)
        width = landmarks[..., second, :] - landmarks[..., first, :]
        ratios.append(np.linalg.norm(gap, axis=-1) / (np.linalg.norm(width, axis=-1) + 1e-9))
    return np.stack(ratios, axis=-1)


def default_min_face(width: int, height: int, *, still: bool) -> float:
    """The smallest face unit, in pixels, that is searched for by default in a photo or a video of this size."""
    return max(12.0, min(width, height) / (80 if still else 40))
