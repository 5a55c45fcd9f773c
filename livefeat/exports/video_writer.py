"""Writes H.264 video in MP4, with each frame at its own time and, if asked, another file's sound."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import cv2

from livefeat.exports.sound import Sound, seconds_of
from livefeat.runs.atomic import cannot_write, create_file, whole_file
from livefeat.sources.decode.ffmpeg import av
from livefeat.vision.landmarks import Array

_TICK = Fraction(1, 90_000)
_SMPTE170M, _LIMITED_RANGE = 6, 1
# Without B-frames, an MP4's length is right at any variable rate.
_ENCODER = {"preset": "ultrafast", "crf": "22", "bf": "0", "x264-params": "deblock=1"}
# Each second goes to the file as a fragment that plays by itself, and the encoder holds no frames back.
_RECORDING_MUXER = {"movflags": "empty_moov+default_base_moof", "frag_duration": "1000000", "flush_packets": "1"}
_RECORDING_ENCODER = _ENCODER | {"tune": "zerolatency"}


@contextmanager
def _in_place(path: Path) -> Iterator[str]:
    try:
        os.close(create_file(path))
        yield str(path)
    except OSError as error:
        raise cannot_write(path, error) from error


class VideoWriter:
    """The file appears when the block ends without an error.

    A `recording` cannot be made again, so it is there from the start and plays up to its last second after any crash.
    `rate` is nominal. The first frame sets the size, and odd sizes gain a row or column.
    """

    def __init__(self, path: Path, rate: float = 30.0, *, sound: Sound | None = None, recording: bool = False):
        self._path = path
        self._rate = Fraction(rate).limit_denominator(1001)
        self._sound = sound
        self._recording = recording
        self._stack = ExitStack()
        self._video: av.VideoStream | None = None
        self._sound_packets: Iterator[av.Packet] = iter(())
        self._sound_time = 0.0
        self._stamp = -1

    def add(self, image: Array, time: float) -> None:
        """Add a BGR frame, shown from `time` seconds."""
        if self._video is None:
            self._video = self._open(image.shape[1] + image.shape[1] % 2, image.shape[0] + image.shape[0] % 2)
        codec = self._video.codec_context
        if image.shape[0] % 2 or image.shape[1] % 2:
            image = cv2.copyMakeBorder(image, 0, image.shape[0] % 2, 0, image.shape[1] % 2, cv2.BORDER_REPLICATE)
        if image.shape[:2] != (codec.height, codec.width):
            image = cv2.resize(image, (codec.width, codec.height), interpolation=cv2.INTER_AREA)
        planes: Array = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
        frame = av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")
        frame.pts = self._stamp = max(round(time / _TICK), self._stamp + 1)
        frame.time_base = _TICK
        self._encode(frame, time)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: Any, error: BaseException | None, traceback: TracebackType | None) -> None:
        if error is None or (self._recording and isinstance(error, KeyboardInterrupt)):
            with self._stack:
                if self._video:
                    self._encode(None, float("inf"))
        else:
            self._stack.__exit__(kind, error, traceback)

    def _open(self, width: int, height: int) -> av.VideoStream:
        name = self._stack.enter_context(_in_place(self._path) if self._recording else whole_file(self._path))
        muxer, encoder = (_RECORDING_MUXER, _RECORDING_ENCODER) if self._recording else ({}, _ENCODER)
        self._output = self._stack.enter_context(av.open(f"file:{name}", "w", format="mp4", container_options=muxer))
        video = self._output.add_stream("libx264", self._rate, dict(encoder))
        codec = video.codec_context
        codec.width, codec.height, codec.pix_fmt = width, height, "yuv420p"
        video.time_base = codec.time_base = _TICK
        codec.colorspace, codec.color_range = _SMPTE170M, _LIMITED_RANGE
        # A count that does not depend on the cores gives the same bytes on every machine.
        codec.thread_count = 4 if height >= 480 else 1
        codec.thread_type = "SLICE" if self._recording else "FRAME"
        if self._sound:
            self._sound_packets = self._sound.add_to(self._output)
        return video

    def _encode(self, frame: av.VideoFrame | None, time: float) -> None:
        assert self._video
        for packet in self._video.encode(frame):
            packet.duration = round(1 / self._rate / _TICK)
            self._output.mux(packet)
        while self._sound_time <= time and (sound := next(self._sound_packets, None)):
            self._sound_time = seconds_of(sound)
            self._output.mux(sound)
