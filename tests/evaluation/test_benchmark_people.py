"""The arithmetic of the measures on people."""

import numpy as np
import people
import pytest


def test_a_split_person_is_less_gathered_and_a_joined_one_strays():
    sightings = [("ann", 1)] * 6 + [("ann", 2)] * 2 + [("bob", 3)] * 3 + [("bob", 1)]
    figures, owners = people.tally(sightings)
    assert figures == {"sightings": 12, "people": 2, "ids": 3, "gathered, %": 75, "strays": 1}
    assert owners == {1: "ann", 2: "ann", 3: "bob"}


def test_a_cross_fade_has_the_weights_that_it_states():
    black, white = ([np.full((2, 2), level, np.uint8)] * 40 for level in (0, 255))
    images, weights = people.cross_fade(black, white, 0.6)
    assert np.count_nonzero((weights > 0) & (weights < 1)) == 15
    assert [image[0, 0] for image in images] == pytest.approx(255 * weights, abs=0.51)


@pytest.mark.parametrize(
    ("crops", "expected"),
    [([(1, 0.3), (2, 0.7)], [0, 0, 2]), ([(1, 0), (1, 1)], [1, 0, 2]), ([(1, 0), (2, 0.5)], [0, 1, 1])],
)
def test_a_fade_is_mixed_by_one_id_on_both_sides_or_a_crop_from_the_middle(crops, expected):
    assert list(people.judge_fade(crops).values()) == expected
