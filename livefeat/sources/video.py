"""A video file as a source of frames."""

import os
import threading
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from time import perf_counter

from livefeat.errors import InputError
from livefeat.sources.decode.decoder import Decoder, main_track
from livefeat.sources.decode.ffmpeg import av, check_size, open_container
from livefeat.sources.decode.orientation import shown_picture
from livefeat.sources.decode.seek import Skip
from livefeat.sources.frame import Frame


class VideoFile:
    """A file's frames as a player shows them. Raises InputError at once if it has none."""

    def __init__(self, path: str | os.PathLike[str], *, threads: int = 0) -> None:
        self.path = Path(path)
        self.warnings: list[str] = []
        """What the last reading could not recover."""
        self._threads = threads
        with open_container(self.path) as container:
            track = main_track(container, self.path)
            self._pixel_aspect = float(track.sample_aspect_ratio or 1)
            self.rate = float(track.guessed_rate) if track.guessed_rate else None
            self.duration = container.duration / av.time_base if container.duration else None
            """Seconds by the header, which may be wrong: good only for showing progress."""
        decoder = Decoder(self.path, threads=1)
        with closing(iter(decoder)) as frames:
            first = next(frames, None)
        if first is None:
            raise InputError(f"{self.path}: no frame of its video can be decoded")
        picture = shown_picture(first[0], self._pixel_aspect)
        self.width, self.height = picture.width, picture.height
        self.origin = decoder.origin
        """The first frame's time on the file's own clock, which its sound shares."""
        check_size(self.path, self.width, self.height)

    def frames(
        self, stop: threading.Event | None = None, *, start: float = 0.0, end: float | None = None, every: int = 1
    ) -> Iterator[Frame]:
        """Every `every`th frame from `start` up to, but not including, `end` seconds."""
        decoder = Decoder(self.path, self._threads, Skip(self.origin, self.origin + start, stop) if start else None)
        read_to_end = False
        in_range = 0
        with closing(iter(decoder)) as frames:
            for index, (frame, time) in enumerate(frames):
                if (end is not None and time >= end) or (stop and stop.is_set()):
                    break
                if time >= start:
                    if in_range % every == 0:
                        picture = shown_picture(frame, self._pixel_aspect, (self.width, self.height))
                        yield Frame(decoder.skipped + index, time, picture, perf_counter())
                    in_range += 1
            else:
                read_to_end = True
        assert decoder.damage
        self.warnings = decoder.damage.describe(self.origin, start, read_to_end=read_to_end)
