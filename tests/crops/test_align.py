from dataclasses import replace

import numpy as np
import pytest

from livefeat.crops.align import PRESETS, align, crop_matrix, outside_share
from livefeat.vision import landmarks as lm
from livefeat.vision.geometry import invert, similarity_matrix, to_complex, to_points, transform

ARCFACE = [(38.2946, 51.6963), (73.5318, 51.5014), (56.0252, 71.7366), (41.5493, 92.3655), (70.7299, 92.2041)]
presets = pytest.mark.parametrize("preset", PRESETS)


@pytest.fixture
def face(sample_truth):
    return sample_truth.faces(62)[0]


def test_arcface_is_the_least_squares_similarity(face):
    points = face.points
    five = [points[[0, 2]].mean(axis=0), points[[3, 5]].mean(axis=0), points[6], points[9], points[11]]
    rows = [row for u, v in five for row in ((u, -v, 1, 0), (v, u, 0, 1))]
    a, b, x, y = np.linalg.lstsq(rows, np.ravel(ARCFACE), rcond=None)[0]
    matrix, side = crop_matrix(points)
    assert side == 112
    np.testing.assert_allclose(matrix, [(a, -b, x), (b, a, y)], atol=1e-8)


def test_dlib_puts_the_eye_corners_on_the_template(face):
    matrix, side = crop_matrix(face.points, "dlib")
    corners = transform(matrix, face.points)[[0, 2, 3, 5]]
    assert side == 150
    np.testing.assert_allclose(corners, [(37.06, 46.37), (58.41, 47.91), (89.61, 47.90), (110.96, 46.35)], atol=4)


@pytest.mark.parametrize(("drop", "half_side"), [(100, 200), (150, 270)])
def test_portrait_has_ffhq_framing(drop, half_side):
    points = np.zeros((12, 2))
    points[:3], points[3:6], points[9:] = (-50, 0), (50, 0), (0, drop)
    matrix, side = crop_matrix(points, "portrait")
    edges = transform(invert(matrix), np.array([(0, 0), (side, side)]) - 0.5)
    np.testing.assert_allclose(edges, np.array([(-1, -1), (1, 1)]) * half_side + (0, 0.1 * drop), atol=1e-9)


def turned_head(yaw, roll=0.0):
    """A head's twelve points, with 100 px from the eyes to the mouth, as a distant camera sees them."""
    x = np.array((-70, -48, -27, 27, 48, 70, 0, -25, 25, -42, 0, 42))
    y = np.array((0, 0, 0, 0, 0, 0, 52, 62, 62, 100, 100, 100))
    forward = np.array((-8, 4, 8, 8, 4, -8, 55, 22, 22, 0, 25, 0))
    flat = x * np.cos(np.radians(yaw)) + forward * np.sin(np.radians(yaw)) + 1j * y
    return to_points(flat * np.exp(1j * np.radians(roll)) + 300 + 200j)


@presets
@pytest.mark.parametrize("roll", [0, 75, 180, -120])
def test_a_head_that_turns_from_profile_to_profile_stays_upright_and_steady(preset, roll):
    axes = []
    for yaw in range(-100, 101):
        points = turned_head(yaw, roll)
        matrix, side = crop_matrix(points, preset)
        placed = to_complex(transform(matrix, points)) / side
        axes.append((placed[[0, 2, 3, 5]].mean(), placed[[9, 11]].mean()))
    eyes, mouth = np.array(axes).T
    assert abs(np.degrees(np.angle((mouth - eyes) / 1j))).max() < 4
    assert abs(mouth - eyes).max() < 1.2 * abs(mouth - eyes).min()
    assert abs(eyes - eyes[100]).max() < 0.04
    assert abs(np.diff(axes, axis=0)).max() < 0.004


@presets
def test_in_profile_a_slip_of_the_far_eye_hardly_moves_the_crop(preset):
    points, slipped = turned_head(90), turned_head(90)
    slipped[3:6] += (4, 4)
    before, after = (complex(*crop_matrix(each, preset)[0][:, 0]) for each in (points, slipped))
    assert abs(after / before - 1) < 0.03


@presets
def test_the_crop_ignores_the_gaze(face, preset):
    glancing = face.points.copy()
    glancing[[lm.RIGHT_EYE, lm.LEFT_EYE]] += 5
    np.testing.assert_allclose(crop_matrix(glancing, preset)[0], crop_matrix(face.points, preset)[0])


@presets
def test_the_crop_follows_any_similarity(face, preset):
    random = np.random.default_rng(0)
    expected = transform(crop_matrix(face.points, preset)[0], face.points)
    for _ in range(20):
        moved = transform(
            similarity_matrix(complex(*random.normal(size=2)), complex(*random.normal(0, 500, 2))), face.points
        )
        np.testing.assert_allclose(transform(crop_matrix(moved, preset)[0], moved), expected, atol=1e-6)


@presets
def test_size_keeps_the_framing_and_margin_widens_it(face, preset):
    def placed(**options):
        matrix, side = crop_matrix(face.points, preset, **options)
        return (transform(matrix, face.points) + 0.5) / side - 0.5

    np.testing.assert_allclose(placed(size=333), placed(), atol=1e-9)
    np.testing.assert_allclose(placed(margin=0.5), placed() / 2, atol=1e-9)


@presets
@pytest.mark.parametrize("size", [40, 400])
def test_the_pixels_land_where_the_matrix_says(face, preset, size):
    y, x = np.indices((480, 640))
    spot = face.points[lm.NOSE_TIP]
    image = (255 * np.exp(-((x - spot[0]) ** 2 + (y - spot[1]) ** 2) / 128)).round().astype(np.uint8)
    crop = align(image, face, preset, size=size)
    assert crop.shape == (size, size, 3)
    centre = (np.indices((size, size))[::-1] * crop[..., 0]).sum(axis=(1, 2)) / crop[..., 0].sum()
    np.testing.assert_allclose(centre, transform(crop_matrix(face.points, preset, size)[0], spot[None])[0], atol=0.1)


@pytest.mark.parametrize("zoom", [2, 3, 4.4])
def test_a_large_face_does_not_alias(face, zoom):
    stripes = np.tile(np.array((0, 255), np.uint8), (2200, 1400))
    assert align(stripes, replace(face, points=face.points * zoom)).std() < 2


def test_crops_of_a_moving_face_are_the_same_picture(sample_frames, sample_truth):
    first, *others = (align(sample_frames[i], sample_truth.faces(i)[0]).astype(float) for i in (0, 35, 62, 260))
    assert first[..., 2].mean() > first[..., 0].mean() + 30  # skin, in BGR
    assert max(np.abs(crop - first).mean() for crop in others) < 6


@presets
def test_outside_share_counts_the_crops_pixels(face, preset):
    random = np.random.default_rng(1)
    grid = np.indices((200, 200)).reshape(2, -1).T
    for shift in [(0, 0), (5000, 0), *random.uniform(-350, 350, (20, 2))]:
        points = face.points + shift
        places = transform(invert(crop_matrix(points, preset, 200, 0.2)[0]), grid) + 0.5
        expected = ((places < 0) | (places > (640, 480))).any(axis=1).mean()
        assert outside_share(points, 640, 480, preset, 0.2) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "arc"}, "arcface, dlib, portrait"),
        ({"size": 0}, "size"),
        ({"size": 112.5}, "size"),
        ({"size": 10**6}, "size"),
        ({"margin": -0.1}, "margin"),
        ({"margin": float("nan")}, "margin"),
    ],
)
def test_bad_options_are_named(sample_frames, face, options, message):
    with pytest.raises(ValueError, match=message):
        align(sample_frames[0], face, **options)


@presets
@pytest.mark.parametrize("points", [np.full((12, 2), 7.0), np.full((12, 2), np.nan), np.zeros((5, 2))])
def test_degenerate_points_are_refused(points, preset):
    with pytest.raises(ValueError, match="points must"):
        crop_matrix(points, preset)
