"""A frame's way from its source through the tracker. Reading and tracking run ahead of the caller, who does the rest.

with TrackingLoop(source, tracker) as loop:
    for frame, faces in loop:
        writer.write(frame, faces)
"""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from typing import NamedTuple, Protocol, Self

from livefeat.app.threads import Prefetch, Timer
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
