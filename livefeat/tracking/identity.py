"""Short-term identity: what a track has looked like, and whether a face looks the same. This is not recognition.

The *likeness* of two looks is the sum of their shared parts' dot products, over the root of the number of those parts.
It is 1.73 for a whole face and itself. For strangers it scatters around zero, however many parts show, and stays under
about 1 even for two who look alike in the same light.
"""

import math
from collections import deque
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from livefeat.vision.appearance import LOG_ERROR, PITCH, POINTS, YAW
from livefeat.vision.fitting import Fit
from livefeat.vision.geometry import Similarity
from livefeat.vision.landmarks import Array
from livefeat.vision.model import Model
from livefeat.vision.picture import Picture, warp
from livefeat.vision.signature import PART_OF_POINT

_SAME_PICTURE = 0.5
"""The relative distance from the previous frame's face-space picture within which no two people come."""
_UNBROKEN = 0.72
"""The mean dot product with the previous frame's parts that needs no second thought."""
_LEAST_BAR_FOLLOWED, _LEAST_BAR_RETURNED, _STEADY_BAR, _HIGHEST_BAR = 0.4, 0.7, 1.0, 1.15
"""Likenesses that make the same person. A steadier track, and other colours, raise the bar."""
_REMEMBER_EVERY, _REMEMBERED = 0.3, 24
_DISSOLVE = 0.85
"""Seconds. Looks younger than this may already be of the person who is fading in."""

_POINTS_OF_PART = np.arange(3)[:, None] == PART_OF_POINT
_WHOLE = np.ones(3, bool)
_COLOUR_GRID = 36, 60
_GRID_TO_FACE = Similarity(1 / 12, -35 / 24 - 47j / 24)
_HAIR, _FACE, _CLOTHES = np.s_[0:6, 12:24], np.s_[21:30, 12:24], np.s_[54:60, :]


class Look:
    """How a fitted face looks in one frame. On most frames none of it needs working out."""

    def __init__(self, model: Model, picture: Picture | None, fit: Fit) -> None:
        self.model, self.fit, self._picture = model, fit, picture

    @property
    def is_whole(self) -> bool:
        return all(self.fit.visible)

    @property
    def shown(self) -> Array:
        """(3,) which parts are wholly visible."""
        return _WHOLE if self.is_whole else ~(_POINTS_OF_PART @ ~np.array(self.fit.visible))

    @property
    def vectors(self) -> Array:
        judgement = self.fit.judgement
        if judgement.signature is None:
            judgement.signature = self.model.signature.describe(
                judgement.view, judgement.verdict[POINTS].reshape(-1, 2)
            )
        return judgement.signature if self.is_whole else judgement.signature * self.shown[:, None]

    @property
    def bearing(self) -> list[float]:
        """Yaw and pitch, scaled so that a step of 1 changes how a person looks."""
        verdict = self.fit.judgement.outputs
        return [verdict[YAW] / 9, verdict[PITCH] / 9]

    @property
    def clarity(self) -> float:
        """The most that such a picture can agree with the next one, going by the expected error of its best half."""
        return 1.1 - 9 * math.exp(sum(sorted(self.fit.judgement.outputs[LOG_ERROR])[:6]) / 6)

    @cached_property
    def colours(self) -> Array:
        """(3, 3) the log of the mean BGR of the hair, the face and the clothes."""
        assert self._picture
        to_frame = self.fit.viewpoint.after(_GRID_TO_FACE).rows()
        grid = warp(self._picture, to_frame, *_COLOUR_GRID, colour=True, longest_step=math.inf)
        return np.array(
            [[math.log(mean + 20) for mean in cv2.mean(grid[cell])[:3]] for cell in (_HAIR, _FACE, _CLOTHES)]
        )


class _Memory(NamedTuple):
    vectors: Array
    shown: Array
    colours: Array
    bearing: list[float]
    time: float


def _distance(first: Array, second: Array) -> float:
    """Between two normalised views, relative to their size: 0 if equal, about 1.4 if unrelated."""
    return cv2.norm(first, second, cv2.NORM_L2 | cv2.NORM_RELATIVE)


def _compare(look: Look, memories: list[_Memory]) -> tuple[float, float]:
    """A look's best likeness to the memories, and its least colour gap, in which hue counts more than brightness."""
    vectors, shown, colours, _, _ = map(np.array, zip(*memories, strict=True))
    likeness = (vectors * look.vectors).sum(axis=(1, 2)) / np.sqrt(np.maximum((shown & look.shown).sum(axis=1), 1))
    gaps = colours - look.colours
    brightness = gaps.mean(axis=2, keepdims=True)
    hue = ((gaps - brightness) ** 2).sum(axis=2)
    brightness -= 0.7 * brightness.mean(axis=1, keepdims=True)  # What all three share is mostly the exposure.
    gap = np.sqrt(brightness[..., 0] ** 2 + 6 * hue).mean(axis=1)
    return float(likeness.max()), float(gap.min())


class Identity:
    """The looks of one track: the latest, and a bounded number of earlier ones."""

    def __init__(self, look: Look, time: float) -> None:
        self._memories = deque([_Memory(look.vectors, look.shown, look.colours, look.bearing, time)], _REMEMBERED)
        self._latest = look.fit
        """Not the look itself, which would keep its frame alive."""
        self._remembered = look.fit.judgement
        self._constancy = 1.5
        """The recent likeness of each whole memory to the one before."""

    def _is_due(self, look: Look, time: float) -> bool:
        # A long cover must not push the whole face out of memory.
        wanted = time >= self._memories[-1].time + _REMEMBER_EVERY
        return wanted and (look.is_whole or len(self._memories) < _REMEMBERED // 4)

    def learn(self, look: Look, time: float) -> None:
        self._latest = look.fit
        if not self._is_due(look, time):
            return
        last = self._memories[-1]
        if look.fit.judgement is self._remembered:
            self._memories.append(last._replace(time=time))
            return
        if look.is_whole and last.shown.all():
            self._constancy += 0.6 * (float(np.vdot(look.vectors, last.vectors)) - self._constancy)
        self._memories.append(_Memory(look.vectors, look.shown, look.colours, look.bearing, time))
        self._remembered = look.fit.judgement

    def continues(self, look: Look, time: float) -> bool:
        """Whether the face that was followed from the previous frame is still the same person."""
        now, before = look.fit.judgement, self._latest.judgement
        if self._is_due(look, time) and self._has_dissolved(look, time):
            while self._memories[-1].time >= time - _DISSOLVE:
                self._memories.pop()
            self._latest = replace(self._latest, visible=[False] * len(self._latest.visible))
            return False
        if now is before or _distance(now.view, before.view) < _SAME_PICTURE:
            return True
        latest = Look(look.model, None, self._latest)
        shared = np.count_nonzero(look.shown & latest.shown)
        if np.vdot(look.vectors, latest.vectors) > _UNBROKEN * shared or not any(
            (m.shown & look.shown).any() for m in self._memories
        ):
            return True
        likeness, gap = _compare(look, self._known(latest))
        if (look.shown != latest.shown).any():  # A cover has come or gone, and has changed the colours and the light.
            return likeness > _LEAST_BAR_FOLLOWED
        # A blink or a word changes one end of the face and leaves the other, and the colours.
        return bool((look.vectors * latest.vectors).sum(axis=1).max() > 0.6 and gap < 0.12) or likeness > self._bar(
            look, gap, _LEAST_BAR_FOLLOWED
        )

    def margin(self, look: Look) -> float:
        """By how much a face that was found anew clears the bar for being this person; negative if it does not."""
        likeness, gap = _compare(look, self._known(Look(look.model, None, self._latest)))
        return likeness - self._bar(look, gap, _LEAST_BAR_RETURNED)

    def _has_dissolved(self, look: Look, time: float) -> bool:
        """Whether small steps, as in a cross-fade, have led to someone unlike the track's past.

        A turn of the head changes the likeness too, so the more the bearing differs, the more the colours must.
        """
        past = [memory for memory in self._memories if _DISSOLVE < time - memory.time < 2.2]
        if len(past) < 2 or any(np.vdot(look.vectors, memory.vectors) > _STEADY_BAR - 0.4 for memory in past):
            return False
        likeness, gap = _compare(look, past)
        whole = look.is_whole and all(memory.shown.all() for memory in past)
        turn = sorted(math.dist(memory.bearing, look.bearing) for memory in past)[1]
        return bool(whole and gap > 0.25 + 0.08 * turn and likeness < self._plain_bar(look) - 0.4)

    def _known(self, latest: Look) -> list[_Memory]:
        return [*self._memories, self._memories[-1]._replace(vectors=latest.vectors, shown=latest.shown)]

    def _plain_bar(self, look: Look) -> float:
        """Lower where either picture is poor, or where the track itself has varied."""
        clarity = min(look.clarity, Look(look.model, None, self._latest).clarity)
        return min(3 * (clarity - 0.62), 0.72 * self._constancy, _STEADY_BAR)

    def _bar(self, look: Look, gap: float, least: float) -> float:
        bar = max(self._plain_bar(look), least) + 1.5 * (min(gap, 0.42) - 0.16)
        # With fewer parts the likeness cannot reach as high.
        return max(min(bar, _HIGHEST_BAR) * float(look.shown.mean()) ** 0.5, least)
