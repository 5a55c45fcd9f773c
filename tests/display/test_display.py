"""The overlay, the window's picture and the contact sheet."""

from dataclasses import replace

import numpy as np
import pytest

from livefeat.crops.align import align
from livefeat.display import drawing, overlay
from livefeat.display.cards import CARD_SHAPE, TRACE_SECONDS, Traces, draw_card, grid
from livefeat.display.preview import BAR_HEIGHT, PANEL_WIDTH, Preview, Scene
from livefeat.display.sheet import contact_sheet
from livefeat.vision.face import Openness, Pose
from livefeat.vision.picture import ArrayPicture

BLACK = ArrayPicture(np.zeros((480, 640, 3), np.uint8))


def test_hidden_points_look_different(sample_truth):
    (face,) = sample_truth.faces(150)
    x, y = face.points.round().astype(int).T
    _, green, red = overlay.annotated(BLACK, [face])[y, x].T.astype(int)
    assert ((red > 2 * green) == ~face.visible).all()


def test_contours_pass_through_every_landmark_and_keep_a_circle_round():
    angles = np.linspace(0, 2 * np.pi, 68)
    landmarks = 100 * np.column_stack((np.cos(4 * angles), np.sin(4 * angles)))
    curves = overlay.contours(landmarks)
    assert np.linalg.norm(landmarks[:, None] - np.concatenate(curves), axis=2).min(axis=1).max() < 1e-9
    assert abs(np.linalg.norm(curves[0], axis=1) - 100).max() < 0.5  # straight lines would be 1.6 off


def test_landmarks_are_drawn_where_a_face_has_them(sample_truth):
    (face,) = sample_truth.faces(0)
    landmarks = np.column_stack((np.linspace(20, 600, 68), np.full(68, 470)))
    assert not overlay.annotated(BLACK, [face])[470].any()
    assert overlay.annotated(BLACK, [replace(face, landmark_source=landmarks)])[470, 20:150].all()


@pytest.mark.parametrize(
    ("pose", "axes"),
    [
        (Pose(0, 0, 0), [(1, 0), (0, -1), (0, 0)]),
        (Pose(90, 0, 0), [(0, 0), (0, -1), (1, 0)]),
        (Pose(0, 90, 0), [(1, 0), (0, 0), (0, -1)]),
        (Pose(90, 0, 90), [(0, 0), (1, 0), (0, 1)]),
    ],
)
def test_the_axes_follow_the_pose(pose, axes):
    np.testing.assert_allclose(overlay.pose_axes(pose), axes, atol=1e-9)


def test_a_name_is_written_beside_its_id(sample_truth):
    faces = sample_truth.faces(60)
    plain = overlay.annotated(BLACK, faces)
    assert (overlay.annotated(BLACK, faces, {2: "José"}) == plain).all()
    assert (overlay.annotated(BLACK, faces, {1: "José 李雷"}) != plain).any()


def test_the_preview_is_mirrored_and_its_text_is_not(sample_frames, sample_truth):
    (face,) = sample_truth.faces(60)
    picture = ArrayPicture(sample_frames[60])
    scene = Scene(picture, [face], keys=[("q", "quit")])
    plain, mirrored = (Preview(mirrored=flag).draw(scene) for flag in (False, True))
    assert (mirrored[470:480, :640] == sample_frames[60][470:, ::-1]).all()
    x, y = face.points[1].round().astype(int)
    assert tuple(mirrored[y, 639 - x]) == tuple(plain[y, x]) == drawing.WHITE
    left, top, right, _ = map(round, face.box)
    assert np.array_equal(plain[top - 16 : top, left:][:, :60], mirrored[top - 16 : top, 639 - right :][:, :60])
    assert (plain[-BAR_HEIGHT:] == mirrored[-BAR_HEIGHT:]).all()
    crop = align(picture, face, size=PANEL_WIDTH - 16)[30:]
    assert (plain[92:, 648:][: len(crop), : PANEL_WIDTH - 16] == crop).all()


@pytest.mark.parametrize("shape", [(1, 1), (90, 2000), (2160, 3840), (1280, 720)])
def test_any_frame_fits_any_screen_with_any_number_of_faces_anywhere(sample_truth, shape):
    (face,) = sample_truth.faces(0)
    shifts = np.random.default_rng(0).uniform(-600, 600, (40, 2))
    faces = [replace(face, id=number, points=face.points + shift) for number, shift in enumerate(shifts, 1)]
    scene = Scene(ArrayPicture(np.zeros(shape, np.uint8)), faces, banner="long " * 40, progress=0.0)
    height, width, _ = Preview().draw(scene).shape
    assert 480 < height <= 768 and 640 < width <= 1600
    assert Preview().draw(scene, (600, 1024)).shape == (1024, 600, 3)


@pytest.mark.parametrize(("count", "shown"), [(0, 0), (1, 1), (12, 12), (500, 24)])
def test_cards_never_overlap(count, shown):
    panel = np.zeros((418, 184), int)
    cards = grid(panel, count, CARD_SHAPE, 4)
    for card in cards:
        card += 1
    assert len(cards) == shown and panel.max() <= 1 and len({card.shape for card in cards}) <= 1


def test_a_blink_is_a_dip_in_the_trace_until_it_is_old(sample_truth):
    (face,), traces = sample_truth.faces(0), Traces()
    for index in range(200):
        eyes = 0.0 if index == 149 else 0.3
        traces.add(index / 25, [replace(face, eye_openness=eyes, openness=Openness(eyes, eyes, 0.0))])
    card = np.zeros((100, 60, 3), np.uint8)
    draw_card(card, 1, np.zeros((112, 112, 3), np.uint8), traces.of(1), mirrored=False, zoom=1.0)
    assert np.flatnonzero(card[75, :, 0] > 150).mean() == pytest.approx(30, abs=1.5)
    traces.add(8 + TRACE_SECONDS, [])
    assert not len(traces.of(1))


def test_a_contact_sheet_holds_every_crop():
    sheet = contact_sheet([np.full((20, 20, 3), 100 + index, np.uint8) for index in range(7)])
    assert [(sheet[..., 0] == 100 + index).sum() for index in range(7)] == [400] * 7
