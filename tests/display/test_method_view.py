from dataclasses import replace

import numpy as np
import pytest

from livefeat.display.drawing import Viewport
from livefeat.display.method_view import draw_method
from livefeat.display.preview import Preview, Scene
from livefeat.tracking.tracker import detect
from livefeat.vision.face import Evidence
from livefeat.vision.picture import ArrayPicture


@pytest.mark.parametrize("screen", [None, (1920, 1080), (768, 1024)])
def test_the_method_is_shown_in_the_frame_and_in_the_panel(sample_frames, screen):
    scene = Scene(ArrayPicture(sample_frames[290]), detect(sample_frames[290]))
    changed = (Preview(method=True).draw(scene, screen) != Preview().draw(scene, screen)).any(axis=(0, 2))
    assert changed[: len(changed) // 2].any() and changed[-len(changed) // 10 :].any()


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_likelihood_map_is_drawn_where_its_region_is(sample_truth, mirrored):
    (face,) = sample_truth.faces(0)
    regions = np.tile(((100.0, 100.0), (150.0, 100.0), (150.0, 150.0), (100.0, 150.0)), (12, 1, 1))
    maps = np.zeros((12, 5, 5))
    maps[:, 1, 3] = 1
    image = np.zeros((480, 640, 3), np.uint8)
    draw_method(image, replace(face, evidence=lambda: Evidence(regions, maps, face.points[:3])), Viewport(1, mirrored))
    inside = (image[:, ::-1] if mirrored else image)[105:150:10, 105:150:10, 1]
    assert np.argwhere(inside > 200).tolist() == [[1, 3]]
