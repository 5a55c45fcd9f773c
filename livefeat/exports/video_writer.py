"""Writes H.264 video in MP4, with each frame at its own time and, if asked, another file's sound."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path
from types import TracebackType
from typing import Any, NamedTuple

import cv2

from livefeat.runs.atomic import whole_file
from livefeat.sources.decode.ffmpeg import av, open_container
from livefeat.vision.landmarks import Array

_TICK = Fraction(1, 90_000)
_COPIED_SOUND = ("aac", "mp3")
_SMPTE170M, _LIMITED_RANGE = 6, 1


class Sound(NamedTuple):
    """The sound of a file between two times on its own clock. `start` becomes the new video's time 0."""

    path: Path
    start: float
    end: float = float("inf")


class VideoWriter:
    """The file appears when the block ends without an error; with `keep_partial`, also after Ctrl-C.

    `rate` is nominal. The first frame sets the size, and odd sizes gain a row or column.
    """

    def __init__(self, path: Path, rate: float = 30.0, *, sound: Sound | None = None, keep_partial: bool = False):
        self._path = path
        self._rate = Fraction(rate).limit_denominator(1001)
        self._sound = sound
        self._keep_partial = keep_partial
        self._stack = ExitStack()
        self._video: av.VideoStream | None = None
        self._sound_packets: Iterator[av.Packet] = iter(())
        self._sound_time = 0.0
        self._stamp = -1

    def add(self, image: Array, time: float) -> None:
        """Add a BGR frame, shown from `time` seconds."""
        if self._video is None:
            self._video = self._open(image.shape[1] + image.shape[1] % 2, image.shape[0] + image.shape[0] % 2)
        video = self._video
        if image.shape[0] % 2 or image.shape[1] % 2:
            image = cv2.copyMakeBorder(image, 0, image.shape[0] % 2, 0, image.shape[1] % 2, cv2.BORDER_REPLICATE)
        if image.shape[:2] != (video.height, video.width):
            image = cv2.resize(image, (video.width, video.height), interpolation=cv2.INTER_AREA)
        planes: Array = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
        frame = av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")
        frame.pts = self._stamp = max(round(time / _TICK), self._stamp + 1)
        frame.time_base = _TICK
        self._encode(frame, time)

    def __enter__(self) -> "VideoWriter":
        return self

    def __exit__(self, kind: Any, error: BaseException | None, traceback: TracebackType | None) -> None:
        if error is None or (self._keep_partial and isinstance(error, KeyboardInterrupt)):
            with self._stack:
                if self._video:
                    self._encode(None, float("inf"))
        else:
            self._stack.__exit__(kind, error, traceback)

    def _open(self, width: int, height: int) -> av.VideoStream:
        partial = self._stack.enter_context(whole_file(self._path))
        output = av.open(f"file:{partial}", "w", format="mp4")
        self._output = self._stack.enter_context(output)
        # Without B-frames, an MP4's length is right at any variable rate.
        video = output.add_stream("libx264", self._rate, {"preset": "superfast", "crf": "21", "bf": "0"})
        video.width, video.height, video.pix_fmt = width, height, "yuv420p"
        video.time_base = video.codec_context.time_base = _TICK
        video.colorspace, video.color_range = _SMPTE170M, _LIMITED_RANGE
        # A count that does not depend on the cores gives the same bytes on every machine.
        video.thread_type, video.thread_count = "FRAME", 4 if height >= 480 else 1
        if self._sound:
            source = self._stack.enter_context(open_container(self._sound.path))
            tracks = [track for track in source.streams.audio if track.codec_context and track.rate]
            if tracks:
                track = max(tracks, key=lambda track: bool(track.disposition & av.stream.Disposition.default))
                self._sound_packets = _sound_packets(source, track, output, self._sound)
        return video

    def _encode(self, frame: av.VideoFrame | None, time: float) -> None:
        assert self._video
        for packet in self._video.encode(frame):
            packet.duration = round(1 / self._rate / _TICK)
            self._output.mux(packet)
        while self._sound_time <= time and (sound := next(self._sound_packets, None)):
            self._sound_time = float((sound.pts or 0) * sound.time_base)
            self._output.mux(sound)


def _sound_packets(
    source: av.container.InputContainer, track: av.AudioStream, output: av.container.OutputContainer, sound: Sound
) -> Iterator[av.Packet]:
    """Add a sound track to `output` and give its packets: copied where every player takes them, otherwise as AAC."""

    def in_range(parts: Iterator[Any]) -> Iterator[Any]:
        last = None
        for part in parts:
            if part.pts is None or (last is not None and part.pts <= last):
                continue
            last = part.pts
            if part.pts * part.time_base >= sound.end:
                return
            if part.pts * part.time_base >= sound.start - 0.05:
                part.pts = part.dts = part.pts - round(sound.start / part.time_base)
                yield part

    def packets() -> Iterator[av.Packet]:
        with suppress(av.FFmpegError):
            yield from (packet for packet in source.demux(track) if packet.size)

    def decoded() -> Iterator[av.AudioFrame]:
        for packet in packets():
            with suppress(av.FFmpegError):
                yield from track.decode(packet)

    def copied() -> Iterator[av.Packet]:
        for packet in in_range(packets()):
            packet.stream = stream
            yield packet

    def encoded() -> Iterator[av.Packet]:
        for frame in in_range(decoded()):
            yield from stream.encode(frame)
        yield from stream.encode(None)

    if track.codec_context.codec.canonical_name in _COPIED_SOUND and source.format.name != "avi":
        stream = output.add_stream_from_template(track)
        return copied()
    stream = output.add_stream("aac", 48_000, layout="mono" if track.layout.nb_channels == 1 else "stereo")
    return encoded()
