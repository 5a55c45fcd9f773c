"""How well a face in one frame would serve a recogniser."""

import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from livefeat.crops.align import crop_to_frame, outside_share
from livefeat.vision import landmarks as lm
from livefeat.vision.face import Face
from livefeat.vision.geometry import Similarity
from livefeat.vision.landmarks import Array
from livefeat.vision.picture import Picture, as_picture, warp

SMALLEST_EYE_DISTANCE = 40.0
GOOD_EYE_DISTANCE = 64.0


class Limit(NamedTuple):
    check: str
    worst: float
    """Where the check starts to fail."""
    good: float
    """The value beyond which there is nothing to gain."""


LIMITS = {
    "blended": Limit("blended", 0.5, 0.0),
    "eye_distance": Limit("size", SMALLEST_EYE_DISTANCE, GOOD_EYE_DISTANCE),
    "outside": Limit("framing", 0.10, 0.0),
    "tonal_range": Limit("dark", 24.0, 48.0),
    "burnt_out": Limit("bright", 0.30, 0.02),
    "hidden_points": Limit("occlusion", 0.5, 0.0),
    "yaw": Limit("pose", 30.0, 10.0),
    "pitch": Limit("pose", 25.0, 10.0),
    "sharpness": Limit("sharpness", 0.148, 0.175),
    "eye_openness": Limit("eyes", 0.11, 0.18),
}
"""What each measure must reach, with the faults that cause others first. Yaw and pitch count either way."""

# Brows to lower lip and cheek to cheek, in the pixels of the arcface crop: all of it is face, none of it background.
_PATCH_TO_CROP = Similarity(1, 26 + 38j)
_WIDTH, _HEIGHT = 60, 64
_BURNT = 250
_DIRECTIONS = ((1, 0), (0, 1), (1, 1), (1, -1))
_STEP_WEIGHTS = np.array((1.0, 1.0, 0.9, 0.9))  # diagonal steps are longer, which raises their ratio
_SECOND_DIFFERENCE = np.array((1, -2, 1), np.float32)


class Quality(NamedTuple):
    score: float
    """0 to 1: at least 0.5 if every check passes, and under 0.5 otherwise."""
    failed: tuple[str, ...]
    """The names of the checks that failed, in the order of `LIMITS`."""
    measures: dict[str, float]
    """The values behind the checks, by the names in `LIMITS`."""


def eye_distance(points: Array) -> float:
    return math.dist(points[lm.RIGHT_EYE], points[lm.LEFT_EYE])


def eye_openness(face: Face) -> float:
    """The mean openness of the eyes that can be seen, and 0 if neither can, as behind sunglasses."""
    right, left = face.openness[:2] if face.openness else (face.eye_openness, face.eye_openness)
    seen = [value for value, eye in ((right, lm.RIGHT_EYE), (left, lm.LEFT_EYE)) if face.visible[eye]]
    return float(sum(seen) / len(seen)) if seen else 0.0


def face_patch(picture: Picture, points: Array) -> Array:
    """The middle of the aligned face, (64, 60) grey uint8, with 35 pixels between the eyes."""
    to_frame, _ = crop_to_frame(points)
    return warp(picture, to_frame.after(_PATCH_TO_CROP).rows(), _WIDTH, _HEIGHT)


def _curvatures(image: Array) -> Array:
    """The summed squares of second differences, (4, 2): in four directions, one and three steps apart."""
    smooth = cv2.GaussianBlur(image, (7, 7), 1.0)
    height, width = smooth.shape
    twice = 2 * smooth[3:-3, 3:-3]

    def energy(dx: int, dy: int) -> float:
        ahead = smooth[3 + dy : height - 3 + dy, 3 + dx : width - 3 + dx]
        behind = smooth[3 - dy : height - 3 - dy, 3 - dx : width - 3 - dx]
        return cv2.norm(ahead + behind, twice, cv2.NORM_L2SQR)

    return np.array([(energy(dx, dy), energy(3 * dx, 3 * dy)) for dx, dy in _DIRECTIONS])


@cache
def _noise_curvatures() -> Array:
    """What white noise of variance 1 adds to `_curvatures` of a patch: the energy of an impulse, at every pixel."""
    return _curvatures(np.pad(np.ones((1, 1), np.float32), 8)) * (_WIDTH - 6) * (_HEIGHT - 6)


def sharpness(patch: Array) -> float:
    """Fine detail over coarse detail, in the direction where that is least, so that motion blur counts in full.

    As a ratio it depends on neither brightness nor contrast. Sensor noise would pass for fine detail, so its level is
    estimated and its share taken out. It is about 0.17 for a sharp face and 0.12 for a smear.
    """
    image = patch.astype(np.float32)
    residual = cv2.sepFilter2D(image, -1, _SECOND_DIFFERENCE, _SECOND_DIFFERENCE)
    middle = residual.size // 2
    noise = 1.48 * np.partition(abs(residual).ravel(), middle)[middle] / 6  # from the median absolute deviation
    fine, coarse = np.sqrt(np.maximum(_curvatures(image) - noise**2 * _noise_curvatures(), 0)).T
    return float((fine / (coarse + 1) * _STEP_WEIGHTS).min())


def exposure(patch: Array) -> tuple[float, float]:
    """The grey levels that the face spans (1st to 99th percentile), and the share of it that is burnt out.

    Mean brightness is left out on purpose: it measures skin as much as light.
    """
    below = np.bincount(patch.ravel(), minlength=256).cumsum() / patch.size
    darkest, brightest = np.searchsorted(below, (0.01, 0.99)).tolist()
    return float(brightest - darkest), float(1 - below[_BURNT - 1])


def assess(image: Array | Picture, face: Face) -> Quality:
    """Measure a face and hold it against `LIMITS`."""
    picture = as_picture(image)
    patch = face_patch(picture, face.points)
    tonal_range, burnt_out = exposure(patch)
    measures = {
        "blended": int(face.blended),
        "eye_distance": eye_distance(face.points),
        "outside": outside_share(face.points, picture.width, picture.height),
        "tonal_range": tonal_range,
        "burnt_out": burnt_out,
        "hidden_points": lm.POINT_COUNT - int(np.count_nonzero(face.visible)),
        "yaw": float(face.pose.yaw),
        "pitch": float(face.pose.pitch),
        "sharpness": sharpness(patch),
        "eye_openness": eye_openness(face),
    }
    # A grade is 0 at the limit, 1 at a good value, and negative for a failure.
    grades = {name: (abs(measures[name]) - worst) / (good - worst) for name, (_, worst, good) in LIMITS.items()}
    failed = tuple(dict.fromkeys(LIMITS[name].check for name, grade in grades.items() if grade < 0))
    merit = math.prod(0.7 + 0.3 * min(max(grade, 0.0), 1.0) for grade in grades.values())
    shortfall = -sum(grade for grade in grades.values() if grade < 0)
    return Quality(merit / (2 + 4 * shortfall) if failed else (1 + merit) / 2, failed, measures)
