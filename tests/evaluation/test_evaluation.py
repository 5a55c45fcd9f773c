"""The measures, on systems whose errors are known."""

import shutil
from dataclasses import replace
from itertools import repeat

import cv2
import pytest

from livefeat.app.evaluate import decode, read_clip, read_photos
from livefeat.cli.main import main
from livefeat.errors import InputError
from livefeat.evaluation.clips import Clip, score_clips, score_faceless
from livefeat.evaluation.stills import score_stills
from livefeat.evaluation.worst import WorstCases
from livefeat.labels import POINT_COLUMNS

STILLS = (0, 35, 62, 112)


class Scripted:
    """Reports the given faces, call by call."""

    def __init__(self, answers):
        self.answers = iter(answers)

    def detect(self, image):
        return next(self.answers)

    def tracker(self):
        return lambda image, time: next(self.answers)


def shifted(face, share, points=slice(None)):
    """The face with some points moved along the line of the eyes, by a share of their distance."""
    moved = face.points.copy()
    moved[points] += share * (face.points[4] - face.points[1])
    return replace(face, points=moved)


def write_table(path, columns, rows):
    lines = [[*columns, *POINT_COLUMNS], *([*keys, *face.points.ravel()] for *keys, face in rows)]
    path.write_text("".join(",".join(map(str, line)) + "\n" for line in lines))


@pytest.fixture
def faces(sample_truth):
    return [sample_truth.faces(index)[0] for index in STILLS]


@pytest.fixture
def stills(tmp_path, sample_frames, faces):
    for index in STILLS:
        cv2.imwrite(str(tmp_path / f"{index}.jpg"), sample_frames[index])
    rows = [(f"{index}.jpg", group, 3, face) for index, group, face in zip(STILLS, "aabb", faces, strict=True)]
    write_table(tmp_path / "labels.csv", ["image", "group", "yaw"], rows)
    return tmp_path


def test_a_steady_offset_in_the_frame_of_the_eyes_is_no_error(stills, faces):
    score = score_stills(Scripted([shifted(face, 0.2)] for face in faces), read_photos(stills))
    assert score.figures == pytest.approx(
        {
            "faces": 4,
            "found, %": 100,
            "corners": 0,
            "eye centres": 0,
            "eyes within 0.05, %": 100,
            "images with an extra face, %": 0,
            "yaw error, degrees": 3,
        },
        abs=1e-9,
    )


def test_misses_count_against_the_shares_but_not_in_the_errors(stills, faces):
    answers = [
        [shifted(faces[0], 3), shifted(faces[0], 0.04)],
        [shifted(faces[1], -0.04)],
        [],
        [shifted(faces[3], 0.26, 1)],
    ]
    score = score_stills(Scripted(answers), read_photos(stills), by="group")
    assert score.figures["found, %"] == score.figures["eyes within 0.05, %"] == 50
    assert score.figures["corners"] == pytest.approx(0.04)
    assert score.figures["images with an extra face, %"] == 25
    assert [part["found, %"] for part in score.parts.values()] == [100, 0]


def test_two_labelled_faces_share_one_look_at_their_photo(stills, sample_truth):
    pair = sample_truth.faces(280)
    write_table(stills / "labels.csv", ["image"], [("0.jpg", face) for face in pair])
    figures = score_stills(Scripted([pair[::-1]]), read_photos(stills)).figures
    assert (figures["found, %"], figures["images with an extra face, %"]) == (100, 0)


def test_video_counts_each_face_that_is_mostly_in_view(sample_path, sample_truth):
    count = sample_truth.frame.max() + 1
    answers = [[shifted(face, 0.1) for face in sample_truth.faces(index)] for index in range(count)]
    answers[:20] = [[]] * 10 + [[shifted(faces[0], 0.1)] for faces in answers[10:20]]
    labelled = (sample_truth.visible.sum(axis=1) >= 6).sum()
    worst = WorstCases(3)
    figures = score_clips(Scripted(answers), [read_clip(sample_path)], worst=worst).figures
    assert figures["faces"] == labelled
    assert figures["tracked, %"] == pytest.approx(100 * (labelled - 20) / labelled)
    assert figures["mean error"] == pytest.approx(0.1, abs=0.001)
    assert len(worst.sheets()["error"]) == 3


def test_faces_near_the_smallest_size_are_not_scored(sample_path, faces):
    clip = replace(read_clip(sample_path), length=3)
    counts = [
        score_clips(Scripted([[]] * 3), [clip], min_face=faces[0].size / k).figures["faces"] for k in (1.05, 1.15)
    ]
    assert counts == [0, 3]


def test_false_alarms_are_counted_by_frame(sample_path, faces):
    figures = score_faceless(Scripted([faces] * 3 + [[]] * 27), [Clip(sample_path, decode, length=30)]).figures
    assert figures == {"frames": 30, "false alarms": 3, "frames with a face, %": 10}


@pytest.mark.parametrize(
    ("frame", "message"), [(-1, "line 2: frame is '-1'"), (0.5, "frame is '0.5'"), (9999, "frames are 0 to")]
)
def test_labels_for_a_frame_that_does_not_exist_are_refused(tmp_path, sample_path, faces, frame, message):
    write_table(tmp_path / "clip.csv", ["frame"], [(frame, faces[0])])
    video = tmp_path / "clip.mp4"
    shutil.copy(sample_path, video)
    with pytest.raises(InputError, match=message):
        score_clips(Scripted(repeat([])), [read_clip(video)])


def printed(capsys, name):
    (line,) = (line for line in capsys.readouterr().out.splitlines() if line.startswith(name))
    return float(line.split()[-1])


def test_the_command_scores_stills_and_keeps_an_existing_sheet(stills, capsys):
    sheet = stills / "worst.png"
    command = ["evaluate", str(stills), "--by", "group", "--worst", str(sheet)]
    assert main(command) == 0
    assert printed(capsys, "found, %") == 100
    assert cv2.imread(str(sheet)).shape[1] // 224 == 4
    sheet.write_text("mine")
    assert main(command) == 1
    assert sheet.read_text() == "mine"


def test_the_command_scores_the_sample(sample_path, capsys):
    assert main(["evaluate", str(sample_path.parent)]) == 0
    assert printed(capsys, "tracked, %") >= 90


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "No such file"),
        (["empty"], "neither labels.csv nor a video"),
        ([".", "--no-faces"], "holds no video"),
        ([".", "--by", "age"], "no column 'age'"),
        ([".", "--worst", "sheet.pdf"], "must end in"),
    ],
)
def test_the_command_names_what_is_wrong(stills, monkeypatch, capsys, arguments, message):
    (stills / "empty").mkdir()
    monkeypatch.chdir(stills)
    assert main(["evaluate", *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
