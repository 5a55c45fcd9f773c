"""Weighs the fine detectors, the topology model and the appearance model against each other, on held-out faces."""

import numpy as np
from scipy.optimize import minimize

from livefeat.training.context import Context
from livefeat.training.fine import TRACKING
from livefeat.vision.appearance import LOG_ERROR, POINTS
from livefeat.vision.face_space import APPEARANCE, FINE, halve
from livefeat.vision.landmarks import MIRRORED, POINT_COUNT, Array
from livefeat.vision.refinement import Refinement, score_regions

_KINDS = np.unique(np.minimum(np.arange(POINT_COUNT), MIRRORED), return_inverse=True)[1]
"""A feature and its mirror image share a gain."""
_TOLERANCE = 1.04


def fit_refinement(context: Context) -> dict[str, Refinement]:
    augmenter, parts, rows = context.augmenter(validation=True, plain=0.7), context.parts, []
    for i in context.steps(context.scaled(4000, 200), 0, 0.5):
        picture, points, _, _ = augmenter.draw(augmenter.error(TRACKING), cover=0.08)
        verdict = parts["quick" if i % 2 else "careful"].judge(APPEARANCE.normalise(halve(picture))[None])
        rows.append((points[None], verdict, *score_regions(parts["fine"], FINE.normalise(picture)[None], verdict)))
    truth, verdicts, likelihoods, expected = map(np.concatenate, zip(*rows, strict=True))

    errors = (verdicts[:, POINTS] - truth.reshape(len(truth), -1)) / np.exp(verdicts[:, LOG_ERROR]).repeat(2, axis=1)
    precision = np.linalg.inv(np.cov(np.clip(errors, -4, 4).T) + 0.02 * np.eye(2 * POINT_COUNT))

    def weighted(log_gains: Array) -> Refinement:
        gains = np.exp(log_gains)
        return Refinement(precision, gains[_KINDS].astype(np.float32), np.array(gains[-1]))

    def error(log_gains: Array) -> float:
        points = weighted(log_gains).solve(parts["topology"], verdicts, likelihoods, expected)
        return 100 * np.linalg.norm(points - truth, axis=2).mean()

    start = np.append(np.full(_KINDS.max() + 1, -0.5), -2.5)
    bounds, options = [(-2.5, 2.0)] * len(start), {"eps": 1e-2, "maxiter": 15}
    best = minimize(error, start, method="L-BFGS-B", bounds=bounds, options=options)
    # Labels made by a network lean toward the usual face, as our network does, which flatters it against the
    # detectors. So the detectors get the most trust that the held-out labels hardly object to.
    trials = [best.x + np.append(np.full(len(start) - 1, more), 0) for more in np.arange(0, 2, 0.1)]
    return {"refinement": weighted([gains for gains in trials if error(gains) <= _TOLERANCE * best.fun][-1])}
