"""Steadies points without making them lag."""

from math import exp, inf

_RESTING_RATE = 1.2
"""Per second: how fast the points follow a face at rest."""
_CATCHING_UP = 60.0
"""What is added to that rate when a point is behind by its expected error."""
_TOGETHER = 3.0


def smooth(
    previous: list[complex],
    points: list[complex],
    log_errors: list[float],
    unit: float,
    seconds: float,
    age: float = inf,
) -> list[complex]:
    """Move `previous` toward `points`, whose expected errors are exp(log_errors) face units of `unit` pixels.

    With g each gap over its expected error, a gap closes at the rate

        _RESTING_RATE + 1 / age + _CATCHING_UP * (|g|^2 + _TOGETHER * |mean g|^2)^2.

    So one that noise could explain is closed slowly, and a larger one at once. A gap that all the points share is
    motion, however small, so it counts for more. The term in the track's age starts it off as a running mean.
    """
    gaps = [(new - old) * exp(-log_error) for new, old, log_error in zip(points, previous, log_errors, strict=True)]
    rate, rest = -seconds * _CATCHING_UP / unit**4, -seconds * (_RESTING_RATE + 1 / age)
    shared = _TOGETHER * abs(sum(gaps) / len(gaps)) ** 2
    return [
        new + (old - new) * exp(rest + rate * (abs(gap) ** 2 + shared) ** 2)
        for new, old, gap in zip(points, previous, gaps, strict=True)
    ]
