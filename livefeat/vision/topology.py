"""The topology model: a Gaussian over the registered points."""

from dataclasses import dataclass
from functools import cache, cached_property
from operator import mul

import numpy as np

from livefeat.vision.geometry import Similarity, fit_similarity, to_complex, to_points
from livefeat.vision.landmarks import LARGE_FEATURES, POINT_COUNT, Array

_EACH = np.arange(POINT_COUNT)
_REGISTRATION_SLACK = 0.15
"""How far off, in face-space units, the registration in which candidates are compared may be."""
_CANDIDATE_NOISE = 0.05


@cache
def _combinations(candidates: int) -> Array:
    """(candidates^4, 4) every choice of a candidate for each large feature, as flat indices."""
    choices = np.indices((candidates,) * len(LARGE_FEATURES)).reshape(len(LARGE_FEATURES), -1).T
    return np.ascontiguousarray(choices + candidates * np.array(LARGE_FEATURES))


@dataclass
class Topology:
    mean: Array
    """(12, 2) the mean face, centred on the origin. It defines face space."""
    covariance: Array
    """(24, 24) of x0, y0, x1, ... after similarity registration."""

    @cached_property
    def coordinates(self) -> Array:
        """(24,) the mean face, as float32."""
        return self.mean.ravel().astype(np.float32)

    @cached_property
    def _factors(self) -> list[complex]:
        mean = to_complex(self.mean)
        return (mean.conj() / (abs(mean) ** 2).sum()).tolist()

    def similarity(self, points: list[complex]) -> Similarity:
        """The least-squares registration of twelve points."""
        return Similarity(sum(map(mul, points, self._factors)), sum(points) / POINT_COUNT)

    def register(self, points: Array) -> Array:
        """The same as matrices (..., 2, 3), for points (..., 12, 2)."""
        return fit_similarity(self.mean, points)

    def _with_slack(self, slack: float) -> Array:
        """The covariance when shift, scale and rotation are uncertain too."""
        mean, ones = to_complex(self.mean), np.ones(POINT_COUNT)
        motions = to_points(np.stack((ones, 1j * ones, mean, 1j * mean))).reshape(4, -1)
        return self.covariance + slack**2 * motions.T @ motions

    @cached_property
    def precision(self) -> Array:
        """(24, 24) the inverse covariance, indifferent to small similarity motions."""
        return np.linalg.inv(self._with_slack(10.0)).astype(np.float32)

    @cached_property
    def _selection(self) -> tuple[Array, Array, Array]:
        """The large features' precision, the regression of all on them, and half the precision that this leaves."""
        covariance = self._with_slack(_REGISTRATION_SLACK) + _CANDIDATE_NOISE**2 * np.eye(2 * POINT_COUNT)
        large = (2 * np.array(LARGE_FEATURES)[:, None] + (0, 1)).ravel()
        precision = np.linalg.inv(covariance[np.ix_(large, large)])
        regression = covariance[:, large] @ precision
        left = (covariance - regression @ covariance[large]).diagonal()
        return precision, regression, (0.5 / np.maximum(left, 1e-9)).reshape(POINT_COUNT, 2, 1)

    def select(self, candidates: Array, scores: Array) -> Array:
        """The most likely combination (12,) among complex face-space candidates (12, n) with log likelihoods (12, n).

        Every combination of the four large features is tried. Each other feature is then chosen given those four.
        """
        precision, regression, weights = self._selection
        offsets, combinations = candidates - to_complex(self.mean)[:, None], _combinations(scores.shape[1])
        shapes = offsets.take(combinations).view(np.float64)
        totals = np.add.reduce(scores.take(combinations), 1) - 0.5 * np.add.reduce(shapes.dot(precision) * shapes, 1)
        misses = to_points(offsets) - regression.dot(shapes[totals.argmax()]).reshape(-1, 1, 2)
        return candidates[_EACH, (scores - (misses**2 @ weights)[..., 0]).argmax(axis=1)]
