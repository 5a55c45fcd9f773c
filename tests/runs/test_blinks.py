"""Blinks, from series of eye openness at 25 frames a second."""

from dataclasses import replace

import numpy as np
import pytest

from livefeat.runs.blinks import BlinkDetector
from livefeat.vision.face import SHUT_BELOW

OPEN, SHUT = 0.32, 0.04


@pytest.fixture
def blinks(sample_truth):
    """The frames in which a blink ends. None stands for eyes that are covered."""
    (face,) = sample_truth.faces(0)

    def blinks(series):
        detector = BlinkDetector()
        faces = [replace(face, eye_openness=value or 0.0, visible=np.full(12, value is not None)) for value in series]
        return [index for index, face in enumerate(faces) if detector.update(index / 25, [face])]

    return blinks


def test_each_blink_counts_once_when_the_eyes_are_open_again(blinks):
    assert blinks([OPEN] * 5 + [0.2, SHUT, 0.2, SHUT, 0.2, OPEN, OPEN, SHUT, OPEN]) == [10, 13]


def test_a_long_closing_or_a_cover_is_no_blink(blinks):
    assert blinks([OPEN] * 5 + [SHUT] * 20 + [OPEN] * 5) == []
    assert blinks([OPEN] * 5 + [None] * 3 + [OPEN] * 5) == []


def test_narrow_eyes_blink_only_when_they_close(blinks):
    assert blinks([1.1 * SHUT_BELOW, 0.9 * SHUT_BELOW] * 20 + [0.02, 1.1 * SHUT_BELOW]) == [41]
