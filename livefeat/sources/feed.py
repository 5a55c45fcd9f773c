"""Sources that run at their own pace: what cameras, streams and played files have in common."""

import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from contextlib import closing

from livefeat.errors import InputError
from livefeat.sources.frame import Frame
from livefeat.vision.picture import Picture

STALL_SECONDS = 2.0
"""How long a source may be silent before it counts as stalled."""
RETRY_SECONDS = 0.5
POLL_SECONDS = 0.05

Pictures = Generator[tuple[Picture, float | None], None, None]
"""Each with its time in seconds on the source's own clock, if it has one."""


class LiveSource(ABC):
    """Frames as they come. Other threads may read its attributes and set `paused` while it runs."""

    def __init__(self, name: str) -> None:
        self.name = name
        """Safe to show and to store."""
        self.size: tuple[int, int] | None = None
        """The width and height of the last frame."""
        self.rate: float | None = None
        """Frames a second, as the source states it."""
        self.trouble = ""
        """Why no frames are coming, if they should be."""
        self.paused = False
        self.missed = 0
        """Frames that were replaced by a newer one before they were asked for."""
        self.reopened = 0
        self.ended = False
        """Whether it was read to its end, which a camera never is."""
        self.warnings: list[str] = []
        self.cost = 0.0
        """Mean seconds of processor time that reading a frame takes; waiting for it is not counted."""

    @abstractmethod
    def frames(self, stop: threading.Event) -> Iterator[Frame]:
        """Yield frames until the source ends or `stop` is set, which takes effect at once."""

    @property
    def progress(self) -> float | None:
        return None


class Pacer:
    """Holds recorded frames back until their time has come."""

    def __init__(self, source: LiveSource, stop: threading.Event) -> None:
        self._source, self._stop = source, stop
        self._zero: float | None = None

    def wait(self, seconds: float) -> None:
        """Return when a frame with this timestamp is due, and not while the source is paused."""
        if self._zero is not None:
            self._stop.wait(self._zero + seconds - time.perf_counter())
        while self._source.paused and not self._stop.wait(POLL_SECONDS):
            self._zero = None
        if self._zero is None:
            self._zero = time.perf_counter() - seconds


class Clock:
    """Gives frames rising times from 0. A network delivers them in bursts, so the source's own stamps set the
    spacing, for as long as they stay within a second of the times of arrival."""

    def __init__(self) -> None:
        self._first: float | None = None
        self._offset = self._last = -math.inf

    def time_of(self, arrival: float, stamp: float | None) -> float:
        self._first = arrival if self._first is None else self._first
        seconds = arrival - self._first
        if stamp is not None:
            if abs(stamp + self._offset - seconds) > 1:
                self._offset = seconds - stamp
            seconds = stamp + self._offset
        self._last = max(seconds, self._last + 0.001)
        return self._last


class Feed(LiveSource):
    """A camera or stream, reopened whenever it fails after its first frame.

    A driver can block for many seconds and cannot be interrupted. So it is read on a thread that nobody waits for,
    which leaves only its newest frame for `frames` to take.
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._changed = threading.Condition()
        self._newest: Frame | None = None
        self._heard: float | None = None
        self._reader_done = False
        self._error: Exception | None = None

    @abstractmethod
    def connect(self, stop: threading.Event) -> Pictures:
        """Open the source and yield its pictures until `stop` or its true end. Raise `InputError` when it fails."""

    def frames(self, stop: threading.Event) -> Iterator[Frame]:
        done = threading.Event()
        reader = threading.Thread(target=self._read, args=(done,), name="feed", daemon=True)
        self.trouble = self.trouble or f"Opening {self.name}"
        reader.start()
        try:
            while not stop.is_set():
                with self._changed:
                    self._changed.wait_for(lambda: self._newest or self._reader_done, POLL_SECONDS)
                    frame, self._newest = self._newest, None
                    silent = self._heard and not self.paused and time.perf_counter() - self._heard > STALL_SECONDS
                    if silent and not self.trouble:
                        self.trouble = f"{self.name} has stalled. Reopening it"
                    if self._error:
                        raise self._error
                    if self._reader_done and not frame:
                        self.ended = True
                        return
                if frame:
                    yield frame
        finally:
            done.set()
            reader.join(0.3)  # long enough for a working camera to be released

    def _read(self, done: threading.Event) -> None:
        clock, index = Clock(), 0
        try:
            while not done.is_set():
                try:
                    with closing(self.connect(done)) as pictures:
                        for count, (picture, stamp) in enumerate(pictures):
                            now = time.perf_counter()
                            self.reopened += count == 0 < index
                            self._offer(Frame(index, clock.time_of(now, stamp), picture, now))
                            index += 1
                            self.cost = time.thread_time() / index
                    return
                except InputError as error:
                    if not index:
                        raise
                    self.trouble = f"{error}. Reopening it"
                    done.wait(RETRY_SECONDS)
        except Exception as error:
            self._error = error
        finally:
            with self._changed:
                self._reader_done = True
                self._changed.notify()

    def _offer(self, frame: Frame) -> None:
        with self._changed:
            self.size, self.trouble, self._heard = (frame.picture.width, frame.picture.height), "", frame.captured
            if not self.paused:
                self.missed += self._newest is not None
                self._newest = frame
                self._changed.notify()
