"""Acquisition's steps, on detector maps that are made up."""

import cmath

import numpy as np
import pytest

from livefeat.model_file import load_model
from livefeat.vision.acquire.candidates import MAP_SIDE, MAP_UNIT, Detections, find_candidates
from livefeat.vision.acquire.triplets import propose
from livefeat.vision.geometry import Similarity, to_complex
from livefeat.vision.landmarks import LARGE_FEATURES
from livefeat.vision.model.detectors import grid_positions

GRID = to_complex(grid_positions(MAP_SIDE)) / MAP_UNIT


def peaks_at(positions, height=8.0):
    return np.maximum(height - (abs(GRID - np.asarray(positions)[:, None]) / 0.11) ** 2 / 2, -4).astype(np.float32)


def features(yaw):
    return to_complex(load_model().topology.mean(yaw))[LARGE_FEATURES]


def best(maps, yaw=0.0):
    return propose(load_model(), Detections(np.zeros(1), np.array([yaw]), maps[None])).get(0)


def test_candidates_are_the_two_highest_peaks_to_a_fraction_of_a_position():
    first, second = features(0.0) + 0.03, features(0.0) + 0.8j
    candidates = find_candidates(np.maximum(peaks_at(first), peaks_at(second, 6))[None])[0]
    assert abs(candidates - np.column_stack((first, second))).max() < 0.03


@pytest.mark.parametrize("yaw", [-80.0, -40.0, 0.0, 60.0])
@pytest.mark.parametrize("degrees", [0, 47, 135, 180, 260])
def test_a_triplet_gives_roll_and_scale_despite_stronger_clutter(yaw, degrees):
    truth = Similarity(cmath.rect(1.12, np.radians(degrees)), 0.1 - 0.05j)
    maps = peaks_at(truth(features(yaw)))
    maps[[0, 3]] = np.maximum(maps[[0, 3]], peaks_at([1.3 + 1.3j, -1.3 + 1.2j], 10))
    assert truth.inverse().after(best(maps, yaw).registration).size() < 0.1


@pytest.mark.parametrize("shown", [[0, 1, 2], [0, 2, 3], [2, 3, 5]], ids=["top", "side", "bottom"])
def test_half_a_face_gives_its_registration(shown):
    truth = Similarity(cmath.rect(0.95, 2.0), 0.1j)
    maps = peaks_at(np.random.default_rng(0).uniform(-1.4, 1.4, 12).view(complex), -2)
    maps[shown] = peaks_at(truth(features(0.0)))[shown]
    hypothesis = best(maps)
    assert truth.inverse().after(hypothesis.registration).size() < 0.1
    assert abs(hypothesis.triplet - truth(features(0.0))[shown]).max() < 0.03
    assert len(hypothesis.pruned) > 10


def test_the_prior_refuses_a_mirror_image_and_doubts_a_wrong_size():
    a, b = np.array((1, 1j, 2, 0.1), complex), np.array((0, 0, 0, 1), complex)
    upright, rolled, large, mirrored = load_model().prior.log_probability(a, b)
    assert (upright, rolled, mirrored) == (0, 0, -np.inf)
    assert large < -5
