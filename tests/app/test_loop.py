"""The promises of the loop and its threads: order, bounds, drops, errors and stopping."""

import itertools
import threading

import numpy as np
import pytest
from recordings import wait_for

from livefeat.app.loop import TrackingLoop
from livefeat.app.threads import QUEUE_SIZE, Worker
from livefeat.sources.frame import Frame
from livefeat.sources.source import Source
from livefeat.vision.picture import ArrayPicture

PICTURE = ArrayPicture(np.zeros((4, 4), np.uint8))


class Counting(Source):
    """A frame for each of some numbers."""

    def __init__(self, numbers, live=False):
        super().__init__("counting")
        self.numbers, self.live, self.given, self.thread = numbers, live, 0, None

    def _read(self, stop, selection):
        for index in self.numbers:
            self.given, self.thread = self.given + 1, threading.get_ident()
            yield Frame(index, index / 25, PICTURE, 0.0)


class Blind:
    def update(self, frame):
        self.thread = threading.get_ident()
        return []


def failing_after(count):
    yield from range(count)
    raise OSError("unplugged")


@pytest.fixture(autouse=True)
def no_thread_is_left():
    before = set(threading.enumerate())
    yield
    wait_for(lambda: set(threading.enumerate()) <= before, 10)


@pytest.mark.parametrize(("overlap", "threads"), [(False, 2), (True, 3)])
def test_a_file_drops_nothing_and_the_stages_have_their_threads(overlap, threads):
    source, tracker = Counting(range(500)), Blind()
    with TrackingLoop(source, tracker, overlap=overlap) as loop:
        assert [frame.index for frame, _ in loop] == list(range(500))
    assert (loop.frames, loop.dropped) == (500, 0)
    assert len({source.thread, tracker.thread, threading.get_ident()}) == threads


def test_a_slow_caller_holds_a_file_back():
    source = Counting(range(300))
    with TrackingLoop(source, Blind()) as loop:
        wait_for(lambda: source.given > QUEUE_SIZE)
        assert max(source.given - frame.index for frame, _ in loop) <= 2 * QUEUE_SIZE + 3


def test_a_slow_caller_does_not_hold_a_live_source_back():
    source = Counting(range(50), live=True)
    with TrackingLoop(source, Blind()) as loop:
        wait_for(lambda: source.ended)
        assert [frame.index for results in loop.poll(1) for frame, _ in results] == list(range(50 - QUEUE_SIZE, 50))
    assert loop.dropped == 50 - QUEUE_SIZE


@pytest.mark.parametrize("live", [False, True])
def test_an_error_of_the_tracker_or_the_caller_stops_an_endless_run(live):
    class Broken:
        def update(self, frame):
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError), TrackingLoop(Counting(itertools.count(), live), Broken()) as loop:
        list(loop)
    with pytest.raises(KeyboardInterrupt), TrackingLoop(Counting(itertools.count(), live), Blind()) as loop:
        raise KeyboardInterrupt


def test_frames_read_before_a_source_fails_reach_the_caller():
    seen = []
    with pytest.raises(OSError, match="unplugged"), TrackingLoop(Counting(failing_after(20)), Blind()) as loop:
        seen.extend(frame.index for frame, _ in loop)
    assert seen == list(range(20))


def test_polling_goes_on_and_can_stop_a_stalled_source(monkeypatch):
    monkeypatch.setattr("livefeat.app.threads.STALL_SECONDS", 0.02)
    unstall = threading.Event()
    with TrackingLoop(Counting(iter(unstall.wait, None)), Blind()) as loop:
        for turn, results in enumerate(loop.poll(0.001)):
            assert results == []
            if turn == 2:
                loop.stop.set()
    unstall.set()
    assert turn >= 2


def test_a_worker_drops_only_when_allowed_and_drains_at_the_end():
    def run(drop):
        done, released = [], threading.Event()
        with Worker(lambda number: (not drop or released.wait()) and done.append(number), drop=drop) as worker:
            for number in range(50):
                worker.put(number)
            released.set()
        return done, worker.dropped

    assert run(drop=False) == (list(range(50)), 0)
    done, dropped = run(drop=True)
    assert (len(done) + dropped, done[-1]) == (50, 49)
    assert dropped


def test_a_workers_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError), Worker(lambda number: 1 / number) as worker:
        worker.put(0)
