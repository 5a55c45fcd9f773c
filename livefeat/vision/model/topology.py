"""The topology model: where the twelve points lie in face space, as a Gaussian that depends on the yaw."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from livefeat.vision.geometry import Similarity, fit_similarity, to_complex, to_points
from livefeat.vision.landmarks import MIRRORED_LANDMARKS, Array

YAWS = np.linspace(-80, 80, 9)
"""The yaws, in degrees, at which a Gaussian is fitted."""


def yaw_weights(yaw: Array | float) -> Array:
    """(..., 9) each Gaussian's share at a yaw (...): linear between two neighbours, and constant beyond the ends."""
    distances = abs(np.clip(yaw, YAWS[0], YAWS[-1])[..., None] - YAWS)
    return np.maximum(1 - distances / (YAWS[1] - YAWS[0]), 0)


@dataclass
class Topology:
    means: Array
    """(9, 12, 2) the mean face at each of `YAWS`: upright, and one face unit in size. They define face space."""
    covariances: Array
    """(9, 24, 24) of x0, y0, x1, ... after registration."""

    def mean(self, yaw: Array | float) -> Array:
        """(..., 12, 2) the mean face at a yaw (...)."""
        return np.einsum("...k,kpc->...pc", yaw_weights(yaw), self.means)

    def register(self, points: Array, yaw: Array | float) -> Array:
        """(..., 2, 3) the least-squares similarity from the mean face at that yaw to points (..., 12, 2)."""
        return fit_similarity(self.mean(yaw), points)

    def similarities(self, points: Array, yaw: Array) -> list[Similarity]:
        """The same for n faces, one by one, by `registrars`."""
        solutions = np.einsum("nk,kpc,nc->np", yaw_weights(yaw), self.registrars, points.reshape(len(points), -1))
        return [Similarity(*each) for each in solutions.view(complex).tolist()]

    @property
    def precisions(self) -> Array:
        """(9, 24, 24) the inverse covariances, made indifferent to a shift, a turn or a change of scale."""
        means = to_complex(self.means)
        ones = np.ones_like(means)
        motions = to_points(np.stack((ones, 1j * ones, means, 1j * means), axis=1)).reshape(len(YAWS), 4, -1)
        return np.linalg.inv(self.covariances + 100 * motions.swapaxes(1, 2) @ motions)

    @cached_property
    def registrars(self) -> Array:
        """(9, 4, 24) `register` as a linear map from the points to the similarity's factor and centre, as x and y."""
        size = self.means[0].size
        maps = fit_similarity(self.means[:, None], np.eye(size).reshape(size, -1, 2))
        return maps[..., ::2].transpose(0, 3, 2, 1).reshape(len(YAWS), 4, size)


@dataclass
class LandmarkModel:
    """The 68 landmarks in face space, as their expectation given the twelve points plus what only the picture tells."""

    regression: Array
    """(28, 136) on the points' coordinates, the three opennesses and a constant."""
    modes: Array
    """(24, 136) the principal components of what the regression leaves."""

    @cached_property
    def parities(self) -> Array:
        """(24,) 1 for a mode that a mirror leaves as it is, and -1 for one that it negates."""
        modes = self.modes.reshape(len(self.modes), -1, 2)
        return np.sign((modes * modes[:, MIRRORED_LANDMARKS] * (-1, 1)).sum(axis=(1, 2)))

    def landmarks(self, points: Array, openness: Array, coefficients: Array) -> Array:
        """(68, 2) = [points, openness, 1] . regression + coefficients . modes"""
        known = np.concatenate((points.ravel(), openness, (1.0,)))
        return (known @ self.regression + coefficients @ self.modes).reshape(-1, 2)
