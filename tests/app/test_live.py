"""`live` and `demo` on files, with a stand-in for the window."""

import json
import threading

import cv2
import numpy as np
import pytest
from live_helpers import reading, wait_until

from livefeat import load_run
from livefeat.app.live import LiveRun, dated_folder
from livefeat.cli.main import main
from livefeat.crops.align import align
from livefeat.exports.video_writer import VideoWriter
from livefeat.runs.settings import Settings
from livefeat.sources.playback import Playback
from livefeat.sources.video import VideoFile


@pytest.fixture(scope="module")
def clip(sample_frames, tmp_path_factory):
    path = tmp_path_factory.mktemp("live") / "clip.mp4"
    with VideoWriter(path, 25) as video:
        for index in range(25):
            video.add(sample_frames[40 + index], index / 25)
    return path


class Keyboard:
    """A window that takes its keys from a function."""

    def __init__(self, keys):
        self.keys, self.images = keys, []

    def show(self, image):
        if image is not None:
            self.images.append(image)
        return self.keys() or ""


def test_the_demo_needs_no_screen_and_keeps_an_earlier_result(tmp_path, capsys):
    arguments = ["demo", "--no-window", "--out", str(tmp_path), "--crops", "2"]
    assert main(arguments) == 0
    records = list(load_run(tmp_path / "sample"))
    assert len(records) == 300
    assert sum(bool(record.faces) for record in records) > 240
    assert main(arguments) == 1
    assert "--overwrite" in capsys.readouterr().err


def test_nothing_is_saved_unasked(clip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    notes = []
    live = LiveRun(Playback(VideoFile(clip)), Settings(), Keyboard(lambda: notes.append(live.note()) or "s"))
    live.play()
    assert "Nothing is saved without --out DIR" in notes
    assert not list(tmp_path.iterdir())
    assert main(["live", str(clip), "--record"]) == 1


def test_each_run_has_its_own_folder(tmp_path):
    assert len({dated_folder(tmp_path) for _ in range(5)}) == 5


def test_what_is_saved_is_not_mirrored(clip, tmp_path):
    keys = iter("s")
    window = Keyboard(lambda: live.shown and next(keys, ""))
    live = LiveRun(Playback(VideoFile(clip)), Settings(), window, out=tmp_path, record=True)
    live.play()
    (folder,) = tmp_path.iterdir()
    frames = [frame.picture.bgr(0, 0, 640, 480) for frame in VideoFile(clip).frames()]

    def difference(one, other):
        return np.abs(one.astype(int) - other).mean()

    snapshot, marked = sorted((folder / "snapshots").iterdir())
    assert difference(cv2.imread(str(snapshot)), frames[int(snapshot.stem)]) < 2
    assert difference(cv2.imread(str(marked)), frames[int(snapshot.stem)]) < 4
    *_, record = records = list(load_run(folder))
    (face,) = record.faces
    assert difference(cv2.imread(str(folder / record.crops[face.id])), align(frames[record.index], face)) < 4
    *_, recorded = recording = list(VideoFile(folder / "annotated.mp4").frames())
    assert len(recording) == len(records)
    assert difference(recorded.picture.bgr(0, 0, 640, 480), frames[record.index]) < 5
    assert difference(window.images[-1][:480, :640], frames[-1][:, ::-1]) < 4
    summary = json.loads((folder / "summary.json").read_text())
    assert summary["frames"] + summary["dropped"] + summary["unsaved"] == 25


def test_a_stuck_window_and_disk_do_not_hold_the_tracker_back(clip):
    source, written = Playback(VideoFile(clip)), []

    def stuck():
        wait_until(lambda: live.stats.frames + live.dropped == 25)

    window = Keyboard(stuck)
    live = LiveRun(source, Settings(), window)
    live.run(lambda frame, _: stuck() or written.append(frame.index))
    assert live.shown.frame.index == written[-1] == 24
    assert len(window.images) <= 3
    assert len(written) + live.stats.unsaved == live.stats.frames


def test_a_file_is_played_at_its_own_speed(clip):
    first, *_, last = Playback(VideoFile(clip)).frames(threading.Event())
    assert last.captured - first.captured > 0.8


def test_a_paused_file_waits_and_loses_nothing(clip):
    source = Playback(VideoFile(clip))
    source.paused = True
    with reading(source) as frames:
        assert not threading.Event().wait(0.2) and not frames
        source.paused = False
        wait_until(lambda: source.ended)
    assert [frame.index for frame in frames] == list(range(25))


@pytest.mark.parametrize(
    ("arguments", "cause"), [(["missing.mp4"], "No such file"), (["missing.mp4", "--fps", "30"], "only of a camera")]
)
def test_a_bad_source_gets_one_line(arguments, cause, capsys):
    assert main(["live", *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
