"""A frame's way from its source through the tracker. Reading and tracking run ahead of the caller, who does the rest.

with TrackingLoop(source, tracker) as loop:
    for frame, faces in loop:
        writer.write(frame, faces)
"""

import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from time import perf_counter
from typing import NamedTuple, Protocol, Self

from livefeat.app.threads import Prefetch, Timer
from livefeat.sources.channel import Channel
from livefeat.sources.frame import Frame
from livefeat.sources.source import Frames, Source
from livefeat.vision.face import Face


class Result(NamedTuple):
    frame: Frame
    faces: list[Face]


class FaceFinder(Protocol):
    def update(self, frame: Frame) -> list[Face]: ...


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class TrackingLoop:
    """A source's tracked frames, in order, until they end or `stop` is set. Any stage's error reaches the caller.

    A file drops nothing, and waits for a slow caller. A live source never waits. Without `overlap`, iterating tracks on
    the caller's thread, which is faster where there is no core to spare. Other threads may read the attributes.
    """

    def __init__(
        self,
        source: Source,
        tracker: FaceFinder,
        *,
        start: float = 0.0,
        end: float | None = None,
        every: int = 1,
        overlap: bool = True,
    ) -> None:
        self.stop = threading.Event()
        self.frames = 0
        self.time = 0.0
        """The source's time at the newest tracked frame."""
        self.reading, self.tracking = Timer(), Timer()
        self._source, self._tracker, self._overlap = source, tracker, overlap
        self._threads = ExitStack()
        self._frames: Iterable[Frame] = self._read(source.frames(self.stop, start=start, end=end, every=every))
        self._results = Prefetch(self._track(), drop=source.live)

    @property
    def dropped(self) -> int:
        """Frames of a live source that the tracker or the caller was too slow for."""
        return self._source.dropped + self._results.dropped

    def __enter__(self) -> Self:
        if not (self._source.live or self._source.still):  # A live source has a thread of its own.
            self._frames = self._threads.enter_context(Prefetch(self._frames, self.stop))
        if self._overlap:
            self._threads.enter_context(self._results)
        return self

    def __exit__(self, *_: object) -> None:
        self.stop.set()
        self._threads.close()

    def __iter__(self) -> Iterator[Result]:
        return iter(self._results) if self._overlap else self._track()

    def poll(self, seconds: float) -> Iterator[list[Result]]:
        """For a caller that must stay responsive: the results since the last turn, or none after `seconds`."""
        assert self._overlap
        return self._results.poll(seconds)

    def _read(self, frames: Frames) -> Frames:
        with closing(frames):
            while True:
                with self.reading:
                    frame = next(frames, None)
                if frame is None:
                    return
                yield frame

    def _track(self) -> Iterator[Result]:
        for frame in self._frames:
            if self.stop.is_set():
                return
            with self.tracking:
                faces = self._tracker.update(frame)
            self.frames += 1
            self.time = frame.time
            yield Result(frame, faces)


QUEUE_FRAMES = 8
STALLED_SOURCE_SECONDS = 0.5


@dataclass
class Stats:
    """How a run is going. Any thread may read it. Stage times are recent means."""

    frames: int = 0
    dropped: int = 0
    """Frames of a live source that a newer one replaced before they were tracked."""
    unsaved: int = 0
    """Results of a live source that the writer was too slow to take."""
    time: float = 0.0
    """The source's time at the newest tracked frame."""
    capture_ms: float = 0.0
    detect_ms: float = 0.0
    write_ms: float = 0.0
    render_ms: float = 0.0
    started: float = field(default_factory=perf_counter)

    @property
    def elapsed(self) -> float:
        return perf_counter() - self.started


def _recent(mean_ms: float, since: float) -> float:
    taken = 1000 * (perf_counter() - since)
    return mean_ms + 0.05 * (taken - mean_ms) if mean_ms else taken


def run_loop(
    frames: Iterable[Frame],
    detect: Callable[[Frame], list[Face]],
    *,
    live: bool = False,
    write: Callable[[Frame, list[Face]], None] | None = None,
    render: Callable[[Result | None, Stats], None] | None = None,
    stop: threading.Event | None = None,
    tick: float = 0.03,
    stats: Stats | None = None,
    cores: int = 0,
) -> Stats:
    """Track `frames` until they end or `stop` is set. An error in any thread stops them all and is raised here.

    A file drops nothing. With `live`, only the newest frame is kept, and a slow `write` skips results.
    `write` gets the results in order. `render` gets the newest one that it has not seen, or None, every `tick`
    seconds and at the end; with `live` it also gets each one at once. `stop` is set when the run ends, so that
    a source that waits can watch it.

    `cores` is how many this run may use; 0 is all. With no third one, a file's results are written by the thread that
    tracks them: two busy threads would lose more in handing the GIL to and fro than they gain.
    """
    stats = stats or Stats()
    stop = stop or threading.Event()
    captured: Channel[Frame] = Channel(1 if live else QUEUE_FRAMES, keep_newest=live)
    tracked: Channel[Result] = Channel(QUEUE_FRAMES, keep_newest=live)
    newest: Channel[Result] = Channel(1, keep_newest=True)
    writes_apart = live or (cores or usable_cores()) > 2
    finished = threading.Event()
    errors: list[BaseException] = []
    source_errors: list[BaseException] = []

    def capture_frames() -> None:
        source = iter(frames)
        try:
            since = perf_counter()
            for frame in source:
                stats.capture_ms = _recent(stats.capture_ms, since)
                stats.dropped += captured.put(frame)
                if stop.is_set():
                    break
                since = perf_counter()
        finally:
            if isinstance(source, Generator):
                source.close()

    def detect_faces() -> None:
        for frame in captured:
            if stop.is_set():
                break
            since = perf_counter()
            result = Result(frame, detect(frame))
            stats.detect_ms = _recent(stats.detect_ms, since)
            stats.frames += 1
            stats.time = frame.time
            if render:
                newest.put(result)
            if write and writes_apart:
                stats.unsaved += tracked.put(result)
            elif write:
                write_result(result)

    def write_result(result: Result) -> None:
        assert write
        since = perf_counter()
        write(*result)
        stats.write_ms = _recent(stats.write_ms, since)

    def write_results() -> None:
        for result in tracked:
            write_result(result)

    def start(stage: Callable[[], None], *endings: Callable[[], None]) -> threading.Thread:
        def guarded() -> None:
            try:
                stage()
            except BaseException as error:
                # Frames that were read before the source failed are still tracked and written.
                if stage is capture_frames:
                    source_errors.append(error)
                else:
                    errors.append(error)
                    stop.set()
            finally:
                for ending in endings:
                    ending()

        thread = threading.Thread(target=guarded, name=f"livefeat {stage.__name__}", daemon=True)
        thread.start()
        return thread

    def show(result: Result | None) -> None:
        if render:
            since = perf_counter()
            render(result, stats)
            if result:
                stats.render_ms = _recent(stats.render_ms, since)

    threads = []
    try:
        threads.append(start(capture_frames, captured.close))
        threads.append(start(detect_faces, tracked.close, newest.close))
        threads.append(start(write_results, tracked.close, finished.set))
        while not stop.is_set() and not finished.wait(0 if live and not newest.closed else tick):
            show(newest.get(tick if live else 0))
    finally:
        stop.set()
        captured.close()
        for thread in reversed(threads):
            thread.join(STALLED_SOURCE_SECONDS if thread is threads[0] else None)
    if errors or source_errors:
        raise (errors + source_errors)[0]
    show(newest.get(0))
    return stats
