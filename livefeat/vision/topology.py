"""The topology model: a Gaussian over the registered points."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from livefeat.vision.geometry import similarity_matrix, to_complex, to_points
from livefeat.vision.landmarks import LARGE_FEATURES, POINT_COUNT, Array

_SMALL_FEATURES = [point for point in range(POINT_COUNT) if point not in LARGE_FEATURES]
_REGISTRATION_SLACK = 0.15
"""How far off, in face-space units, the registration in which candidates are compared may be."""
_CANDIDATE_NOISE = 0.05


def _coordinates(points: list[int]) -> Array:
    return (2 * np.array(points)[:, None] + (0, 1)).ravel()


@cache
def _combinations(candidates: int) -> Array:
    return np.indices((candidates,) * len(LARGE_FEATURES)).reshape(len(LARGE_FEATURES), -1).T


@dataclass
class Topology:
    mean: Array
    """(12, 2) the mean face, centred on the origin. It defines face space."""
    covariance: Array
    """(24, 24) of x0, y0, x1, ... after similarity registration."""

    @cached_property
    def _projection(self) -> Array:
        mean = to_complex(self.mean.astype(np.float64))
        return np.stack((mean.conj() / (abs(mean) ** 2).sum(), np.full(POINT_COUNT, 1 / POINT_COUNT)), axis=1)

    def similarity(self, points: Array) -> Array:
        """(..., 12, 2) -> complex (..., 2): the factor and the shift that best take the mean face to the points."""
        return np.ascontiguousarray(points, np.float64).view(np.complex128)[..., 0] @ self._projection

    def register(self, points: Array) -> Array:
        """The least-squares similarity registration (..., 2, 3) of points (..., 12, 2)."""
        return similarity_matrix(*self.similarity(points).T)

    def _with_slack(self, slack: float) -> Array:
        """The covariance when shift, scale and rotation are uncertain too."""
        mean, ones = to_complex(self.mean), np.ones(POINT_COUNT)
        motions = to_points(np.stack((ones, 1j * ones, mean, 1j * mean))).reshape(4, -1)
        return self.covariance + slack**2 * motions.T @ motions

    @cached_property
    def precision(self) -> Array:
        """(24, 24) the inverse covariance, indifferent to small similarity motions."""
        return np.linalg.inv(self._with_slack(10.0))

    @cached_property
    def _selection(self) -> tuple[Array, Array, Array]:
        """The large features' precision, the regression of the others on them, and the variance that it leaves."""
        covariance = self._with_slack(_REGISTRATION_SLACK) + _CANDIDATE_NOISE**2 * np.eye(2 * POINT_COUNT)
        large, small = _coordinates(LARGE_FEATURES), _coordinates(_SMALL_FEATURES)
        precision = np.linalg.inv(covariance[np.ix_(large, large)])
        regression = covariance[np.ix_(small, large)] @ precision
        left = covariance[np.ix_(small, small)] - regression @ covariance[np.ix_(large, small)]
        return precision, regression, left.diagonal().reshape(-1, 1, 2)

    def select(self, candidates: Array, scores: Array) -> Array:
        """The most likely combination (12, 2) among face-space candidates (12, n, 2) with log likelihoods (12, n).

        Every combination of the four large features is tried. Each other feature is then chosen given those four.
        """
        precision, regression, variance = self._selection
        offsets = candidates - self.mean[:, None]
        combinations = _combinations(scores.shape[1])
        shapes = offsets[LARGE_FEATURES, combinations].reshape(len(combinations), -1)
        totals = scores[LARGE_FEATURES, combinations].sum(axis=1) - 0.5 * (shapes @ precision * shapes).sum(axis=1)
        best = totals.argmax()
        misses = offsets[_SMALL_FEATURES] - (regression @ shapes[best]).reshape(-1, 1, 2)
        chosen = np.empty(POINT_COUNT, np.intp)
        chosen[LARGE_FEATURES] = combinations[best]
        chosen[_SMALL_FEATURES] = (scores[_SMALL_FEATURES] - 0.5 * (misses**2 / variance).sum(axis=2)).argmax(axis=1)
        return candidates[np.arange(POINT_COUNT), chosen]
