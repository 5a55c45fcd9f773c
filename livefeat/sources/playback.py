"""A recording played at its own speed."""

import threading
import time
from contextlib import closing

from livefeat.sources.realtime import Pacer, RealTimeSource
from livefeat.sources.source import Frames, Selection, Source


class Playback(RealTimeSource):
    """Like a camera, it drops the frames that a slow reader misses. With `drop` off, it waits for the reader."""

    def __init__(self, recording: Source, *, drop: bool = True) -> None:
        super().__init__(recording.name, recording.path)
        self._recording = recording
        self.live, self.still = drop, recording.still
        self.size, self.rate, self.duration = recording.size, recording.rate, recording.duration
        self.warnings = recording.warnings

    def _capture(self, stop: threading.Event, selection: Selection) -> Frames:
        pacer = Pacer(self, stop)
        selected = self._recording.frames(stop, start=selection.start, end=selection.end, every=selection.every)
        with closing(selected) as frames:
            for frame in frames:
                pacer.wait(frame.time)
                frame.captured = time.perf_counter()
                yield frame
        self.warnings = self._recording.warnings
