"""Weighs the fine detectors, the topology model and the appearance model against each other, on held-out faces."""

import numpy as np
import torch
from scipy.optimize import minimize

from livefeat.training.augment import TRACKED, shrink
from livefeat.training.context import Context
from livefeat.training.refinement import Refinement
from livefeat.vision.face_space import APPEARANCE
from livefeat.vision.fit.refinement import parameters
from livefeat.vision.landmarks import MIRRORED, POINT_COUNT, Array
from livefeat.vision.model import verdict as v
from livefeat.vision.model.detectors import Detectors, Trust
from livefeat.vision.model.network import Network

_KINDS = np.unique(np.minimum(np.arange(POINT_COUNT), MIRRORED), return_inverse=True)[1].repeat(2)
"""A feature and its mirror image share a gain."""
_PRECISE = 0.025


def fit_trust(context: Context, detectors: Detectors, appearance: Network, tolerance: float) -> Trust:
    """The gains that give the least error; then more for the detectors, until the error is `tolerance` times that.

    Labels made by a network lean toward the usual face, as our network does, which flatters it against the detectors.
    """
    augmenter, step = context.augmenter(validation=True, plain=0.7), Refinement(detectors.side)
    rows = augmenter.rows(context.scaled(2000, 200), 1 / (1 + (augmenter.faces.spread / _PRECISE) ** 4))
    samples = [augmenter.face(row, augmenter.error(TRACKED), cover=0.08) for row in rows]
    views, truth = np.array([sample.picture for sample in samples]), augmenter.targets(samples).points
    verdicts = appearance(np.array([shrink(view, APPEARANCE.side) for view in views]))
    errors = (verdicts[:, v.POINTS] - truth.reshape(len(truth), -1)) / np.exp(verdicts[:, v.LOG_ERROR]).repeat(
        2, axis=1
    )
    precision = np.linalg.inv(np.cov(np.clip(errors, -4, 4).T) + 0.02 * np.eye(2 * POINT_COUNT))

    def weighted(log_gains: Array) -> Trust:
        return Trust(precision, np.exp(log_gains[_KINDS]), np.exp(log_gains[-1]))

    def tensors(log_gains: Array) -> list[torch.Tensor]:
        return [*map(torch.from_numpy, parameters(detectors, weighted(log_gains), context.topology).values())]

    start = np.append(np.full(_KINDS.max() + 1, -0.5), -2.5)
    _, *moments = step.observe(torch.from_numpy(views), torch.from_numpy(verdicts), *tensors(start)[:3])

    def error(log_gains: Array) -> float:
        points = step.solve(torch.from_numpy(verdicts), *moments, *tensors(log_gains)[3:])[:, : 2 * POINT_COUNT]
        return float(100 * np.linalg.norm(points.numpy().reshape(truth.shape) - truth, axis=2).mean())

    bounds, options = [(-3.5, 2.0)] * len(start), {"eps": 2e-2, "maxiter": 10}
    best = minimize(error, start, method="L-BFGS-B", bounds=bounds, options=options)
    trials = [best.x + np.append(np.full(len(start) - 1, more), 0) for more in np.arange(0, 2, 0.1)]
    return weighted([gains for gains in trials if error(gains) <= tolerance * best.fun][-1])
