"""Similarity and affine registration. Points are (..., n, 2) and maps are (..., 2, 3)."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from livefeat.vision.landmarks import Array

Rows = Sequence[Sequence[float]]
"""One 2x3 map as plain numbers, which are quicker to work with than a small array."""
Points = TypeVar("Points", complex, Array)


class Similarity(NamedTuple):
    """The map z -> factor * z + centre, on points written as complex numbers."""

    factor: complex
    centre: complex

    def rows(self) -> Rows:
        factor, centre = self
        return (factor.real, -factor.imag, centre.real), (factor.imag, factor.real, centre.imag)

    def __call__(self, points: Points) -> Points:
        return points * self.factor + self.centre

    def inverse(self) -> "Similarity":
        return Similarity(1 / self.factor, -self.centre / self.factor)

    def size(self) -> float:
        """How far it is from the identity: about the most that it moves a point of the unit circle."""
        return abs(self.factor - 1) + abs(self.centre)

    def after(self, first: "Similarity") -> "Similarity":
        return Similarity(self.factor * first.factor, self.factor * first.centre + self.centre)


def to_complex(points: Array) -> Array:
    """A view, where the points are contiguous float64."""
    return np.ascontiguousarray(points, np.float64).view(np.complex128)[..., 0]


def to_points(values: Array) -> Array:
    """A view, where the values are contiguous complex128."""
    return np.ascontiguousarray(values, np.complex128).view(np.float64).reshape(*values.shape, 2)


def similarity_matrix(factor: Array | complex, shift: Array | complex) -> Array:
    """The map z -> factor * z + shift."""
    if isinstance(factor, complex):
        return np.array(Similarity(factor, complex(shift)).rows())
    columns = np.empty((*factor.shape, 3), np.complex128)
    columns[..., 0], columns[..., 1], columns[..., 2] = factor, 1j * factor, shift
    return columns.view(np.float64).reshape(*factor.shape, 3, 2).swapaxes(-1, -2)


def fit_similarity(source: Array, target: Array) -> Array:
    """The least-squares similarity from source to target points.

    With both sets centred and written as complex numbers, its factor is sum(conj(source) * target) / sum(|source|^2).
    """
    z, w = to_complex(source), to_complex(target)
    z_mean, w_mean = z.mean(axis=-1), w.mean(axis=-1)
    z = z - z_mean[..., None]
    factor = (z.conj() * w).sum(axis=-1) / (abs(z) ** 2).sum(axis=-1)
    return similarity_matrix(factor, w_mean - factor * z_mean)


def transform(matrix: Array, points: Array) -> Array:
    return points @ matrix[..., :2].swapaxes(-1, -2) + matrix[..., None, :, 2]


def invert(matrix: Array) -> Array:
    linear = np.linalg.inv(matrix[..., :2])
    return np.concatenate((linear, -linear @ matrix[..., 2:]), axis=-1)


def compose(second: Array, first: Array) -> Array:
    """The map that applies `first` and then `second`."""
    result = second[..., :2] @ first
    result[..., 2] += second[..., 2]
    return result


def homogeneous(points: Array) -> Array:
    return np.concatenate((points, np.ones_like(points[..., :1])), axis=-1)


def fit_affine(source: Array, target: Array) -> Array:
    """The affine map that takes three source points exactly to three target points."""
    return np.linalg.solve(homogeneous(source), target).swapaxes(-1, -2)
