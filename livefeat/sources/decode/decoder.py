"""Every readable frame of a recording's video track, deinterlaced, with its time."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from livefeat.sources.decode.damage import Damage
from livefeat.sources.decode.ffmpeg import (
    MAX_PIXELS,
    STDIN_NAME,
    Container,
    Graph,
    av,
    check_size,
    open_container,
    open_stdin,
)
from livefeat.sources.decode.orientation import FrameConverter
from livefeat.sources.decode.seek import KeyframeSeek
from livefeat.sources.decode.tracks import choose_track

THREADED_FROM_PIXELS = 1280 * 720
"""Smaller frames decode faster than they are tracked, so more threads would only compete with the tracker."""


class _Disturbed(Exception):
    """A threaded decoder met damage."""


class Decoder:
    """One pass over a file, or with no path over standard input.

    `threads` is the most that decoding may use; 0 leaves it to FFmpeg. More than one may need a second pass.
    """

    # These are known once the first frame has come.
    converter: FrameConverter
    damage: Damage
    rate: float | None
    duration: float | None
    """Seconds by the header."""
    left_out: list[str]
    """Warnings about other tracks."""

    def __init__(
        self, path: Path | None, *, video_track: int | None = None, threads: int = 1, seek: KeyframeSeek | None = None
    ) -> None:
        self._path, self._name = path, path or STDIN_NAME
        self._video_track, self._threads, self._seek = video_track, threads, seek
        self.interlaced = False
        self.skipped = 0
        """How many frames come before the first one that is given."""
        self.origin = 0.0
        """The first frame's time on the file's own clock."""

    def __iter__(self) -> Generator[tuple[av.VideoFrame, float], None, None]:
        """Frames with their seconds from the file's first one."""
        count = 0
        try:
            for timed in self._pass(self._threads):
                count += 1
                yield timed
        except _Disturbed:
            # Threads report an error late, and lose the good frames behind it. One thread loses none.
            yield from islice(self._pass(1), count, None)

    def _pass(self, threads: int) -> Iterator[tuple[av.VideoFrame, float]]:
        with open_container(self._path) if self._path else open_stdin() as container:
            track, self.left_out = choose_track(container, self._name, self._video_track)
            self.converter = FrameConverter(track)
            self.rate = float(track.guessed_rate) if track.guessed_rate else None
            self.duration = container.duration / av.time_base if container.duration else None
            codec = track.codec_context
            if codec.width * codec.height < THREADED_FROM_PIXELS:
                threads = 1
            codec.options = {"max_pixels": str(MAX_PIXELS)}
            if threads != 1:  # Threads would patch a broken frame up without marking it.
                codec.options["err_detect"] = "explode"
            codec.thread_type = "FRAME"
            codec.thread_count = threads
            if not KeyframeSeek.suits(container, track):
                self._seek = None
            self.damage = damage = Damage(container, track, self._path)
            frames = self._decode(container, track, damage, threaded=threads != 1)
            yield from _deinterlace(self._time(frames, track, by_dts=container.format.name == "avi"))

    def _decode(
        self, container: Container, track: av.VideoStream, damage: Damage, *, threaded: bool
    ) -> Iterator[av.VideoFrame]:
        codec, tick = track.codec_context, float(track.time_base or 0)
        last_sent = last_decoded = 0
        packets = self._packets(container, track, damage)
        for packet in chain(self._seek.packets(packets, tick) if self._seek else packets, [None]):  # None empties it.
            if packet and not packet.is_discard:
                last_sent = max(last_sent, packet.pts or 0)
            try:
                frames = codec.decode(packet)
            except av.FFmpegError:
                if threaded:
                    raise _Disturbed from None
                check_size(self._name, codec.width, codec.height)
                if packet:
                    damage.unreadable.append((packet.pts or packet.dts or 0) * tick)
                continue
            for frame in frames:
                if frame.is_corrupt and threaded:
                    raise _Disturbed
                damage.see_frame(frame)
                self.interlaced |= frame.interlaced_frame
                last_decoded = max(last_decoded, frame.pts or 0)
                yield frame
            if threaded and packet and packet.is_corrupt:
                raise _Disturbed
        if threaded and last_decoded < last_sent:
            raise _Disturbed

    def _packets(self, container: Container, track: av.VideoStream, damage: Damage) -> Iterator[av.Packet]:
        """The track's packets. Reading goes on after an error, unless nothing but errors follows."""
        failures = 0
        while failures < 100:
            try:
                for packet in container.demux():
                    if packet.size:
                        failures = 0
                        damage.see_packet(packet)
                        if packet.stream_index == track.index:
                            yield packet
                break
            except av.FFmpegError:
                failures += 1

    def _time(
        self, frames: Iterable[av.VideoFrame], track: av.VideoStream, *, by_dts: bool
    ) -> Iterator[tuple[av.VideoFrame, float]]:
        """Where stamps are missing, or start again as in joined recordings, time goes on by one frame's length.

        AVI stores no presentation times, and the ones that FFmpeg makes up are out of order around B-frames.
        """
        tick, step = float(track.time_base or 0), 1 / float(track.guessed_rate or 25)
        last = offset = None
        for frame in frames:
            stamp = frame.dts if by_dts or frame.pts is None else frame.pts
            time = 0.0 if last is None else last + step
            if stamp is not None:
                if last is None and self._seek:
                    self.skipped = self._seek.frames_before(stamp * tick)
                    offset = self.origin = self._seek.origin
                elif last is None:
                    self.origin = ((track.start_time if by_dts else stamp) or 0) * tick
                if offset is None or stamp * tick - offset < (last or 0):
                    offset = stamp * tick - time
                time = stamp * tick - offset
            last = time
            yield frame, round(time, 6)


def _deinterlace(timed: Iterable[tuple[av.VideoFrame, float]]) -> Iterator[tuple[av.VideoFrame, float]]:
    """One whole frame for each interlaced one. The filter starts at the first of them, and looks one frame ahead."""
    graph: Graph | None = None
    shape = None
    times: deque[float] = deque()

    def through(frame: av.VideoFrame | None) -> Iterator[tuple[av.VideoFrame, float]]:
        if graph:
            graph.vpush(frame)
            while len(times) > (frame is not None):
                yield graph.vpull(), times.popleft()

    for frame, time in timed:
        if graph and shape != (frame.width, frame.height, frame.format.name):
            yield from through(None)
            graph = None
        if graph is None and frame.interlaced_frame and min(frame.width, frame.height) >= 16:
            shape = frame.width, frame.height, frame.format.name
            graph = Graph()
            source = graph.add_buffer(None, *shape, time_base=frame.time_base)
            graph.link_nodes(source, graph.add("bwdif", "mode=send_frame:deint=interlaced"), graph.add("buffersink"))
            graph.configure()
        if graph:
            times.append(time)
            yield from through(frame)
        else:
            yield frame, time
    yield from through(None)
