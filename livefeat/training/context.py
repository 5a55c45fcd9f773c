"""What every training stage works with."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from livefeat.training.augment import Augmenter
from livefeat.training.dataset import Dataset
from livefeat.vision.landmarks import Array

_LEVELS = 32
"""Steps per unit of a normalised picture that is stored in one byte a pixel."""


@dataclass
class Context:
    everything: Dataset
    parts: dict[str, Any]
    """What the earlier stages fitted."""
    seed: int
    effort: float
    """Scales every count of samples and steps."""
    report: Callable[[float], None] = lambda share: None

    def augmenter(self, *, validation: bool = False, plain: float = 0.15) -> Augmenter:
        return Augmenter(self.everything.part(validation), self.parts["topology"], self.seed, plain)

    def scaled(self, count: int, least: int = 1) -> int:
        return max(round(count * self.effort), least)

    def steps(self, count: int, start: float, end: float) -> Iterator[int]:
        """range(count), reporting the stage's progress from `start` to `end`."""
        every = max(count // 50, 1)
        for step in range(count):
            if step % every == 0:
                self.report(start + (end - start) * step / count)
            yield step


def pack(picture: Array) -> Array:
    return np.rint(np.clip(picture * _LEVELS, -127, 127)).astype(np.int8)


def unpack(pictures: Array) -> Array:
    return np.multiply(pictures, 1 / _LEVELS, dtype=np.float32)
