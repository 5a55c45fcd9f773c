"""A video file as a source of frames."""

import os
import threading
from contextlib import closing
from pathlib import Path
from time import perf_counter

from livefeat.errors import InputError
from livefeat.sources.decode.decoder import Decoder
from livefeat.sources.decode.ffmpeg import check_size
from livefeat.sources.decode.seek import KeyframeSeek
from livefeat.sources.frame import Frame
from livefeat.sources.source import Frames, Selection, Source


class VideoFile(Source):
    """A file's frames as a player shows them. Raises InputError at once if it has none."""

    path: Path

    def __init__(self, path: str | os.PathLike[str], *, video_track: int | None = None, threads: int = 0) -> None:
        super().__init__(Path(path).name, Path(path))
        self._video_track, self._threads = video_track, threads
        decoder = Decoder(self.path, video_track=video_track)
        with closing(iter(decoder)) as frames:
            first, _ = next(frames, (None, None))
            if first is None:
                raise InputError(f"{self.path}: no frame of its video can be decoded")
            picture = decoder.converter.picture(first)
        self.width, self.height = self.size = picture.width, picture.height
        check_size(self.path, self.width, self.height)
        self.rate, self.duration, self.warnings = decoder.rate, decoder.duration, decoder.left_out
        self.origin = decoder.origin
        """The first frame's time on the file's own clock, which its sound shares."""
        self._interlaced = decoder.interlaced

    def _read(self, stop: threading.Event, selection: Selection) -> Frames:
        start = selection.start
        seek = KeyframeSeek(self.origin, self.origin + start, stop) if start and not self._interlaced else None
        decoder = Decoder(self.path, video_track=self._video_track, threads=self._threads, seek=seek)
        with closing(iter(decoder)) as frames:
            for index, (frame, time) in selection.of(enumerate(frames), lambda item: item[1][1]):
                picture = decoder.converter.picture(frame, self.size)
                yield Frame(index=decoder.skipped + index, time=time, picture=picture, captured=perf_counter())
            read_to_end = next(frames, None) is None and not stop.is_set()
        self.warnings = decoder.left_out + decoder.damage.describe(self.origin, start, read_to_end=read_to_end)
