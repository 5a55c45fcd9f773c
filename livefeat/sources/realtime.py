"""Sources that run at their own pace: what cameras, streams and played files have in common."""

import math
import threading
import time
from abc import abstractmethod
from collections.abc import Generator
from contextlib import closing

from livefeat.errors import InputError
from livefeat.sources.channel import POLL_SECONDS, Channel, Producer
from livefeat.sources.frame import Frame
from livefeat.sources.source import Frames, Selection, Source
from livefeat.vision.picture import Picture

STALL_SECONDS = 2.0
"""How long a source may be silent before it counts as stalled."""
RETRY_SECONDS = 0.5
CATCH_UP_SECONDS = 3.0
"""The most that a paced source may gain, in all, to work off what queued up before it was read."""
RELEASE_SECONDS = 0.3
"""How long the end of a reading waits for its thread: enough for a working camera to be released."""

Pictures = Generator[tuple[Picture, float | None], None, None]
"""Each with its time in seconds on the source's own clock, if it has one."""


class RealTimeSource(Source):
    """Frames are captured on a thread of their own."""

    live = True

    @abstractmethod
    def _capture(self, stop: threading.Event, selection: Selection) -> Frames:
        """Yield each selected frame when it is due. It runs on the capturing thread."""

    def _while_waiting(self) -> None:
        """Called on the reader's thread, every POLL_SECONDS in which no frame comes."""

    def _read(self, stop: threading.Event, selection: Selection) -> Frames:
        done = threading.Event()
        producer = Producer(self._unpaused(done, selection), Channel(1, keep_newest=self.live), self._count_drop)
        try:
            yield from producer.items(stop, self._while_waiting)
        finally:
            done.set()
            producer.close(RELEASE_SECONDS)

    def _unpaused(self, done: threading.Event, selection: Selection) -> Frames:
        with closing(self._capture(done, selection)) as frames:
            for count, frame in enumerate(frames, 1):
                self.size, self.cost = (frame.picture.width, frame.picture.height), time.thread_time() / count
                if self.stepping or not (self.paused and self.live):
                    self.stepping = False
                    yield frame

    def _count_drop(self) -> None:
        self.dropped += 1


class ReconnectingSource(RealTimeSource):
    """A camera or stream, reopened whenever it fails after its first frame."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._last_data = math.inf
        """When data last came, by `time.perf_counter`."""

    @abstractmethod
    def connect(self, stop: threading.Event) -> Pictures:
        """Open the source and yield its pictures until `stop` or its true end. Raise `InputError` when it fails."""

    def _while_waiting(self) -> None:
        if not self.trouble and not self.paused and time.perf_counter() - self._last_data > STALL_SECONDS:
            self.trouble = f"{self.name} has stalled. Reopening it"

    def _capture(self, stop: threading.Event, selection: Selection) -> Frames:
        with closing(self._reconnecting(stop)) as frames:
            yield from selection.of(frames, lambda frame: frame.time)

    def _reconnecting(self, stop: threading.Event) -> Frames:
        clock, index = Clock(), 0
        self.trouble = f"Opening {self.name}"
        while not stop.is_set():
            try:
                with closing(self.connect(stop)) as pictures:
                    for count, (picture, timestamp) in enumerate(pictures):
                        now = self._last_data = time.perf_counter()
                        if count == 0 and index > 0:
                            self.reopened += 1
                        self.trouble = ""
                        yield Frame(index=index, time=clock.time_of(now, timestamp), picture=picture, captured=now)
                        index += 1
                return
            except InputError as error:
                if index == 0:
                    raise
                self.trouble = f"{error}. Reopening it"
                stop.wait(RETRY_SECONDS)


class Pacer:
    """Holds recorded frames back until their time has come."""

    def __init__(self, source: Source, stop: threading.Event) -> None:
        self._source, self._stop = source, stop
        self._zero: float | None = None
        self._gained = 0.0

    def wait(self, seconds: float, *, hurry: bool = False) -> None:
        """Return when a frame with this timestamp is due, and not while the source is paused.

        With `hurry`, it and all later frames become due earlier, by up to CATCH_UP_SECONDS.
        """
        if self._zero is not None and not self._source.paused:
            early = max(self._zero + seconds - time.perf_counter(), 0)
            gain = min(early, CATCH_UP_SECONDS - self._gained) if hurry else 0
            self._zero, self._gained = self._zero - gain, self._gained + gain
            self._stop.wait(early - gain)
        if self._source.paused:
            self._zero = None
        while self._source.paused and not self._source.stepping and not self._stop.wait(POLL_SECONDS):
            pass
        if self._zero is None:
            self._zero = time.perf_counter() - seconds


class Clock:
    """Gives frames rising times from 0. A network delivers them in bursts, so the source's own timestamps set the
    spacing, for as long as they stay within a second of the times of arrival."""

    def __init__(self) -> None:
        self._first: float | None = None
        self._offset = self._last = -math.inf

    def time_of(self, arrival: float, timestamp: float | None) -> float:
        self._first = arrival if self._first is None else self._first
        seconds = arrival - self._first
        if timestamp is not None:
            if abs(timestamp + self._offset - seconds) > 1:
                self._offset = seconds - timestamp
            seconds = timestamp + self._offset
        self._last = max(seconds, self._last + 0.001)
        return self._last
