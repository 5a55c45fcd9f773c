"""Every readable frame of a video file's main track, deinterlaced, with its time."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from livefeat.errors import InputError
from livefeat.sources.decode.damage import Damage
from livefeat.sources.decode.ffmpeg import MAX_PIXELS, av, check_size, open_container
from livefeat.sources.decode.seek import Skip

THREADED_FROM_PIXELS = 1280 * 720
"""Smaller frames decode faster than they are tracked, so more threads would only compete with the tracker."""


class _Disturbed(Exception):
    """A threaded decoder met damage."""


def main_track(container: av.container.InputContainer, path: Path) -> av.VideoStream:
    """The track that a player shows: not cover art, then the one marked as default, then the largest."""
    flags = av.stream.Disposition
    tracks = [track for track in container.streams.video if not track.disposition & flags.attached_pic]
    if not tracks:
        cause = "it holds only sound, no video" if container.streams.audio else "it holds no video"
        raise InputError(f"{path}: {cause}")
    tracks = [track for track in tracks if track.codec_context]
    if not tracks:
        raise InputError(f"{path}: there is no decoder for its video format")
    track = max(tracks, key=lambda t: (t.frames != 1, bool(t.disposition & flags.default), t.width * t.height))
    check_size(path, track.width, track.height)
    return track


class Decoder:
    """One pass over a file. `threads` is the most that decoding may use; 0 leaves it to FFmpeg."""

    def __init__(self, path: Path, threads: int, skip: Skip | None = None) -> None:
        self._path = path
        self._skip = skip
        self.skipped = 0
        """How many frames come before the first one that is given."""
        self._threads = threads
        self.origin = 0.0
        """The first frame's time on the file's own clock."""
        self.damage: Damage | None = None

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
        with open_container(self._path) as container:
            track = main_track(container, self._path)
            if track.width * track.height < THREADED_FROM_PIXELS:
                threads = 1
            track.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
            if threads != 1:  # Threads would patch a broken frame up without marking it.
                track.codec_context.options["err_detect"] = "explode"
            track.thread_type = "FRAME"
            track.thread_count = threads
            if not Skip.suits(container, track):
                self._skip = None
            self.damage = damage = Damage(container, track, self._path)
            frames = self._decode(container, track, damage, threaded=threads != 1)
            yield from _deinterlace(self._time(frames, track, by_dts=container.format.name == "avi"))

    def _decode(
        self, container: av.container.InputContainer, track: av.VideoStream, damage: Damage, *, threaded: bool
    ) -> Iterator[av.VideoFrame]:
        codec, tick = track.codec_context, float(track.time_base or 0)
        last_sent = last_decoded = 0
        packets = self._packets(container, track, damage)
        for packet in chain(self._skip.packets(packets, tick) if self._skip else packets, [None]):  # None empties it.
            if packet and not packet.is_discard:
                last_sent = max(last_sent, packet.pts or 0)
            try:
                frames = codec.decode(packet)
            except av.FFmpegError:
                if threaded:
                    raise _Disturbed from None
                check_size(self._path, codec.width, codec.height)
                if packet:
                    damage.unreadable.append((packet.pts or packet.dts or 0) * tick)
                continue
            for frame in frames:
                if frame.is_corrupt:
                    if threaded:
                        raise _Disturbed
                    damage.patched.append((frame.pts or 0) * tick)
                last_decoded = max(last_decoded, frame.pts or 0)
                yield frame
            if threaded and packet and packet.is_corrupt:
                raise _Disturbed
        if threaded and last_decoded < last_sent:
            raise _Disturbed

    def _packets(
        self, container: av.container.InputContainer, track: av.VideoStream, damage: Damage
    ) -> Iterator[av.Packet]:
        """The track's packets. Reading goes on after an error, unless nothing but errors follows."""
        failures = 0
        while failures < 100:
            try:
                for packet in container.demux():
                    if packet.size:
                        failures = 0
                        damage.see(packet)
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
                if last is None and self._skip:
                    self.skipped = self._skip.frames_before(stamp * tick)
                    offset = self.origin = self._skip.origin
                elif last is None:
                    self.origin = ((track.start_time if by_dts else stamp) or 0) * tick
                if offset is None or stamp * tick - offset < (last or 0):
                    offset = stamp * tick - time
                time = stamp * tick - offset
            last = time
            yield frame, round(time, 6)


def _deinterlace(timed: Iterable[tuple[av.VideoFrame, float]]) -> Iterator[tuple[av.VideoFrame, float]]:
    """One whole frame for each interlaced one. The filter starts at the first of them, and looks one frame ahead."""
    graph: av.filter.Graph | None = None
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
            graph = av.filter.Graph()
            source = graph.add_buffer(None, *shape, time_base=frame.time_base)
            graph.link_nodes(source, graph.add("bwdif", "mode=send_frame:deint=interlaced"), graph.add("buffersink"))
            graph.configure()
        if graph:
            times.append(time)
            yield from through(frame)
        else:
            yield frame, time
    yield from through(None)
