"""The mathematics, on arrays whose answers are known."""

import cv2
import numpy as np
import pytest
from scipy.stats import multivariate_normal

from livefeat.model_file import load_model
from livefeat.training.gaussian import fit_detector, share, stack
from livefeat.training.shape import fit_topology
from livefeat.vision import appearance as out
from livefeat.vision import landmarks as lm
from livefeat.vision.detectors import Detectors, grid_positions, region_patches, region_pixels
from livefeat.vision.face_space import FINE, PLACE, reference_points
from livefeat.vision.geometry import (
    Similarity,
    compose,
    fit_affine,
    fit_similarity,
    invert,
    similarity_matrix,
    to_complex,
    transform,
)
from livefeat.vision.picture import ArrayPicture, Pyramid, warp
from livefeat.vision.prior import decompose, recompose
from livefeat.vision.refinement import REGION, Solution
from livefeat.vision.search import Area, Atlas, Candidates


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def model():
    return load_model()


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
    assert share(members).score(patches) == pytest.approx(alone, rel=1e-4)
    assert stack(members).score(patches)[:, 0] == pytest.approx(alone, rel=1e-4)


@pytest.mark.parametrize("shape", [(1, 120, 90), (9, 20, 24)])
def test_scan_scores_every_second_patch(rng, shape):
    bank = Detectors(*(rng.normal(size=size).astype(np.float32) for size in ((5, 16), (5, 1), (3, 5), (3, 1))))
    pictures = rng.normal(size=shape).astype(np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(pictures, (4, 4), axis=(1, 2))[:, ::2, ::2]
    expected = bank.score(windows.reshape(-1, 16).T).reshape(3, *windows.shape[:3])
    np.testing.assert_allclose(bank.scan(pictures), expected, rtol=1e-3, atol=1e-2)


def test_region_patches_are_the_windows_at_the_corners(rng):
    pictures, corners = rng.normal(size=(2, 30, 30)).astype(np.float32), rng.integers(0, 25, (2, 4, 2))
    starts = corners @ (1, 30) + np.array(((0,), (900,)))
    patches = region_patches(pictures, region_pixels(starts.ravel(), 3, 4, 30)).reshape(2, 4, 16, 9)
    for picture, feature, row, column in np.ndindex(2, 4, 3, 3):
        x, y = corners[picture, feature] + (column, row)
        assert (patches[picture, feature, :, 3 * row + column] == pictures[picture, y : y + 4, x : x + 4].ravel()).all()


def test_registrations_recover_their_maps(rng, model):
    mean = model.topology.mean
    similarities = similarity_matrix(*(rng.normal(size=(2, 20)) + 1j * rng.normal(size=(2, 20))) * 40)
    assert fit_similarity(mean, transform(similarities, mean)) == pytest.approx(similarities)
    assert model.topology.register(transform(similarities, mean)) == pytest.approx(similarities, abs=1e-6)
    affine = rng.normal(size=(20, 2, 3))
    assert fit_affine(reference_points(mean), reference_points(transform(affine, mean))) == pytest.approx(affine)
    assert compose(affine, invert(affine)) == pytest.approx(np.broadcast_to(np.eye(2, 3), affine.shape), abs=1e-9)


def test_an_affine_map_splits_into_the_parts_that_made_it(rng):
    parts = rng.normal(0, 0.3, 50), rng.normal(0, 0.3, 50), rng.uniform(-3, 3, 50), rng.uniform(0.5, 2, 50)
    for reflected in (False, True):
        found = decompose(recompose(*parts)[..., :: -1 if reflected else 1])
        assert (found.reflected == reflected).all()
        assert np.array(found[1:]) == pytest.approx(np.array(parts))


def test_the_prior_refuses_mirrors_collapses_and_wrong_sizes(model):
    maps = np.array([np.eye(2, 3), similarity_matrix(1j, 0j), np.eye(2, 3)[::-1], np.zeros((2, 3)), 3 * np.eye(2, 3)])
    upright, sideways, *impossible = model.prior.log_probability(maps)
    assert upright == pytest.approx(0)
    assert -np.inf < sideways < -5
    assert impossible == [-np.inf] * 3


def test_topology_is_the_same_however_the_faces_are_placed(rng, model):
    shapes = model.topology.mean + rng.normal(0, 0.03, (300, 12, 2))
    placed = transform(similarity_matrix(*(rng.normal(size=(2, 300)) + 1j * rng.normal(size=(2, 300))) * 50), shapes)
    topology = fit_topology(placed)
    assert topology.mean == pytest.approx(model.topology.mean, abs=0.01)
    assert topology.covariance == pytest.approx(fit_topology(shapes).covariance, abs=1e-5)


def test_topology_selection_prefers_a_face_to_better_scores_in_wrong_places(rng, model):
    mean = model.topology.mean
    decoys = mean + 0.7 * np.stack((np.cos(2.4 * np.arange(12)), np.sin(2.4 * np.arange(12))), axis=1)
    candidates = to_complex(np.stack((decoys, mean + rng.normal(0, 0.02, mean.shape)), axis=1))
    assert (model.topology.select(candidates, np.tile((2.0, 0.0), (12, 1))) == candidates[:, 1]).all()


def test_points_in_a_line_are_not_well_posed(model):
    well_posed = model.triplets.well_posed.reshape(12, 12, 12)
    assert well_posed[lm.RIGHT_EYE, lm.LEFT_EYE, lm.MOUTH_CENTER]
    assert well_posed[lm.RIGHT_EYE_OUTER, lm.NOSE_TIP, lm.MOUTH_RIGHT]
    assert not well_posed[:6, :6, :6].any()
    assert not well_posed[lm.RIGHT_EYE, lm.RIGHT_EYE].any()


@pytest.mark.parametrize(("shown", "members"), [(range(12), 3), ([0, 1, 2, 6, 7, 9], 3), (range(6), 2)])
def test_half_a_face_among_clutter_gives_its_registration(rng, model, shown, members):
    truth = similarity_matrix(1.15 * np.exp(0.4j), 0.2 - 0.1j)
    points, shown = transform(truth, model.topology.mean), list(shown)
    positions, scores = rng.uniform(-1.2, 1.2, (1, 12, 2, 2)), np.full((1, 12, 2), -5.0)
    positions[0, shown, 0], scores[0, shown, 0] = points[shown], 1
    maps = np.full((12, 1, 13, 13), -9.0)
    distances = np.linalg.norm(points[shown, None] - grid_positions(13) * 2 / PLACE.unit, axis=2)
    maps[shown] = (1 - 60 * distances**2).reshape(-1, 1, 13, 13)
    best = model.triplets.propose(Candidates(*(each.astype(np.float32) for each in (positions, scores, maps))))
    assert transform(best.maps[0], model.topology.mean) == pytest.approx(points, abs=0.02)
    assert len(np.unique(best.members[0], axis=0)) == members


def test_refinement_follows_a_visible_feature_and_ignores_a_hidden_one(model):
    verdicts = np.zeros((2, out.OUTPUTS), np.float32)
    verdicts[:, out.POINTS], verdicts[:, out.LOG_ERROR] = model.topology.mean.ravel(), np.log(0.04)
    verdicts[:, out.VISIBLE] = -20
    verdicts[0, out.VISIBLE][lm.LEFT_EYE] = 20
    peak = np.exp(-2 * ((grid_positions(REGION) - (1, 0)) ** 2).sum(axis=1))
    likelihoods, centred = np.tile(peak, (12, 1)).astype(np.float32), np.zeros((12, 2), np.float32)
    mean = to_complex(model.topology.mean)
    for trust in (model.fine_trust, model.light_trust):
        seen, hidden = (Solution(trust, model.topology, verdict, centred, likelihoods) for verdict in verdicts)
        assert (seen.points - mean)[lm.LEFT_EYE] * FINE.unit == pytest.approx(1, abs=0.3)
        assert abs(hidden.points - mean).max() < 1e-4
        lower = np.roll(likelihoods, REGION, axis=1)
        assert seen.moved(likelihoods) == pytest.approx(seen.points)
        assert seen.moved(lower) == pytest.approx(
            Solution(trust, model.topology, verdicts[0], centred, lower).points, abs=2e-3
        )


def test_a_warp_that_shrinks_neither_aliases_nor_shifts():
    stripes = np.tile(np.array((0, 254), np.uint8), (400, 200))
    assert np.ptp(warp(ArrayPicture(stripes), Similarity(5.3 + 0.4j, 60 + 40j).rows(), 40, 40)) <= 1
    ramp = np.tile(np.arange(256, dtype=np.uint8), (256, 1))
    row = warp(ArrayPicture(ramp), Similarity(5, 31 + 40j).rows(), 30, 30)[7]
    assert row == pytest.approx(31 + 5 * np.arange(30), abs=1.01)


@pytest.mark.parametrize("step", [0.7, 1.5, 2.6, 3.7, 5, 9])
@pytest.mark.parametrize("channels", [1, 3])
def test_a_glimpse_is_the_warp_at_any_size(rng, step, channels):
    image = cv2.resize(rng.integers(0, 256, (12, 12, channels), np.uint8), (round(step * 130),) * 2)
    to_frame = Similarity(step * np.exp(0.3j), step * (35 + 10j)).rows()
    glimpse, exact = ArrayPicture(image).glimpse(to_frame, 80), warp(ArrayPicture(image), to_frame, 80, 80)
    assert cv2.absdiff(glimpse, exact).mean() < 0.6


def test_every_place_of_an_atlas_stands_for_its_own_pixels(rng):
    for _ in range(10):
        width, height = rng.integers(30, 400, 2).tolist()
        area = Area(complex(width - 1, height - 1) / 2, width, height, 10, 6)
        atlas = Atlas(Pyramid(np.zeros((height, width), np.uint8)), area)
        rows, columns = np.nonzero(atlas.owner >= 0)
        places, levels = np.array(atlas.places(rows, columns)), atlas.owner[rows, columns]
        for level in range(6):
            assert places[levels == level, 1].mean() == pytest.approx(area.centre)
