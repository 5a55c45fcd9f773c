"""The threaded loop's promises: order, bounds, drops, errors and stopping."""

import itertools
import threading

import numpy as np
import pytest
from recordings import wait_for

from livefeat.app.loop import QUEUE_FRAMES, Stats, run_loop
from livefeat.sources.frame import Frame
from livefeat.vision.picture import ArrayPicture

PICTURE = ArrayPicture(np.zeros((4, 4), np.uint8))


def frames(count=None):
    for index in itertools.islice(itertools.count(), count):
        yield Frame(index, index / 25, PICTURE, 0.0)


def nothing(*_):
    return []


@pytest.fixture(autouse=True)
def no_thread_is_left():
    yield
    wait_for(lambda: not [thread for thread in threading.enumerate() if thread.name.startswith("livefeat")], 10)


@pytest.mark.parametrize(("cores", "thread_count"), [(2, 3), (3, 4)])
def test_a_file_drops_nothing_and_the_stages_have_their_threads(cores, thread_count):
    threads, written, shown = {}, [], []

    def stage(name, action):
        def run(*arguments):
            threads[name] = threading.get_ident()
            return action(*arguments)

        return run

    stats = run_loop(
        map(stage("capture", lambda frame: frame), frames(500)),
        stage("detect", nothing),
        write=stage("write", lambda frame, faces: written.append(frame.index)),
        render=stage("render", lambda result, stats: result and shown.append(result.frame.index)),
        cores=cores,
    )
    assert written == list(range(500))
    assert (stats.frames, stats.dropped, stats.unsaved, shown[-1]) == (500, 0, 0, 499)
    assert len(set(threads.values())) == thread_count
    assert threads["render"] == threading.get_ident()


def test_a_slow_writer_holds_a_file_back():
    read, ahead = [], []

    def write(frame, faces):
        if frame.index == 0:
            wait_for(lambda: len(read) > QUEUE_FRAMES)
        ahead.append(len(read) - frame.index)

    run_loop((read.append(frame) or frame for frame in frames(300)), nothing, write=write)
    assert len(ahead) == 300
    assert max(ahead) <= 2 * QUEUE_FRAMES + 3


def test_a_live_source_keeps_only_its_newest_frame():
    busy, all_sent, seen = threading.Event(), threading.Event(), []

    def camera():
        for frame in frames(10):
            yield frame
            busy.wait()
        all_sent.set()

    def detect(frame):
        busy.set()
        all_sent.wait()
        seen.append(frame.index)
        return []

    stats = run_loop(camera(), detect, live=True)
    assert (seen, stats.dropped) == ([0, 9], 8)


def test_a_stuck_disk_does_not_hold_a_live_source_back():
    stats, written = Stats(), []

    def camera():
        for frame in frames(50):
            yield frame
            wait_for(lambda: stats.frames > frame.index)  # noqa: B023

    def write(frame, faces):
        wait_for(lambda: stats.frames == 50)
        written.append(frame.index)

    run_loop(camera(), nothing, live=True, write=write, stats=stats)
    assert stats.unsaved == 50 - len(written) > 0
    assert written[-1] == 49


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
@pytest.mark.parametrize("stage", ["capture", "detect", "write", "render"])
def test_an_error_in_any_stage_stops_an_endless_run_and_reaches_the_caller(stage, error, live):
    def fail(*_):
        raise error(stage)

    stages = {"detect": nothing, "write": nothing, "render": nothing} | {stage: fail}
    source = map(stages.pop("capture", lambda frame: frame), frames())
    with pytest.raises(error, match=stage):
        run_loop(source, live=live, **stages)


def test_frames_read_before_a_source_fails_are_written():
    def source():
        yield from frames(20)
        raise OSError("unplugged")

    written = []
    with pytest.raises(OSError, match="unplugged"):
        run_loop(source(), nothing, write=lambda frame, faces: written.append(frame.index))
    assert written == list(range(20))


def test_render_keeps_running_and_can_stop_a_stalled_source():
    stop, unstall, calls = threading.Event(), threading.Event(), []

    def stalled():
        unstall.wait()
        yield from frames()

    def render(result, stats):
        calls.append(result)
        if len(calls) == 3:
            stop.set()

    stats = run_loop(stalled(), nothing, live=True, render=render, stop=stop, tick=0.001)
    unstall.set()
    assert (stats.frames, calls[:3]) == (0, [None] * 3)
