import io
from dataclasses import replace

import numpy as np
import pytest
from rich.console import Console

from livefeat.crops.align import align
from livefeat.display import overlay
from livefeat.display.console import Dashboard, Rate, Status, panel, plain_line, say
from livefeat.display.preview import BAR_HEIGHT, PANEL_WIDTH, Preview
from livefeat.display.sheet import contact_sheet
from livefeat.vision.face import Evidence
from livefeat.vision.picture import ArrayPicture


@pytest.fixture
def status(sample_truth):
    return Status(1200, 3, 1100, sample_truth.faces(150), {"detect": 0.0004}, 0.25, "[red]note")


def test_text_is_printed_as_typed_and_cannot_steer_the_terminal(capsys):
    say("[bold]José :smile: 李雷\x1b[2J\n" + "x" * 200)
    assert capsys.readouterr().out == "[bold]José :smile: 李雷\\x1b[2J\\n" + "x" * 200 + "\n"


def test_the_rate_is_the_recent_one():
    rate = Rate(window=2)
    for second in range(10):
        rate.update(100 * second, second)
    assert [rate.update(900 + 10 * step, 9 + step) for step in (1, 2, 3)] == [55, 10, 10]


def test_a_plain_line_holds_everything(status):
    assert plain_line("clip", status, 30.0, 3725) == (
        "clip: 25%, 1:02:05 left, 30.0 fps, 1,200 frames, 3 dropped, 1,100 crops, detect 0.40 ms, face 1 acquired, "
        "[red]note"
    )


def test_the_panel_holds_everything(status):
    console = Console(file=io.StringIO(), width=80)
    console.print(panel("[bold].mp4", status, 30.0, 65))
    for part in ("[bold].mp4", "30.0 fps", "3 dropped", "1,100 crops", "0.40 ms", "1:05 left", "6/12", "[red]note"):
        assert part in console.file.getvalue()


def test_without_a_terminal_there_are_plain_lines(status, capsys):
    with Dashboard("clip", lambda: status):
        pass
    printed = capsys.readouterr()
    assert printed.out == ""
    assert printed.err.startswith("clip: 25%") and "\x1b" not in printed.err


def test_hidden_points_look_different(sample_truth):
    (face,) = sample_truth.faces(150)
    image = np.zeros((480, 640, 3), np.uint8)
    overlay.draw_faces(image, [face])
    x, y = face.points.round().astype(int).T
    _, green, red = image[y, x].T.astype(int)
    assert ((red > 2 * green) == ~face.visible).all()


def test_the_preview_is_mirrored_and_its_text_is_not(sample_frames, sample_truth):
    (face,) = sample_truth.faces(60)
    picture = ArrayPicture(sample_frames[60])
    plain, mirrored = (Preview(mirrored=flag).draw(picture, [face], bar="keys") for flag in (False, True))
    assert (mirrored[470:480, :640] == sample_frames[60][470:, ::-1]).all()
    x, y = face.points[6].round().astype(int)
    assert tuple(mirrored[y, 639 - x]) == tuple(plain[y, x]) == overlay.STATE_COLOURS["acquired"]
    left, top, right, _ = face.box
    width, height = overlay.text_size("1 acquired", 0.45)
    labels = (
        image[int(top) - height : int(top), int(x) :][:, :width]
        for image, x in ((plain, left), (mirrored, 639 - right))
    )
    assert np.array_equal(*labels)
    assert (plain[-BAR_HEIGHT:] == mirrored[-BAR_HEIGHT:]).all()
    assert plain[8:168, -168:-8].mean() == pytest.approx(align(picture, face).mean(), abs=3)


@pytest.mark.parametrize("shape", [(1, 1), (90, 2000), (2160, 3840), (1280, 720)])
@pytest.mark.parametrize("method", [False, True])
def test_any_frame_fits_with_any_number_of_faces_anywhere(sample_truth, shape, method):
    rng = np.random.default_rng(0)
    (face,) = sample_truth.faces(0)
    faces = []
    for shift in rng.uniform(-600, 600, (40, 2)):
        points = face.points + shift
        regions = points[:, None] + ((-5, -5), (5, -5), (5, 5), (-5, 5))
        evidence = Evidence(regions, rng.random((12, 5, 5)), points[[1, 4]])
        faces.append(replace(face, points=points, evidence=lambda evidence=evidence: evidence))
    canvas = Preview(method=method).draw(ArrayPicture(np.zeros(shape, np.uint8)), faces, banner="long " * 40)
    assert 480 <= len(canvas) - BAR_HEIGHT <= 720 and 640 <= canvas.shape[1] - PANEL_WIDTH <= 1280


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_likelihood_map_is_drawn_where_its_region_is(sample_truth, mirrored):
    (face,) = sample_truth.faces(0)
    regions = np.tile(((100.0, 100.0), (150.0, 100.0), (150.0, 150.0), (100.0, 150.0)), (12, 1, 1))
    maps = np.zeros((12, 5, 5))
    maps[:, 1, 3] = 1
    image = np.zeros((480, 640, 3), np.uint8)
    overlay.draw_method(
        image, replace(face, evidence=lambda: Evidence(regions, maps, face.points[:3])), mirrored=mirrored
    )
    inside = (image[:, ::-1] if mirrored else image)[105:150:10, 105:150:10, 1]
    assert np.argwhere(inside > 200).tolist() == [[1, 3]]


def test_a_contact_sheet_holds_every_crop():
    sheet = contact_sheet([np.full((20, 20, 3), 100 + index, np.uint8) for index in range(7)])
    assert [(sheet[..., 0] == 100 + index).sum() for index in range(7)] == [400] * 7
