"""A video file played at its own speed."""

import threading
import time
from collections.abc import Iterator
from pathlib import Path

from livefeat.sources.feed import LiveSource, Pacer
from livefeat.sources.frame import Frame
from livefeat.sources.video import VideoFile


class Playback(LiveSource):
    """With `paced` off, frames come as fast as they are taken."""

    def __init__(self, path: Path, *, paced: bool = True) -> None:
        super().__init__(path.name)
        self._video = VideoFile(path)
        self._paced = paced
        self._time = 0.0
        self.size, self.rate = (self._video.width, self._video.height), self._video.rate

    @property
    def progress(self) -> float | None:
        if self.ended:
            return 1.0
        return self._time / self._video.duration if self._video.duration else None

    def frames(self, stop: threading.Event) -> Iterator[Frame]:
        pacer = Pacer(self, stop)
        for frame in self._video.frames(stop):
            if self._paced:
                pacer.wait(frame.time)
            self._time, self.cost = frame.time, time.thread_time() / (frame.index + 1)
            frame.captured = time.perf_counter()
            yield frame
        self.ended, self.warnings = not stop.is_set(), self._video.warnings
