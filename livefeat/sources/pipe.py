"""A video on standard input."""

import threading
from contextlib import closing
from itertools import chain
from time import perf_counter

from livefeat.errors import InputError
from livefeat.sources.channel import Channel, Producer
from livefeat.sources.decode.decoder import Decoder
from livefeat.sources.decode.ffmpeg import STDIN_NAME
from livefeat.sources.frame import Frame
from livefeat.sources.source import Frames, Selection, Source

PLAYING_READ_AHEAD = 60
"""Frames. A piped file gets this far ahead of its playing, and a piped camera cannot."""
_HEAD_START_SECONDS = 2.0


class PipedVideo(Source):
    """It can be read only once. Making it waits for the first frame, and raises InputError if none comes."""

    def __init__(self, *, video_track: int | None = None, read_ahead: int = 4) -> None:
        super().__init__("stdin")
        self._decoder = Decoder(None, video_track=video_track)
        self._ahead: Channel[Frame] = Channel(read_ahead, keep_newest=False)
        self._got_ahead = False
        self._producer = Producer(self._decode(), self._ahead)
        first = next(self._producer.items(threading.Event()), None)
        if first is None:
            raise InputError(
                f"{STDIN_NAME}: no frame can be decoded. An MP4 or MOV often cannot be piped: "
                "name the file, or send another format, as with ffmpeg's -f matroska"
            )
        self._first = first
        self.rate, self.warnings = self._decoder.rate, self._decoder.left_out

    @property
    def real_time(self) -> bool:
        return not self._got_ahead and perf_counter() - self._first.captured > _HEAD_START_SECONDS

    def _decode(self) -> Frames:
        decoder = self._decoder
        with closing(iter(decoder)) as frames:
            for index, (frame, time) in enumerate(frames):
                picture = decoder.converter.picture(frame, self.size)
                self.size = picture.width, picture.height
                self._got_ahead |= self._ahead.full
                yield Frame(index=index, time=time, picture=picture, captured=perf_counter())
        self._got_ahead = True
        self.warnings = decoder.left_out + decoder.damage.describe(decoder.origin, 0, read_to_end=True)

    def _read(self, stop: threading.Event, selection: Selection) -> Frames:
        with closing(self._producer):
            yield from selection.of(chain([self._first], self._producer.items(stop)), lambda frame: frame.time)
