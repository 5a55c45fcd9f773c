"""Likelihood-ratio feature detectors, and the two ways in which patches are cut for them."""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from livefeat.vision.landmarks import Array

STRIDE = 2
"""Pixels between the positions that `scan` scores."""
_CACHED_PIXELS = 30_000
"""How many pixels are scanned at a time, so that their patches stay in the processor's cache."""
_NARROW = 64
"""Under this many pixels across, a product for each row costs more than copying all the patches into one."""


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
        scores = self.weights @ responses
        scores += self.bias
        return scores

    def for_regions(self, region: int) -> "Detectors":
        """The same detectors, with the offsets and the bias repeated for a region's positions, which adds faster."""
        if region not in self._repeated:
            offsets, bias = (array.repeat(region**2, axis=-1) for array in (self.offsets, self.bias))
            self._repeated[region] = Detectors(self.filters, offsets, self.weights, bias)
        return self._repeated[region]

    @cached_property
    def _repeated(self) -> dict[int, "Detectors"]:
        return {}

    def scan(self, pictures: Array) -> Array:
        """Score every second position of normalised pictures (n, height, width) -> (features, n, rows, columns)."""
        count, height, width = pictures.shape
        rows = (height - self.side) // STRIDE + 1
        band = max(_CACHED_PIXELS // (count * width * STRIDE), 1)
        if count * width < _NARROW:
            patches = grid_patches(pictures, self.side).swapaxes(0, 1).reshape(self.side**2, -1)
            return self.score(patches).reshape(len(self.weights), rows, count, -1).swapaxes(1, 2)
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


def region_pixels(starts: Array, region: int, side: int, width: int) -> Array:
    """Which pixels `region_patches` reads: for each column of each square region, a strip one patch wide.

    `starts` (regions,) holds the flat index of the top-left pixel of each region's first patch.
    """
    return (starts[:, None] + _strips(region, side, width)).reshape(len(starts), region, -1, side)


@cache
def _strips(region: int, side: int, width: int) -> Array:
    column, row, pixel = np.indices((region, region + side - 1, side)).reshape(3, -1)
    return column + row * width + pixel


def region_patches(pictures: Array, pixels: Array) -> Array:
    """(regions, patch pixels, region^2), with positions row by row. Each patch is one contiguous run of its strip."""
    strips = pictures.take(pixels, None, None, "clip")
    (count, region, _, side), (each, across, down, pixel) = strips.shape, strips.strides
    patches = np.ndarray((count, region, region, side * side), strips.dtype, strips, 0, (each, down, across, pixel))
    return patches.reshape(count, region * region, -1).swapaxes(1, 2)


def grid_positions(side: int) -> Array:
    """(side^2, 2) the (x, y) of a square grid's positions, row by row, measured from its centre."""
    steps = np.arange(side, dtype=np.float32) - (side - 1) / 2
    return np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
