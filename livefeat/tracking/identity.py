"""Short-term identity: what a track has looked like, and whether a face looks the same. This is not recognition."""

from collections import deque
from functools import cached_property

import cv2
import numpy as np

from livefeat.vision.fitting import Fit
from livefeat.vision.geometry import compose
from livefeat.vision.landmarks import Array
from livefeat.vision.model import Model
from livefeat.vision.picture import Picture, footprint
from livefeat.vision.signature import PART_OF_POINT

# Likeness is the sum of the shared parts' dot products over the root of their number. For strangers it scatters by
# about 0.17 around zero, however many parts show. For a face and itself it is 1.73.
_UNBROKEN = 0.72
"""The likeness to the previous frame that needs no second thought."""
_BAR, _COLOUR_BAR = 0.62, 0.45
"""The likeness to a remembered look that makes the same person, and the most that other colours add to it."""
_REMEMBER_EVERY, _REMEMBERED = 0.3, 24

_POINTS_OF_PART = (np.arange(3)[:, None] == PART_OF_POINT).astype(np.float32)
_COLOUR_GRID = 24, 40
_GRID_TO_FACE = np.array(((1 / 8, 0, -23 / 16), (0, 1 / 8, -2.0)))
_HAIR, _FACE, _CLOTHES = np.s_[0:5, 7:17], np.s_[14:20, 7:17], np.s_[35:40, :]


class Look:
    """How a fitted face looks in one frame."""

    def __init__(self, model: Model, picture: Picture, fit: Fit) -> None:
        self.shown = _POINTS_OF_PART @ ~fit.visible == 0
        """(3,) which parts are wholly visible."""
        self.vectors = model.signature.describe(fit.view, fit.shape) * self.shown[:, None]
        self._picture, self._registration = picture, fit.registration

    @cached_property
    def colours(self) -> Array:
        """(3, 3) the log of the mean BGR of the hair, the face and the clothes."""
        to_frame = compose(self._registration, _GRID_TO_FACE)
        box = footprint(self._picture, to_frame, *_COLOUR_GRID)
        to_frame[:, 2] -= box[:2]
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        grid = cv2.warpAffine(
            self._picture.bgr(*box), to_frame, _COLOUR_GRID, flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        return np.log(np.array([cv2.mean(grid[cell])[:3] for cell in (_HAIR, _FACE, _CLOTHES)]) + 20)


def _colour_gap(first: Array, second: Array) -> Array:
    """The distance between colours (..., 3, 3), in which a change of hue counts for more than one of brightness."""
    gaps = first - second
    brightness = gaps.mean(axis=-1, keepdims=True)
    return np.sqrt(brightness[..., 0] ** 2 + 6 * ((gaps - brightness) ** 2).sum(axis=-1)).mean(axis=-1)


class Identity:
    """The looks of one track: the latest, and a bounded number of earlier ones."""

    def __init__(self, look: Look, time: float) -> None:
        self._looks: deque[tuple[Array, Array, Array]] = deque(maxlen=_REMEMBERED)
        self._next = time
        self.learn(look, time)

    def learn(self, look: Look, time: float) -> None:
        self._vectors, self._shown = look.vectors, look.shown
        # A long cover must not push the whole face out of memory.
        if time >= self._next and (look.shown.all() or len(self._looks) < _REMEMBERED // 4):
            self._looks.append((look.vectors, look.shown, look.colours))
            self._next = time + _REMEMBER_EVERY

    def continues(self, look: Look) -> bool:
        """Whether the face that was followed from the previous frame is still the same person."""
        shared = np.count_nonzero(look.shown & self._shown)
        if not look.shown.any() or np.vdot(look.vectors, self._vectors) > _UNBROKEN * shared**0.5:
            return True
        return self.margin(look) > -0.15

    def margin(self, look: Look) -> float:
        """By how much a look clears the bar for being this person; negative if it does not."""
        vectors, shown, colours = map(
            np.array, zip(*self._looks, (self._vectors, self._shown, self._looks[-1][2]), strict=True)
        )
        likeness = (vectors * look.vectors).sum(axis=(1, 2)) / np.sqrt(np.maximum((shown & look.shown).sum(axis=1), 1))
        gap = _colour_gap(colours, look.colours).min()
        return float(likeness.max() - _BAR - _COLOUR_BAR * np.clip((gap - 0.1) / 0.3, 0, 1))
