"""`live` and `demo` on files, with a stand-in for the window."""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from live_helpers import FakeWindow, reading, wait_until

from livefeat import load_run, track
from livefeat.app.live import LiveRun, Saving, dated_folder
from livefeat.app.printer import RecordPrinter
from livefeat.bundled import SAMPLE_VIDEO
from livefeat.cli.main import main
from livefeat.crops.align import align
from livefeat.exports.video_writer import VideoWriter
from livefeat.runs.settings import Settings
from livefeat.sources.playback import Playback
from livefeat.sources.video import VideoFile

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def clip(sample_frames, tmp_path_factory):
    path = tmp_path_factory.mktemp("live") / "clip.mp4"
    with VideoWriter(path, 25) as video:
        for index in range(25):
            video.add(sample_frames[40 + index], index / 25)
    return path


def test_the_demo_needs_no_screen_and_keeps_an_earlier_result(tmp_path, capsys):
    arguments = ["demo", "--no-window", "--out", str(tmp_path), "--crops", "2"]
    assert main(arguments) == 0
    records = list(load_run(tmp_path / "sample"))
    assert len(records) == 300
    assert sum(bool(record.faces) for record in records) > 240
    assert main(arguments) == 1
    assert "--overwrite" in capsys.readouterr().err


def test_the_demo_shows_a_full_roll_three_people_and_a_return():
    frames = [{face.id: face for face in frame.faces} for frame in track(SAMPLE_VIDEO)]
    rolls = np.unwrap([faces[1].pose.roll for faces in frames[:91]], period=360)
    assert rolls[-1] - rolls[0] == pytest.approx(360, abs=10)
    assert [sorted(frames[index]) for index in (145, 190, 299)] == [[1, 2, 3], [2, 3], [1, 2, 3]]
    assert frames[145][1].box[2] < 320 < frames[299][1].box[0]


def test_nothing_is_saved_unasked(clip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    notes = []
    live = LiveRun(
        Playback(VideoFile(clip)), Settings(), FakeWindow(lambda: notes.append(live.monitor.banner()) or "s")
    )
    live.play()
    assert "Nothing is saved without --out DIR" in notes
    assert not list(tmp_path.iterdir())
    with pytest.raises(SystemExit, match="2"):
        main(["live", str(clip), "--record"])


def test_each_run_has_its_own_folder(tmp_path):
    assert len({dated_folder(tmp_path) for _ in range(5)}) == 5


def test_what_is_saved_is_not_mirrored(clip, tmp_path):
    keys = iter("s")
    window = FakeWindow(lambda: live.monitor.newest and next(keys, ""))
    live = LiveRun(Playback(VideoFile(clip)), Settings(), window, mirrored=True, saving=Saving(tmp_path, record=True))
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


def test_a_stuck_window_and_disk_do_not_hold_the_tracker_back(clip, tmp_path, monkeypatch):
    def stuck(*_):
        wait_until(lambda: live.loop.frames + live.loop.dropped == 25)

    monkeypatch.setattr(LiveRun, "_save", stuck)
    live = LiveRun(Playback(VideoFile(clip)), Settings(), FakeWindow(stuck), saving=Saving(tmp_path))
    live.play()
    assert live.monitor.newest.frame.index == 24


def test_a_stuck_window_costs_the_saved_run_nothing(clip, tmp_path):
    window = FakeWindow(lambda: wait_until(lambda: live.loop.frames == 25) and "")
    live = LiveRun(VideoFile(clip), Settings(), window, saving=Saving(tmp_path))
    live.play()
    assert len(window.images) <= 4 and len(list(load_run(live.writer.folder))) == 25


def test_keys_step_reacquire_and_loop(clip):
    def index():
        return live.monitor.newest.frame.index if live.monitor.newest else -1

    def presses():
        for frame, key in enumerate("...r"):
            yield key
            while index() < frame:
                yield ""
            yield from [""] * 3
            assert index() == frame
        assert live.monitor.newest.faces[0].state != "tracked" and live.monitor.newest.faces[0].id == 1
        yield from ("l", "space")
        while index() < 27:
            yield ""
        yield "q"

    source, keys = Playback(VideoFile(clip)), presses()
    source.paused = True
    live = LiveRun(source, Settings(), FakeWindow(lambda: next(keys, "")))
    live.play()
    assert index() >= 27


@pytest.mark.parametrize(
    ("arguments", "mirrored"),
    [([], True), (["0", "--no-mirror"], False), (["a.mp4"], False), (["a.mp4", "--mirror"], True)],
)
def test_only_a_camera_is_mirrored_by_default(clip, monkeypatch, arguments, mirrored):
    runs = []
    monkeypatch.setattr("livefeat.cli.live.open_source", lambda *_, **__: VideoFile(clip))
    monkeypatch.setattr(LiveRun, "play", lambda run: runs.append(run))
    assert main(["live", *arguments, "--no-window"]) == 0
    assert runs[0].monitor.preview.mirrored == mirrored


@pytest.fixture(scope="module")
def piped(clip):
    """The clip in a container that can be read from a pipe."""
    with av.open(str(clip)) as source, av.open(str(clip.with_suffix(".mkv")), "w") as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.size:
                packet.stream = stream
                output.mux(packet)
    return clip.with_suffix(".mkv")


def live_json(*arguments, **options):
    words = [sys.executable, "-m", "livefeat", "live", *map(str, arguments), "--json", "--no-window"]
    return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


def test_a_pipe_in_gives_records_out_and_saves_nothing(piped, tmp_path):
    process = live_json("-", stdin=subprocess.PIPE, cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(ROOT)})
    printed, _ = process.communicate(piped.read_bytes(), timeout=60)
    records = [json.loads(line) for line in printed.splitlines()]
    assert process.returncode == 0 and not list(tmp_path.iterdir())
    assert records[-1]["frame"] == 24 and [face["id"] for face in records[-1]["faces"]] == [1]


def test_with_out_the_printed_records_are_the_saved_ones(clip, tmp_path, capfd):
    assert main(["live", str(clip), "--json", "--no-window", "--out", str(tmp_path)]) == 0
    (saved,) = tmp_path.glob("*/track.jsonl")
    printed = capfd.readouterr().out.splitlines()
    assert printed and set(printed) <= set(saved.read_text().splitlines())


def test_a_closed_pipe_ends_the_run_quietly(clip):
    with live_json(clip, "--loop") as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(60) == 0
        assert b"Error" not in process.stderr.read()


def test_a_reader_that_never_reads_holds_nothing_back(clip, monkeypatch):
    monkeypatch.setattr("livefeat.app.printer.BACKLOG", 4)
    reading_again = threading.Event()
    monkeypatch.setattr(RecordPrinter, "_send", lambda *_: reading_again.wait(60))
    with RecordPrinter(drop=True) as printer:
        live = LiveRun(VideoFile(clip), Settings(), None, printer=printer)
        live.play()
        reading_again.set()
    assert live.loop.frames == 25 and printer.dropped >= 20


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_closing_the_terminal_finishes_the_run_and_its_recording(clip, tmp_path):
    ours, theirs = os.openpty()
    words = [sys.executable, "-m", "livefeat", "live", clip, "--loop", "--no-window", "--out", tmp_path, "--record"]
    with subprocess.Popen(
        words, stdin=theirs, stdout=theirs, stderr=theirs, env={**os.environ, "TERM": "xterm"}
    ) as run:
        try:
            os.close(theirs)
            while not list(tmp_path.glob("*/crops/*/*.jpg")):
                os.read(ours, 1 << 16)
            os.close(ours)
            run.send_signal(signal.SIGHUP)
            assert run.wait(60) == 0
        finally:
            run.kill()
    (folder,) = tmp_path.iterdir()
    assert len(list(VideoFile(folder / "annotated.mp4").frames())) == len(list(load_run(folder))) > 0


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
