"""A video file as a source of frames."""

import os
import threading
from contextlib import closing
from pathlib import Path
from time import perf_counter

from livefeat.errors import InputError
from livefeat.sources.decode.decoder import Decoder, main_track
from livefeat.sources.decode.ffmpeg import av, check_size, open_container
from livefeat.sources.decode.orientation import upright_picture
from livefeat.sources.decode.seek import Skip
from livefeat.sources.frame import Frame
from livefeat.sources.source import Frames, Selection, Source


class VideoFile(Source):
    """A file's frames as a player shows them. Raises InputError at once if it has none."""

    def __init__(self, path: str | os.PathLike[str], *, threads: int = 0) -> None:
        super().__init__(Path(path).name)
        self.path: Path = Path(path)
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
        picture = upright_picture(first[0], self._pixel_aspect)
        self.width, self.height = self.size = picture.width, picture.height
        self.origin = decoder.origin
        """The first frame's time on the file's own clock, which its sound shares."""
        check_size(self.path, self.width, self.height)

    def _read(self, stop: threading.Event, selection: Selection) -> Frames:
        start = selection.start
        decoder = Decoder(self.path, self._threads, Skip(self.origin, self.origin + start, stop) if start else None)
        with closing(iter(decoder)) as frames:
            for index, (frame, time) in selection.of(enumerate(frames), lambda item: item[1][1]):
                picture = upright_picture(frame, self._pixel_aspect, self.size)
                yield Frame(decoder.skipped + index, time, picture, perf_counter())
            read_to_end = next(frames, None) is None and not stop.is_set()
        assert decoder.damage
        self.warnings = decoder.damage.describe(self.origin, start, read_to_end=read_to_end)
