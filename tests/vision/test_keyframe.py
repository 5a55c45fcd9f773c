"""A keyframe follows a face that has only moved, and nothing else."""

import cmath

import cv2
import numpy as np
import pytest

from livefeat.model_file import load_model
from livefeat.vision.acquire.acquisition import acquire_in_photo
from livefeat.vision.fit.fitting import take_views
from livefeat.vision.fit.keyframe import Keyframe
from livefeat.vision.geometry import Similarity
from livefeat.vision.picture import as_picture


@pytest.fixture(scope="module")
def fit(sample_frames):
    return acquire_in_photo(load_model(), as_picture(sample_frames[0]), 12, 1)[0].fit


def followed(fit, image):
    return Keyframe(fit).follow(take_views(as_picture(image), [fit.viewpoint])[1][0], fit.viewpoint)


@pytest.mark.parametrize(("factor", "shift"), [(1, 0j), (1, 1.1 - 0.6j), (cmath.rect(1.01, 0.015), 0.5j)])
def test_a_small_motion_in_other_light_is_recovered(fit, sample_frames, factor, shift):
    motion = Similarity(complex(factor), fit.viewpoint.centre * (1 - factor) + shift)
    image = cv2.convertScaleAbs(cv2.warpAffine(sample_frames[0], np.array(motion.rows()), (640, 480)), None, 0.95, 4)
    assert abs(followed(fit, image).points - motion(np.array(fit.points))).max() < 0.25


def test_a_jump_a_small_cover_or_a_blank_picture_is_not_followed(fit, sample_frames):
    eye = fit.points[1]
    covered = cv2.circle(sample_frames[0].copy(), (int(eye.real), int(eye.imag)), 10, (200, 200, 200), -1)
    for image in (np.roll(sample_frames[0], 8, axis=1), covered, np.full_like(covered, 110)):
        assert followed(fit, image) is None
