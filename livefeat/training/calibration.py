"""Weighs the fine detectors, the topology model and the appearance model against each other, on held-out faces."""

import numpy as np
from scipy.optimize import minimize

from livefeat.training.context import Context
from livefeat.training.fine import TRACKING
from livefeat.vision.appearance import LOG_ERROR, POINTS, Appearance
from livefeat.vision.detectors import Detectors
from livefeat.vision.face_space import APPEARANCE, FINE, halve
from livefeat.vision.geometry import to_complex
from livefeat.vision.landmarks import MIRRORED, POINT_COUNT, Array
from livefeat.vision.refinement import Refinement, Regions, Solution

_KINDS = np.unique(np.minimum(np.arange(POINT_COUNT), MIRRORED), return_inverse=True)[1].repeat(2)
"""A feature and its mirror image share a gain."""


def fit_refinement(context: Context) -> dict[str, Refinement]:
    parts = context.parts
    return {
        "fine_trust": _weigh(context, parts["fine"], parts["careful"], 1.08, 0.0),
        "light_trust": _weigh(context, parts["light"], parts["quick"], 1.02, 0.5),
    }


def _weigh(
    context: Context, detectors: Detectors, appearance: Appearance, tolerance: float, progress: float
) -> Refinement:
    augmenter, topology, rows = context.augmenter(validation=True, plain=0.7), context.parts["topology"], []
    for _ in context.steps(context.scaled(3000, 200), progress, progress + 0.25):
        picture, points, _, _ = augmenter.draw(augmenter.error(TRACKING), cover=0.08)
        verdict = appearance.judge(APPEARANCE.normalise(halve(picture))[None])[0]
        regions = Regions(detectors, verdict)
        rows.append((points, verdict, regions.expected, regions.likelihoods(FINE.normalise(picture))))
    truth, verdicts = (np.array([row[column] for row in rows]) for column in (0, 1))

    errors = (verdicts[:, POINTS] - truth.reshape(len(truth), -1)) / np.exp(verdicts[:, LOG_ERROR]).repeat(2, axis=1)
    precision = np.linalg.inv(np.cov(np.clip(errors, -4, 4).T) + 0.02 * np.eye(2 * POINT_COUNT)).astype(np.float32)

    def weighted(log_gains: Array) -> Refinement:
        gains = np.exp(log_gains).astype(np.float32)
        return Refinement(precision, gains[_KINDS], np.array(gains[-1]))

    def error(log_gains: Array) -> float:
        trust = weighted(log_gains)
        points = [Solution(trust, topology, *row[1:]).points for row in rows]
        return float(100 * abs(np.array(points) - to_complex(truth)).mean())

    start = np.append(np.full(_KINDS.max() + 1, -0.5), -2.5)
    bounds, options = [(-2.5, 2.0)] * len(start), {"eps": 1e-2, "maxiter": 15}
    best = minimize(error, start, method="L-BFGS-B", bounds=bounds, options=options)
    # Labels made by a network lean toward the usual face, as our network does, which flatters it against the
    # detectors. So the detectors get the most trust that the held-out labels hardly object to, by `tolerance`.
    trials = [best.x + np.append(np.full(len(start) - 1, more), 0) for more in np.arange(0, 2, 0.1)]
    return weighted([gains for gains in trials if error(gains) <= tolerance * best.fun][-1])
