"""Likelihood-ratio feature detectors, and the two ways in which patches are cut for them."""

import math
from dataclasses import dataclass

import numpy as np

from livefeat.vision.landmarks import Array

STRIDE = 2
"""Pixels between the positions that `scan` scores."""


@dataclass
class Detectors:
    """Log likelihood ratios of the form sum_k weight_k * (filter_k . patch + offset_k)^2 + bias.

    Either the features share their filters, with the shapes given below, or each has its own: then every array has a
    leading axis over the features, and `features` below is 1.
    """

    filters: Array
    """(filters, pixels)"""
    offsets: Array
    """(filters, 1)"""
    weights: Array
    """(features, filters)"""
    bias: Array
    """(features, 1)"""

    @property
    def side(self) -> int:
        """The side of a patch, in pixels."""
        return math.isqrt(self.filters.shape[-1])

    def score(self, patches: Array) -> Array:
        """(..., pixels, n) -> (..., features, n). Training calls this with tensors."""
        responses = self.filters @ patches
        responses += self.offsets
        return self.weights @ (responses * responses) + self.bias

    def scan(self, pictures: Array) -> Array:
        """Score every second position of normalised pictures (n, height, width) -> (features, n, rows, columns)."""
        patches = grid_patches(pictures, self.side)
        count, rows, columns = patches.shape[-3:]
        scores = np.empty((len(self.weights), count, rows, columns), np.float32)
        # About 600 patches at a time stay in the processor's cache.
        batch, band = max(600 // (rows * columns), 1), max(600 // columns, 1)
        for first in range(0, count, batch):
            for top in range(0, rows, band):
                part = np.s_[..., first : first + batch, top : top + band, :]
                scores[part] = self.score(patches[part].reshape(self.side**2, -1)).reshape(scores[part].shape)
        return scores


def grid_patches(pictures: Array, side: int) -> Array:
    """A view (side/2, 2, side/2, 2, n, rows, columns) of the patches at every second position of even-sized pictures.

    The first four axes run over a patch's pixels, row by row. Splitting the pictures by pixel parity first makes the
    last axis contiguous, so that copying the view is fast.
    """
    count, height, width = pictures.shape
    planes = pictures.reshape(count, height // 2, 2, width // 2, 2).transpose(2, 4, 0, 1, 3).copy()
    odd_row, odd_column, picture, row, column = planes.strides
    shape = (side // 2, 2, side // 2, 2, count, (height - side) // 2 + 1, (width - side) // 2 + 1)
    return np.ndarray(shape, planes.dtype, planes, 0, (row, odd_row, column, odd_column, picture, row, column))


def region_patches(pictures: Array, corners: Array, region: int, side: int) -> Array:
    """The patches of a square region per feature: (n, features, pixels, region^2), positions row by row.

    `pictures` is contiguous (n, height, width). `corners` (n, features, 2) holds the integer (x, y) of the top-left
    pixel of each region's first patch.
    """
    count, height, width = pictures.shape
    picture, row, column = pictures.strides
    reach = region + side - 2
    # First a strip one patch wide for each column of a region, with one opaque item per row, so that NumPy copies
    # rows and not pixels. Each patch is then one contiguous run of its strip.
    shape = (count, height - reach, width - reach, region, reach + 1)
    rows = np.ndarray(shape, f"V{side * column}", pictures, 0, (picture, row, column, column, row))
    strips = np.ascontiguousarray(rows[np.arange(count)[:, None], corners[..., 1], corners[..., 0]])
    down, across = side * column, side * column * (reach + 1)
    shape = (count, corners.shape[1], region, region, side * side)
    patches = np.ndarray(
        shape, pictures.dtype, strips, 0, (corners.shape[1] * region * across, region * across, down, across, column)
    )
    return patches.reshape(count, -1, region * region, side * side).swapaxes(-1, -2)


def grid_positions(side: int) -> Array:
    """(side^2, 2) the (x, y) of a square grid's positions, row by row, measured from its centre."""
    steps = np.arange(side, dtype=np.float32) - (side - 1) / 2
    return np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
