"""What a measure returns, and how its figures are written."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

Figures = dict[str, float]
"""Counts are ints, shares have names that end in "%", and a figure that cannot be taken is NaN."""
Progress = Callable[[float], None]
"""Is told the share of a measure that is done."""


def unreported(done: float) -> None:
    pass


@dataclass
class Score:
    figures: Figures
    parts: dict[str, Figures] = field(default_factory=dict)
    """Figures for each clip, group or case."""

    def table(self) -> tuple[list[str], list[list[str]]]:
        """The header and rows of the parts."""
        names = list(dict.fromkeys(name for figures in self.parts.values() for name in figures))
        rows = [[part, *(written(name, figures.get(name)) for name in names)] for part, figures in self.parts.items()]
        return ["", *names], rows


def written(name: str, value: float | None) -> str:
    if value is None or math.isnan(value):
        return ""
    if isinstance(value, int):
        return str(value)
    return f"{value:.1f}" if name.endswith(("%", "degrees")) else f"{value:.4f}"
