"""The closed-form detectors are the likelihood ratio of two Gaussians."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from livefeat.training.gaussian import fit_detector, stack


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def two_classes(rng, pixels=16):
    feature = rng.normal(size=(4000, pixels)) @ rng.normal(size=(pixels, pixels)) * 0.3 + rng.normal(size=pixels)
    return feature, rng.normal(size=(4000, pixels)) @ rng.normal(size=(pixels, pixels))


def gaussian_ratio(feature, anything, patches):
    own, other = (multivariate_normal(x.mean(axis=0), np.cov(x.T)) for x in (feature, anything))
    return own.logpdf(patches) - other.logpdf(patches)


def test_with_every_filter_the_score_is_the_full_gaussian_ratio(rng):
    feature, anything = two_classes(rng)
    patches = np.concatenate((feature[:50], anything[:50]))
    scores = fit_detector(feature, anything, 16, 16).score(patches.T)[0]
    assert scores == pytest.approx(gaussian_ratio(feature, anything, patches), rel=5e-3, abs=0.05)


def test_a_reduced_score_is_the_gaussian_ratio_in_its_subspace_and_follows_the_full_one(rng):
    feature, anything = two_classes(rng)
    patches, detector = np.concatenate((feature[:200], anything[:200])), fit_detector(feature, anything, 16, 6)
    scores, basis = detector.score(patches.T)[0], detector.filters.T
    assert scores == pytest.approx(
        gaussian_ratio(feature @ basis, anything @ basis, patches @ basis), rel=5e-3, abs=0.05
    )
    assert np.cov((feature @ basis).T) == pytest.approx(np.eye(6), abs=1e-2)
    assert np.corrcoef(scores, gaussian_ratio(feature, anything, patches))[0, 1] > 0.95


def test_banks_score_as_their_members_do(rng):
    members = [fit_detector(*two_classes(rng), 12, 4) for _ in range(3)]
    patches = rng.normal(size=(16, 5))
    alone = np.concatenate([member.score(patches) for member in members])
    assert stack(members).score(patches)[:, 0] == pytest.approx(alone, rel=1e-4)
