"""Likelihood-ratio feature detectors, and the two ways in which patches are cut for them."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from livefeat.vision.landmarks import Array

STRIDE = 2
"""Pixels between the positions that `scan` scores."""
_CACHED_PIXELS = 9000
"""How many pixels are scanned at a time, so that their patches stay in the processor's cache."""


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
        responses **= 2
        return self.weights @ responses + self.bias

    def scan(self, pictures: Array) -> Array:
        """Score every second position of normalised pictures (n, height, width) -> (features, n, rows, columns)."""
        count, height, width = pictures.shape
        rows = (height - self.side) // STRIDE + 1
        band = max(_CACHED_PIXELS // (count * width * STRIDE), 1)
        bands = [pictures[:, STRIDE * top : STRIDE * (top + band - 1) + self.side] for top in range(0, rows, band)]
        scores = np.concatenate([self.score(grid_patches(part, self.side)) for part in bands])
        return scores.reshape(rows, len(self.weights), count, -1).transpose(1, 2, 0, 3)


def grid_patches(pictures: Array, side: int) -> Array:
    """The patches at every second position of even-sized pictures (n, height, width): (rows, pixels, n * columns).

    Each picture row is copied once for each column of a patch. The patches of one row of positions are then one
    contiguous matrix, which overlaps that of the next row.
    """
    count, height, width = pictures.shape
    planes = pictures.reshape(count, height, width // 2, 2).transpose(1, 3, 0, 2).copy()
    row, parity, picture, column = planes.strides
    columns = (width - side) // 2 + 1
    shape: tuple[int, ...]
    steps: tuple[int, ...]
    shape, steps = (height, side // 2, 2, count, columns), (row, column, parity, picture, column)
    strips = np.ndarray(shape, planes.dtype, planes, 0, steps).copy()
    pixel = count * columns * column
    shape, steps = ((height - side) // 2 + 1, side * side, count * columns), (2 * side * pixel, pixel, column)
    return np.ndarray(shape, planes.dtype, strips, 0, steps)


def region_patches(pictures: Array, starts: Array, region: int, side: int) -> Array:
    """The patches of square regions of contiguous pictures (..., width): (regions, pixels, region^2), row by row.

    `starts` (regions,) holds the flat index of the top-left pixel of each region's first patch.
    """
    row, column = pictures.strides[-2:]
    rows = region + side - 1
    # First a strip one patch wide for each column of a region, with one opaque item per row, so that NumPy copies
    # rows and not pixels. Each patch is then one contiguous run of its strip.
    count = pictures.size - (rows - 1) * (pictures.shape[-1] + 1)
    strips = np.ndarray((count, region, rows), _opaque(side * column), pictures, 0, (column, column, row))[starts]
    strips = np.ascontiguousarray(strips)
    each, across, down = strips.strides
    patches = np.ndarray((len(starts), region, region, side * side), pictures.dtype, strips, 0, (each, down, across, column))
    return patches.reshape(-1, region * region, side * side).swapaxes(1, 2)


@cache
def _opaque(size: int) -> np.dtype:
    return np.dtype(f"V{size}")


def grid_positions(side: int) -> Array:
    """(side^2, 2) the (x, y) of a square grid's positions, row by row, measured from its centre."""
    steps = np.arange(side, dtype=np.float32) - (side - 1) / 2
    return np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
