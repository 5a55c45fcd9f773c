"""Warps and pyramids neither alias nor shift."""

import numpy as np
import pytest

from livefeat.vision.acquire.ranking import octaves
from livefeat.vision.geometry import Similarity
from livefeat.vision.picture import ArrayPicture, Pyramid, grey_view, warp


def test_a_warp_that_shrinks_neither_aliases_nor_shifts():
    stripes = np.tile(np.array((0, 254), np.uint8), (400, 200))
    assert np.ptp(warp(ArrayPicture(stripes), Similarity(5.3 + 0.4j, 60 + 40j).rows(), 40, 40)) <= 1
    ramp = np.tile(np.arange(256, dtype=np.uint8), (256, 1))
    row = warp(ArrayPicture(ramp), Similarity(5, 31 + 40j).rows(), 30, 30)[7]
    assert row == pytest.approx(31 + 5 * np.arange(30), abs=1.01)


@pytest.mark.parametrize("step", [2.6, 3.7, 5, 9])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("axis", [0, 1])
def test_the_tracking_warp_sees_every_row_and_column(step, channels, axis):
    """One line in every few is bright. Whichever it is, the view has the picture's mean."""
    period = 2 ** int(np.log2(step))
    for phase in range(period):
        image = np.zeros((600, 600, channels), np.uint8)
        image.swapaxes(0, axis)[phase::period] = 240
        view = grey_view(ArrayPicture(image), Similarity(complex(step), 50 + 50j), 48)
        assert view.mean() == pytest.approx(240 / period, abs=2)


@pytest.mark.parametrize("step", [1.34, 2, 3, 4.33, 6.25])
def test_each_level_of_a_pyramid_knows_where_its_pixels_are(step):
    y, x = np.indices((333, 415))
    spot = 201.3 + 150.8j
    image = (250 * np.exp(-(abs(x + 1j * y - spot) ** 2) / 800)).astype(np.uint8)
    pyramid = Pyramid.of(ArrayPicture(image), (31, 17, 401, 320), step * 0.6)
    for level, to_frame in octaves(*pyramid.level(step)):
        y, x = np.indices(level.shape)
        assert abs(to_frame(np.average(x + 1j * y, weights=level)) - spot) < 0.3
