"""The closed-form fit of likelihood-ratio detectors."""

from dataclasses import astuple

import numpy as np
from scipy.linalg import eigh

from livefeat.vision.landmarks import Array
from livefeat.vision.model.detectors import Detectors


def fit_detector(feature: Array, anything: Array, components: int, filters: int) -> Detectors:
    """One detector, from patches (n, pixels) of a feature and of anything at all.

    Both are modelled as Gaussians. PCA keeps `components` directions, LDA keeps the `filters` in which the two differ
    most, and a last rotation makes the feature's covariance the identity and the other one diagonal. The log ratio is
    then sum_k ((y_k - total_k)^2 / variance_k - (y_k - within_k)^2 + log variance_k) / 2: one square per filter.
    """
    within, total = np.cov(feature.T), np.cov(anything.T)
    within_mean, total_mean = feature.mean(axis=0, dtype=np.float64), anything.mean(axis=0, dtype=np.float64)
    within += 1e-7 * np.eye(len(within))
    gap = within_mean - total_mean

    basis = eigh(total)[1][:, -components:]
    basis = basis @ eigh(basis.T @ (total + np.outer(gap, gap)) @ basis, basis.T @ within @ basis)[1][:, -filters:]
    variance, rotation = eigh(basis.T @ total @ basis, basis.T @ within @ basis)
    basis = basis @ rotation

    near, far = within_mean @ basis, total_mean @ basis
    curvature = 1 / variance - 1
    offsets = (near - far / variance) / curvature
    bias = (far**2 / variance - near**2 - curvature * offsets**2 + np.log(variance)).sum() / 2
    arrays = basis.T, offsets[:, None], curvature[None] / 2, np.array([[bias]])
    return Detectors(*(np.ascontiguousarray(array, np.float32) for array in arrays))


def stack(detectors: list[Detectors]) -> Detectors:
    """Detectors that each read their own patches."""
    return Detectors(*(np.stack(arrays) for arrays in zip(*(astuple(d) for d in detectors), strict=True)))
