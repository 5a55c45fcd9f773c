"""Recordings at their own speed, and videos on standard input."""

import os
import threading
from contextlib import contextmanager, suppress
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from live_helpers import reading, wait_until
from recordings import write_video

from livefeat.errors import InputError
from livefeat.sources import realtime
from livefeat.sources.opening import open_file, open_source
from livefeat.sources.playback import Playback

IMAGES = list(np.random.default_rng(0).integers(0, 256, (60, 48, 64, 3), np.uint8))


@pytest.fixture
def piped(monkeypatch):
    @contextmanager
    def pipe(data, *, then_silent=False):
        reader, writer = os.pipe()
        done = threading.Event()

        def feed():
            with suppress(BrokenPipeError), open(writer, "wb") as file:
                file.write(data)
                file.flush()
                done.wait(None if then_silent else 0)

        threading.Thread(target=feed, daemon=True).start()
        with open(reader) as stdin:
            monkeypatch.setattr("sys.stdin", stdin)
            try:
                yield
            finally:
                done.set()

    return pipe


@pytest.mark.parametrize("name", ["v.mkv", "v.ts", "v.nut", "v.h264"])
def test_a_piped_video_gives_the_frames_of_the_file(tmp_path, piped, name):
    def read(source):
        frames = source.frames(start=0.2, every=2)
        return [(frame.index, frame.time, frame.picture.grey(0, 0, 64, 48).sum()) for frame in frames]

    path = write_video(tmp_path / name, IMAGES)
    with piped(path.read_bytes()):
        source = open_file("-")
        assert (source.name, source.path, source.size, source.rate) == ("stdin", None, (64, 48), 25)
        assert read(source) == read(open_file(path))
    assert source.warnings == []


def test_a_pipe_that_is_cut_off_says_so(tmp_path, piped):
    data = write_video(tmp_path / "v.mkv", IMAGES).read_bytes()
    with piped(data[: len(data) // 2]):
        source = open_file("-")
        assert 20 < len(list(source.frames())) < 40
    assert source.warnings[0].startswith("cut off")


def test_what_cannot_be_piped_gets_its_cause(tmp_path, piped):
    index_last = write_video(tmp_path / "v.mp4", IMAGES * 3).read_bytes()
    for data, cause in (b"", "empty"), (b"Notes\n" * 500, "not a video"), (index_last, "MP4 or MOV"):
        with piped(data), pytest.raises(InputError, match=f"standard input: .*{cause}"):
            open_file("-")


@pytest.mark.parametrize("play", [False, True])
def test_a_silent_pipe_does_not_hold_up_the_end(tmp_path, piped, play):
    with piped(write_video(tmp_path / "v.mkv", IMAGES[:10]).read_bytes(), then_silent=True):
        source = open_source("-", play=play)
        with reading(source) as frames:
            wait_until(lambda: frames)
        assert not source.ended


@pytest.mark.parametrize(("count", "real_time"), [(10, True), (90, False)])
def test_a_pipe_that_never_gets_ahead_is_taken_for_a_camera(tmp_path, piped, monkeypatch, count, real_time):
    monkeypatch.setattr("livefeat.sources.pipe._HEAD_START_SECONDS", 0)
    with piped(write_video(tmp_path / "v.mkv", (IMAGES * 2)[:count]).read_bytes(), then_silent=True):
        pipe = open_source("-", play=True)._recording
        assert wait_until(lambda: pipe.real_time == real_time)


def test_hurrying_works_off_a_backlog_but_no_more(monkeypatch):
    waits = []
    monkeypatch.setattr(realtime, "time", SimpleNamespace(perf_counter=lambda: sum(waits)))
    pacer = realtime.Pacer(SimpleNamespace(paused=False), SimpleNamespace(wait=waits.append))
    for seconds in range(7):
        pacer.wait(seconds, hurry=seconds > 1)
    assert waits == [1, 0, 0, 0, 1, 1]


def test_a_loop_goes_on_counting(tmp_path):
    source = Playback(open_file(write_video(tmp_path / "v.mkv", IMAGES[:2])), drop=False)
    source.looping = True
    frames = list(islice(source.frames(), 5))
    assert [frame.index for frame in frames] == list(range(5))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(5) / 25)


def test_a_step_lets_one_frame_through_a_pause(tmp_path):
    source = Playback(open_file(write_video(tmp_path / "v.mkv", IMAGES)))
    source.paused = True
    with reading(source) as frames:
        for count in 1, 2, 3:
            source.step()
            wait_until(lambda count=count: len(frames) >= count)
    assert [frame.index for frame in frames] == [0, 1, 2]
