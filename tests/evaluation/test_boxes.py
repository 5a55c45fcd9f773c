"""The measures on boxes and landmarks, on systems whose errors are known."""

import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from systems import reported

from livefeat.app.evaluate import read_clip, read_photos
from livefeat.cli.main import main
from livefeat.errors import InputError
from livefeat.evaluation.boxes import match, overlaps, score_clip_boxes, score_photo_boxes
from livefeat.evaluation.worst import WorstCases
from livefeat.labels import POINT_COLUMNS
from livefeat.vision.face import Pose

BOX = ["x0", "y0", "x1", "y1"]
LANDMARKS = [f"p{index}_{axis}" for index in range(68) for axis in "xy"]
LINE = np.stack([np.arange(68) * 10.0, np.arange(68) * 1.0 % 2 * 100], axis=1)
LINE[45, 1] = 0  # so that the outer eye corners are 90 apart


class Scripted:
    def __init__(self, answers):
        self.answers = iter(answers)

    def detect(self, image):
        return next(self.answers)

    def tracker(self):
        return lambda image, time: next(self.answers)


def square(x):
    return x, 0, x + 100, 100


def face_at(x, **fields):
    return replace(reported(np.zeros((12, 2)), square(x)), **fields)


def write_table(path, *rows):
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))


def photos_with(folder, columns, *rows):
    for name, *_ in rows:
        cv2.imwrite(str(folder / name), np.zeros((100, 100, 3), np.uint8))
    write_table(folder / "labels.csv", ["image", *columns], *rows)
    return read_photos(folder)


def test_overlap_is_intersection_over_union():
    others = np.array([square(0), square(50), square(100), (200, 200, 300, 300)])
    assert overlaps(np.array([square(0)]), others)[0] == pytest.approx([1, 1 / 3, 0, 0])


def test_the_best_pair_goes_first_and_each_box_is_used_once():
    between, exact, twin = face_at(10), face_at(0), face_at(-5)
    assert match([between, exact, twin], np.array([square(0), square(50)])) == ({0: exact, 1: between}, [])


@pytest.mark.parametrize(("shift", "found", "false"), [(53, 1, 0), (54, 0, 0), (81, 0, 0), (82, 0, 1)])
def test_a_box_finds_from_three_tenths_and_is_false_under_one(shift, found, false):
    assert tuple(map(len, match([face_at(shift)], np.array([square(0)])))) == (found, false)


def test_an_uncounted_face_is_neither_missed_nor_false(tmp_path):
    rows = [("a.png", *square(x), counted) for x, counted in ((0, 1), (200, 1), (400, 0), (600, 0))]
    photos = photos_with(tmp_path, [*BOX, "counted"], *rows, ("b.png", *square(0), 0))
    worst = WorstCases()
    figures = score_photo_boxes(Scripted([[face_at(0), face_at(400), face_at(900)], []]), photos, worst=worst).figures
    assert figures == {"faces": 2, "boxes found, %": 50, "false faces a photo": 0.5}
    assert {name: len(cases) for name, cases in worst.sheets().items()} == {"missed": 1, "false": 1}


def test_pose_errors_lose_their_median_and_turned_error_takes_only_turned_faces(tmp_path):
    points = ["", ""] * 6 + [3, 4] + [50, 50] * 2 + ["", ""] * 3  # the nose tip, and nostrils that do not count
    rows = [(f"{n}.png", *square(0), yaw, 0, *points) for n, yaw in enumerate((0, 44, -45))]
    photos = photos_with(tmp_path, [*BOX, "yaw", "pitch", *POINT_COLUMNS], *rows)
    far = np.full((12, 2), 99.0)
    faces = [face_at(0, pose=Pose(10, 7, 0), points=far), face_at(0, pose=Pose(54, 7, 0), points=far)]
    figures = score_photo_boxes(Scripted([face] for face in [*faces, face_at(0, pose=Pose(-29, 7, 0))]), photos).figures
    errors = [figures[name] for name in ("yaw error, degrees", "pitch error, degrees", "turned error")]
    assert errors == pytest.approx([2, 0, 0.05])


def test_landmarks_alone_give_a_box_and_an_error_that_keeps_its_offset(tmp_path):
    photos = photos_with(tmp_path, LANDMARKS, ("a.png", *LINE.ravel()))
    face = face_at(0, bounds=(0, 0, 670, 100), landmark_source=LINE + np.array((0, 9)))
    figures = score_photo_boxes(Scripted([[face]]), photos).figures
    assert (figures["boxes found, %"], figures["landmark error"]) == pytest.approx((100, 0.1))


@pytest.mark.parametrize("box", [(0, 0, "", 9), (50, 50, 20, 20)])
def test_half_a_box_or_a_width_and_height_is_refused(tmp_path, box):
    with pytest.raises(InputError, match="line 2: a box needs"):
        score_photo_boxes(Scripted([]), photos_with(tmp_path, BOX, ("a.png", *box)))


@pytest.mark.parametrize(("every", "false_faces"), [(None, 0), (6, 1 / 3)])
def test_a_frame_without_a_row_is_scored_only_on_request(tmp_path, sample_path, every, false_faces):
    video = tmp_path / "clip.mp4"
    shutil.copy(sample_path, video)
    write_table(video.with_suffix(".csv"), ["frame", *BOX], (0, *square(0)), (12, *square(0)))
    figures = score_clip_boxes(Scripted([[face_at(0)]] * 12 + [[]]), [read_clip(video)], every=every).figures
    assert figures == {"faces": 2, "boxes found, %": 50, "worst clip, %": 50, "false faces a frame": false_faces}


def test_the_command_scores_boxes_and_draws_the_miss(tmp_path, sample_frames, sample_truth, capsys):
    cv2.imwrite(str(tmp_path / "a.png"), sample_frames[0])
    rows = [("a.png", *face.box) for face in sample_truth.faces(0)]
    write_table(tmp_path / "faces.csv", ["image", *BOX], *rows, *[("a.png", 0, 0, 9, 9)] * len(rows))
    assert main(["evaluate", str(tmp_path), "--worst", str(tmp_path / "worst.png")]) == 0
    assert "boxes found, % 50.0" in " ".join(capsys.readouterr().out.split())
    assert cv2.imread(str(tmp_path / "worst.png")).shape[1] // 224 == len(rows)
