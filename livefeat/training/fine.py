"""Fits the fine detectors, which place each feature to a fraction of a pixel."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from livefeat.training.augment import TRACKED
from livefeat.training.context import Context, Weights
from livefeat.training.gaussian import fit_detector, stack
from livefeat.training.refinement import Refinement
from livefeat.training.tuning import Tuner, gaussian_targets
from livefeat.vision.face_space import FINE
from livefeat.vision.landmarks import POINT_COUNT, Array
from livefeat.vision.model.detectors import REGION, Detectors, grid_positions


class Bank(NamedTuple):
    side: int
    filters: int


FINE_BANK, LIGHT_BANK = Bank(16, 16), Bank(8, 8)
_BATCH, _RATE = 64, 0.008
_PRECISE = 0.025
"""The label spread, in face units, beyond which a face is seldom drawn."""


class Examples(NamedTuple):
    views: Array
    points: Array
    visible: Array

    def patches(self, rows: Array, shifts: Array, step: Refinement, side: int) -> tuple[Tensor, Array]:
        """(12, n, REGION^2, pixels) the patches of regions `shifts` pixels off, and the points from their centres."""
        centres = torch.from_numpy(self.points[rows] + shifts / FINE.unit).float()
        windows, expected = step.confidence_regions(torch.from_numpy(self.views[rows]), centres)
        patches = windows.transpose(0, 1).unfold(2, side, 1).unfold(3, side, 1)
        return patches.reshape(POINT_COUNT, len(rows), REGION**2, -1), (expected.numpy() - shifts).swapaxes(0, 1)


def draw_examples(context: Context, count: int) -> Examples:
    augmenter = context.augmenter(plain=0.5)
    rows = augmenter.rows(count, 1 / (1 + (augmenter.faces.spread / _PRECISE) ** 6))
    samples = [augmenter.face(row, augmenter.error(TRACKED), cover=0.1) for row in rows]
    views, targets = np.array([sample.picture for sample in samples]), augmenter.targets(samples)
    mirror = targets.mirrored()
    halves = (views, targets.points, targets.visible == 1), (views[:, :, ::-1], mirror.points, mirror.visible == 1)
    return Examples(*map(np.concatenate, zip(*halves, strict=True)))


def closed_form(examples: Examples, bank: Bank, rng: np.random.Generator) -> tuple[Detectors, Array]:
    """The Gaussian detectors, and the patches from anywhere in the faces that they are set against."""
    step, rows = Refinement(bank.side), rng.integers(len(examples.views), size=min(6000, len(examples.views)))

    def central(spread: float) -> Array:
        shifts = rng.normal(0, spread, (len(rows), POINT_COUNT, 2))
        batches = zip(np.array_split(rows, 20), np.array_split(shifts, 20), strict=True)
        return np.hstack(
            [examples.patches(*batch, step, bank.side)[0][:, :, REGION**2 // 2].numpy() for batch in batches]
        )

    own, anything = central(0), central(12).reshape(-1, bank.side**2)
    components = min(100, 3 * bank.side**2 // 4)
    seen = examples.visible[rows].T
    return stack(
        [fit_detector(own[k, seen[k]], anything, components, bank.filters) for k in range(POINT_COUNT)]
    ), anything


def _fit(context: Context, bank: Bank) -> Weights:
    """Tuning makes each region's likelihood a narrow Gaussian at the labelled point."""
    rng, examples = np.random.default_rng(context.seed), draw_examples(context, context.scaled(70_000, 600))
    tuner, step = Tuner(*closed_form(examples, bank, rng), _RATE), Refinement(bank.side)
    for _, share in context.steps(context.scaled(8000, 100)):
        rows = rng.integers(len(examples.views), size=_BATCH)
        patches, points = examples.patches(rows, rng.uniform(-1.3, 1.3, (_BATCH, POINT_COUNT, 2)), step, bank.side)
        scores = tuner.score(patches.flatten(1, 2).mT).reshape(POINT_COUNT, _BATCH, -1)
        losses = -(gaussian_targets(grid_positions(REGION), points, 0.4) * scores.log_softmax(dim=2)).sum(dim=2)
        tuner.step((losses * torch.from_numpy(examples.visible[rows].T)).mean(), share)
    return vars(tuner.result())


def fit_fine(context: Context) -> Weights:
    return _fit(context, FINE_BANK)


def fit_light(context: Context) -> Weights:
    return _fit(context, LIGHT_BANK)
