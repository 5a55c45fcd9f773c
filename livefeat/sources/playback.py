"""A recording played at its own speed."""

import threading
from contextlib import closing
from time import perf_counter

from livefeat.sources.frame import Frame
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
        pacer, recording = Pacer(self, stop), self._recording
        index_offset, time_offset = 0, 0.0
        while True:
            last = None
            with closing(
                recording.frames(stop, start=selection.start, end=selection.end, every=selection.every)
            ) as lap:
                for frame in lap:
                    pacer.wait(frame.time + time_offset, hurry=recording.real_time)
                    last = Frame(frame.index + index_offset, frame.time + time_offset, frame.picture, perf_counter())
                    yield last
            self.warnings = recording.warnings
            if not (self.looping and self.path and last) or stop.is_set():
                return
            index_offset, time_offset = last.index + 1, last.time + 1 / (self.rate or 25) - selection.start

    @property
    def progress(self) -> float | None:
        return self._recording.progress
