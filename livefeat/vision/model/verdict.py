"""The columns of a *verdict*: what the appearance model says of a face-space picture."""

import numpy as np

from livefeat.vision.landmarks import MIRRORED, Array

FACE = 0
"""The log odds that it shows a face, roughly registered."""
BLENDED = 1
"""The log odds that it is a double exposure."""
YAW, PITCH = 2, 3
OPENNESS = slice(4, 7)
"""Of the right eye, the left eye and the mouth."""
VISIBLE = slice(7, 19)
"""The log odds that each point shows."""
LOG_ERROR = slice(19, 31)
"""The log of each point's expected error, in face-space units."""
POINTS = slice(31, 55)
"""x and y of the twelve points in face space."""
MODES = slice(55, 79)
"""What the landmarks' shape model needs besides the points and the openness."""
LENGTH = 79

_POINTS = np.array(MIRRORED)
_MIRRORED_COLUMNS = np.r_[
    : OPENNESS.start,
    OPENNESS.start + np.array((1, 0, 2)),
    VISIBLE.start + _POINTS,
    LOG_ERROR.start + _POINTS,
    POINTS.start + (2 * _POINTS[:, None] + (0, 1)).ravel(),
    MODES,
]


def mirrored(verdicts: Array, parities: Array) -> Array:
    """What verdicts (n, LENGTH) say of the mirror images. `parities` are the landmark modes'."""
    result = verdicts.take(_MIRRORED_COLUMNS, axis=1)
    result[:, YAW] *= -1
    result[:, POINTS.start : POINTS.stop : 2] *= -1
    result[:, MODES] *= parities
    return result
