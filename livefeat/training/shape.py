"""Fits the topology model and the transform prior, which need only the points."""

import numpy as np

from livefeat.vision.face_space import reference_points
from livefeat.vision.geometry import fit_affine, fit_similarity, invert, transform
from livefeat.vision.landmarks import LEFT_EYE, MIRRORED, RIGHT_EYE, Array
from livefeat.vision.prior import SCALE_BOUNDS, TransformPrior, decompose, recompose
from livefeat.vision.topology import Topology

_ROTATION_SPREAD = np.radians(22)
"""Chosen, not learnt: photo collections are more upright than people in front of a camera."""
_CANDIDATE_ERROR = 0.06
_LABEL_ERROR = 0.006


def _registered(points: Array, mean: Array) -> Array:
    """Faces and their mirror images in face space."""
    points = np.concatenate((points, points[:, MIRRORED] * (-1, 1)))
    return transform(invert(fit_similarity(mean, points)), points)


def fit_topology(points: Array) -> Topology:
    """Generalised Procrustes analysis of faces (n, 12, 2), then the covariance of what registration leaves."""
    mean = points[0]
    for _ in range(4):
        mean = _registered(points, mean).mean(axis=0)
        mean = transform(fit_similarity(mean[[RIGHT_EYE, LEFT_EYE]], np.array(((0.0, 0.0), (1.0, 0.0)))), mean)
        mean -= mean.mean(axis=0)
    covariance = np.cov(_registered(points, mean).reshape(-1, mean.size).T)
    return Topology(mean, covariance + _LABEL_ERROR**2 * np.eye(mean.size))


def fit_prior(points: Array, topology: Topology, rng: np.random.Generator) -> TransformPrior:
    """The spread of the faces' affine registrations, and the envelope of where features lie under that prior."""
    shapes = _registered(points, topology.mean)
    shapes = shapes[rng.integers(len(shapes), size=20_000)]
    shapes += rng.normal(0, _CANDIDATE_ERROR, shapes.shape)
    maps = fit_affine(reference_points(topology.mean), reference_points(shapes))
    parts = decompose(maps)
    spread = np.array((parts.shear.std(), parts.squeeze.std(), _ROTATION_SPREAD))

    # The shapes bring their own shear and squeeze; rotation and scale are drawn.
    zero = np.zeros(len(shapes))
    scales = np.exp(rng.uniform(np.log(SCALE_BOUNDS[0]), np.log(SCALE_BOUNDS[1]), len(shapes)))
    seen = shapes @ recompose(zero, zero, rng.normal(0, _ROTATION_SPREAD, len(shapes)), scales).swapaxes(1, 2)
    low, high = np.percentile(seen[:, None] - seen[:, :, None], (1, 99), axis=0)
    return TransformPrior(spread, np.concatenate((low, high), axis=-1))
