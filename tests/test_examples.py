"""The programs in examples/, run as a user would run them."""

import csv
import io
import runpy
import sys
from pathlib import Path
from unittest.mock import Mock

import cv2
import numpy as np
import pytest

from livefeat.exports.video_writer import VideoWriter

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture(scope="module")
def clip(sample_frames, tmp_path_factory):
    path = tmp_path_factory.mktemp("examples") / "clip.mp4"
    with VideoWriter(path, 25) as video:
        for index in range(40):
            video.add(sample_frames[2 * index], index / 25)
    return path


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Gives what the example exits with."""

    def run(name, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        try:
            runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        except SystemExit as stop:
            return stop.code

    return run


def test_each_is_under_forty_lines():
    assert [len(path.read_text().splitlines()) < 40 for path in EXAMPLES.glob("*.py")] == [True] * 3


@pytest.mark.filterwarnings("ignore:The face has")
def test_the_login_enrolls_and_then_hands_crops_to_the_recogniser(run, clip, monkeypatch, tmp_path, capsys):
    recogniser = Mock(**{"forward.return_value": np.ones((1, 512))})
    monkeypatch.setattr(cv2.dnn, "readNetFromONNX", lambda _: recogniser)
    assert run("face_login.py", "model.onnx", "Ada", clip) is None
    assert run("face_login.py", "model.onnx", "Ada", clip) is None
    assert capsys.readouterr().out.splitlines() == [f"Enrolled {Path('people', 'Ada')}", "Welcome, Ada"]
    enrolled = len(list(tmp_path.glob("people/Ada/crops/*")))
    assert [call.args[0].shape for call in recogniser.setInput.mock_calls] == [(1, 3, 112, 112)] * (enrolled + 1)

    recogniser.forward.side_effect = list(np.eye(512))
    assert run("face_login.py", "model.onnx", "Ada", clip) == "Not recognised"


def test_the_logger_writes_a_row_for_each_face(run, clip, capsys):
    assert run("blink_logger.py", clip) is None
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    assert len(rows) >= 38 and {(row["id"], row["blink"]) for row in rows} == {("1", "0")}
    assert np.ptp([float(row["roll"]) for row in rows]) > 10


def test_the_overlay_shows_frames_until_a_key(run, clip, monkeypatch):
    shown = []
    monkeypatch.setattr(cv2, "imshow", lambda _, image: shown.append(image))
    monkeypatch.setattr(cv2, "waitKey", lambda _: ord("x") if len(shown) == 5 else -1)
    monkeypatch.setattr(cv2, "destroyAllWindows", lambda: None)
    assert run("webcam_overlay.py", clip) is None
    assert len(shown) == 5 and (shown[-1] == (40, 40, 230)).all(axis=2).sum() > 100
