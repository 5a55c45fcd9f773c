from dataclasses import replace

import cv2
import numpy as np
import pytest

from livefeat.crops.quality import assess
from livefeat.vision.face import Openness, Pose


@pytest.fixture
def good(sample_frames, sample_truth):
    return sample_frames[5], sample_truth.faces(5)[0]


def test_a_good_face_passes(good):
    quality = assess(*good)
    assert quality.failed == ()
    assert 0.5 < quality.score <= 1


def noisy(image):
    return np.clip(image + np.random.default_rng(0).normal(0, 6, image.shape[:2])[..., None], 0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    ("spoil", "check"),
    [
        (lambda image: cv2.GaussianBlur(image, (0, 0), 3), "sharpness"),
        (lambda image: noisy(cv2.GaussianBlur(image, (0, 0), 3)), "sharpness"),
        (lambda image: cv2.blur(image, (15, 1)), "sharpness"),
        (lambda image: cv2.blur(image, (1, 15)), "sharpness"),
        (lambda image: cv2.filter2D(image, -1, np.eye(11) / 11), "sharpness"),
        (lambda image: image // 12, "dark"),
        (lambda image: cv2.convertScaleAbs(image, alpha=2.5), "bright"),
    ],
)
def test_a_spoilt_picture_fails_its_check(good, spoil, check):
    image, face = good
    quality = assess(spoil(image), face)
    assert quality.failed == (check,)
    assert quality.score < 0.5


@pytest.mark.parametrize(
    ("change", "check"),
    [
        ({"pose": Pose(-35, 0, 0)}, "pose"),
        ({"pose": Pose(0, 30, 0)}, "pose"),
        ({"openness": Openness(0.08, 0.1, 0.0)}, "eyes"),
        ({"openness": None, "eye_openness": 0.05}, "eyes"),
        ({"blended": True}, "blended"),
        ({"visible": np.arange(12) != 9}, "occlusion"),
    ],
)
def test_a_bad_face_fails_its_check(good, change, check):
    assert assess(good[0], replace(good[1], **change)).failed == (check,)


@pytest.mark.parametrize(("pixels", "fails"), [(39, True), (41, False)])
def test_forty_pixels_between_the_eyes_are_needed(good, pixels, fails):
    image, face = good
    scale = pixels / assess(image, face).measures["eye_distance"]
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    assert ("size" in assess(small, replace(face, points=face.points * scale)).failed) == fails


def test_a_crop_that_leaves_the_frame_fails(good):
    image, face = good
    assert "framing" in assess(image[:, : int(face.points[:, 0].max()) + 2], face).failed


def test_a_darker_face_with_detail_scores_the_same(good):
    image, face = good
    assert assess(cv2.convertScaleAbs(image, alpha=0.4), face).score == pytest.approx(
        assess(image, face).score, abs=0.01
    )


def test_a_blank_picture_fails_without_a_warning(good):
    assert assess(np.zeros((480, 640), np.uint8), good[1]).failed == ("dark", "sharpness")


def test_narrow_eyes_pass_and_score_nearly_as_well_as_wide_ones(good):
    image, face = good
    narrow = assess(image, replace(face, openness=Openness(0.14, 0.16, 0.0), eye_openness=0.15))
    assert narrow.failed == ()
    assert narrow.score > 0.9 * assess(image, face).score


def test_sunglasses_fail_however_open_the_eyes_seem(good):
    image, face = good
    behind_glasses = replace(face, visible=~np.isin(np.arange(12), (1, 4)))
    assert assess(image, behind_glasses).failed == ("occlusion", "eyes")
