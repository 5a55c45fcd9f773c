"""Fits what needs only the labels: the topology model, the transform prior and the landmarks' shape model."""

import numpy as np

from livefeat.training.context import Context, Weights
from livefeat.training.dataset import Faces
from livefeat.vision.geometry import fit_similarity, invert, to_complex, to_points, transform
from livefeat.vision.landmarks import LARGE_FEATURES, MIRRORED, MIRRORED_LANDMARKS, Array, face_unit, openness_of
from livefeat.vision.model.prior import TransformPrior
from livefeat.vision.model.topology import YAWS, Topology, yaw_weights

LANDMARK_MODES = 24
_ORIGIN_DROP, _ORIGIN_DEPTH = 0.2, 0.3
"""How far the origin of face space lies below the centroid of the points, and behind it."""
_LABEL_ERROR, _POINT_ERROR = 0.006, 0.02
_CANDIDATE_ERROR, _SCALE_ERROR = 0.06, 0.16


def fit_shape(context: Context) -> Weights:
    faces = context.everything.part(validation=False).faces
    faces += _mirrored(faces)
    topology = fit_topology(faces.points, faces.pose[:, 0])
    return vars(topology) | vars(fit_prior(faces, topology, context.seed)) | fit_landmarks(faces, topology)


def _mirrored(faces: Faces) -> Faces:
    mirror = faces[np.arange(len(faces))]
    mirror.points, mirror.landmarks = (
        faces.points[:, MIRRORED] * (-1, 1),
        faces.landmarks[:, MIRRORED_LANDMARKS] * (-1, 1),
    )
    mirror.pose, mirror.openness = faces.pose * (-1, 1), faces.openness[:, [1, 0, 2]]
    return mirror


def fit_topology(points: Array, yaw: Array) -> Topology:
    """Generalised Procrustes analysis of faces (n, 12, 2) about each yaw, and the covariance of what it leaves.

    Each mean is turned so that the median face in the photos is upright. A yaw that no face has borrows from all.
    """
    centred = (points - points.mean(axis=1, keepdims=True)) / face_unit(points)[:, None, None]
    means, covariances = [], []
    for degrees, weights in zip(YAWS, yaw_weights(yaw).T + 1e-9, strict=True):
        mean = np.average(centred, 0, weights)
        for _ in range(3):
            registrations = fit_similarity(mean, centred)
            shapes = transform(invert(registrations), centred)
            rolls = np.arctan2(registrations[:, 1, 0], registrations[:, 0, 0])
            upright = np.exp(1j * np.median(rolls[weights >= weights.max() / 2]))
            mean = to_points(to_complex(np.average(shapes, 0, weights)) * upright)
            mean /= np.average(face_unit(shapes), 0, weights)
        covariance = np.cov(shapes.reshape(len(shapes), -1).T, aweights=weights, ddof=0)
        means.append(mean + np.array((_ORIGIN_DEPTH * np.sin(np.radians(degrees)), -_ORIGIN_DROP)))
        covariances.append(covariance + _LABEL_ERROR**2 * np.eye(mean.size))
    return Topology(np.array(means), np.array(covariances))


def fit_prior(faces: Faces, topology: Topology, seed: int) -> TransformPrior:
    """From the large features as the detectors find them: a little off, in a place of not quite the right size."""
    rng, count = np.random.default_rng(seed), 20_000
    rows = rng.integers(len(faces), size=count)
    points, yaw = faces.points[rows], faces.pose[rows, 0]
    shapes = transform(invert(topology.register(points, yaw)), points)[:, LARGE_FEATURES]
    seen = to_complex(rng.normal(shapes, _CANDIDATE_ERROR)) * np.exp(rng.normal(0, _SCALE_ERROR, (count, 1)))
    z = to_complex(topology.mean(yaw)[:, LARGE_FEATURES])
    a, b, _ = (np.linalg.pinv(np.stack((z, z.conj(), np.ones_like(z)), axis=-1)) @ seen[..., None])[..., 0].T
    spread = np.std((np.log(abs(a)), (b / a).real, (b / a).imag), axis=1)
    return TransformPrior(
        spread, np.moveaxis(np.percentile(abs(seen[:, None] - seen[..., None]), (0.5, 99.5), axis=0), 0, -1)
    )


def fit_landmarks(faces: Faces, topology: Topology) -> Weights:
    """The landmarks' ridge regression on the points and the openness, and the principal modes of what is left."""
    faces = faces[np.flatnonzero(np.isfinite(faces.landmarks).all(axis=(1, 2)))]
    if len(faces) <= LANDMARK_MODES:
        return {}
    to_face_space = invert(topology.register(faces.points, faces.pose[:, 0]))
    points, landmarks = (transform(to_face_space, p).reshape(len(faces), -1) for p in (faces.points, faces.landmarks))
    openness = np.where(abs(faces.pose[:, :1]) < 45, openness_of(faces.landmarks), (0.3, 0.3, 0.1)).clip(0, 1)
    known = np.column_stack((points, openness, np.ones(len(faces))))
    ridge = np.diag([_POINT_ERROR**2] * points.shape[1] + [1e-6] * 4)
    regression = np.linalg.solve(known.T @ known / len(known) + ridge, known.T @ landmarks / len(known))
    variances, modes = np.linalg.eigh(np.cov((landmarks - known @ regression).T))
    return {"regression": regression, "modes": (modes * np.sqrt(variances.clip(0))).T[: -LANDMARK_MODES - 1 : -1]}
