"""Fits the fine detectors, which place each feature to a fraction of a pixel."""

from typing import NamedTuple

import numpy as np
import torch

from livefeat.training.augment import Augmenter, Jitter
from livefeat.training.context import Context, pack, unpack
from livefeat.training.gaussian import fit_detector, stack
from livefeat.training.tuning import Tuner, gaussian_targets
from livefeat.vision.detectors import Detectors, grid_positions, region_patches, region_pixels
from livefeat.vision.face_space import FINE
from livefeat.vision.landmarks import POINT_COUNT, Array
from livefeat.vision.refinement import REGION


class Bank(NamedTuple):
    side: int
    filters: int


BANKS = {"fine": Bank(16, 16), "light": Bank(8, 8)}
_BATCH, _RATE = 64, 0.008
TRACKING = Jitter(shift=0.03, log_scale=0.03, degrees=2.5)
"""How wrong the registration is in a frame that is being tracked."""


class Faces(NamedTuple):
    pictures: Array
    """Packed FINE views."""
    pixels: Array
    visible: Array

    def patches(self, chosen: Array, shifts: Array, region: int, side: int) -> tuple[Array, Array]:
        """By feature and face: the patches of regions `shifts` pixels off, and the points from their centres."""
        reach = region + side - 2
        corners = self.pixels[chosen] - reach / 2
        rounded = np.clip(np.rint(corners + shifts), 0, FINE.side - 1 - reach)
        starts = rounded.astype(np.intp) @ (1, FINE.side) + FINE.side**2 * np.arange(len(chosen))[:, None]
        patches = region_patches(
            unpack(self.pictures[chosen]), region_pixels(starts.T.ravel(), region, side, FINE.side)
        )
        return patches.reshape(POINT_COUNT, len(chosen), side**2, -1), (corners - rounded).swapaxes(0, 1)

    def examples(self, count: int, side: int, rng: np.random.Generator) -> tuple[list[Array], Array]:
        """Each feature's patches (n, pixels) where it is visible, and patches from anywhere in the faces."""
        chosen = np.arange(min(count, len(self.pictures)))
        own = self.patches(chosen, np.zeros(2), 1, side)[0][..., 0]
        anything = self.patches(chosen, rng.normal(0, 12, (len(chosen), POINT_COUNT, 2)), 1, side)[0]
        return [own[k, self.visible[chosen, k]] for k in range(POINT_COUNT)], anything.reshape(-1, side**2)


def draw_faces(context: Context, augmenter: Augmenter, count: int) -> Faces:
    shape = (count, POINT_COUNT)
    faces = Faces(np.empty((count, FINE.side, FINE.side), np.int8), np.empty((*shape, 2)), np.empty(shape, bool))
    for i in context.steps(count, 0, 0.25):
        picture, points, faces.visible[i], _ = augmenter.draw(augmenter.error(TRACKING), cover=0.1)
        faces.pictures[i], faces.pixels[i] = pack(FINE.normalise(picture)), FINE.to_pixels(points)
    return faces


def closed_form(own: list[Array], anything: Array, bank: Bank) -> Detectors:
    return stack([fit_detector(patches, anything, min(100, 3 * bank.side**2 // 4), bank.filters) for patches in own])


def fit_fine(context: Context, bank: Bank) -> Detectors:
    augmenter = context.augmenter(plain=0.5)
    rng, faces = augmenter.arrays, draw_faces(context, augmenter, context.scaled(140_000, 600))
    own, anything = faces.examples(8000, bank.side, rng)
    tuner = Tuner(closed_form(own, anything, bank), anything, _RATE)
    steps, grid = context.scaled(9000, 100), grid_positions(REGION)
    for step in context.steps(steps, 0.25, 1):
        chosen = rng.integers(len(faces.pictures), size=_BATCH)
        patches, points = faces.patches(chosen, rng.uniform(-1.5, 1.5, (_BATCH, POINT_COUNT, 2)), REGION, bank.side)
        by_feature = patches.swapaxes(2, 3).reshape(POINT_COUNT, -1, bank.side**2).swapaxes(1, 2)
        scores = tuner.score(by_feature).reshape(POINT_COUNT, _BATCH, -1)
        losses = -(gaussian_targets(grid, points, 0.4) * scores.log_softmax(dim=2)).sum(dim=2)
        tuner.step((losses * torch.from_numpy(faces.visible[chosen].T)).mean(), step / steps)
    return tuner.result()
