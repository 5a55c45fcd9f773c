"""The one interface of photos, videos, cameras and streams."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from livefeat.sources.frame import Frame

T = TypeVar("T")
Frames = Generator[Frame, None, None]


@dataclass(frozen=True)
class Selection:
    """Every `every`th frame from `start` up to, but not including, `end` seconds."""

    start: float = 0.0
    end: float | None = None
    every: int = 1

    def of(self, items: Iterable[T], time_of: Callable[[T], float]) -> Iterator[T]:
        """The selected ones among items that come in order of time. Nothing past the end is asked for."""
        count = 0
        for item in items:
            time = time_of(item)
            if self.end is not None and time >= self.end:
                return
            if time >= self.start:
                if count % self.every == 0:
                    yield item
                count += 1


class Source(ABC):
    """Frames in order of time. Other threads may read the attributes, set `paused` and `looping`, and call `step`,
    while it runs."""

    still = False
    """Whether it is a photo: one frame at time 0, whatever is selected."""
    live = False
    """Whether it captures on a thread of its own, and gives a slow reader only its newest frame."""

    def __init__(self, name: str, path: Path | None = None) -> None:
        self.name = name
        """Safe to show and to store."""
        self.path = path
        """The file or folder. A source without one can be read only once."""
        self.size: tuple[int, int] | None = None
        """Width and height. A camera or stream has none before its first frame."""
        self.rate: float | None = None
        """Frames a second, as the source states it."""
        self.duration: float | None = None
        """Seconds by the header, which may be wrong: good only for showing progress."""
        self.warnings: list[str] = []
        """What the last reading lost or left out."""
        self.ended = False
        """Whether the last reading reached the end of its selection."""
        self.paused = False
        self.looping = False
        """Whether a played file starts again at its end. Numbers and times go on rising."""
        self.trouble = ""
        """Why no frames are coming, if they should be."""
        self.dropped = 0
        """Frames that a newer one replaced before they were asked for."""
        self.reopened = 0
        self.cost = 0.0
        """Mean seconds of processor time that a source with a thread of its own takes to read a frame."""
        self.stepping = False
        """Whether one frame is to be let through a pause."""
        self._time = 0.0

    def frames(
        self, stop: threading.Event | None = None, *, start: float = 0.0, end: float | None = None, every: int = 1
    ) -> Frames:
        """Every `every`th frame from `start` up to, but not including, `end` seconds, until `stop` is set."""
        stop = stop or threading.Event()
        self.ended = False
        with closing(self._read(stop, Selection(start, end, every))) as frames:
            for frame in frames:
                if stop.is_set():
                    return
                self._time = frame.time
                yield frame
        self.ended = not stop.is_set()

    def step(self) -> None:
        """While paused, let exactly one more frame through."""
        self.stepping = self.paused

    @property
    def real_time(self) -> bool:
        """Whether a recording proves to arrive no faster than it plays, as a piped camera does."""
        return False

    @property
    def progress(self) -> float | None:
        """From 0 to 1, or None where the length is unknown."""
        if not self.duration:
            return None
        return 1.0 if self.ended else min(self._time / self.duration, 1.0)

    @abstractmethod
    def _read(self, stop: threading.Event, selection: Selection) -> Frames:
        """Yield the selected frames. Whatever waits or skips for long must watch `stop`."""
