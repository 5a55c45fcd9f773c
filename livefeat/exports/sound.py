"""Carries all of a file's sound over into a new MP4, on the clock that its frames have in livefeat."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from livefeat.sources.decode.ffmpeg import av, open_container

RATE = 48_000
TOLERANCE = 0.05
"""Seconds that a stamp may be off before it counts as a gap or a new start."""
_COPIED_CODECS = ("aac", "mp3")
_COPIED_FROM = ("mov", "matroska", "flv")
"""Containers whose sound keeps one format throughout, and has a stamp on every packet."""
_LOWEST_COPIED_RATE = 16_000
"""MP4 takes no MP3 below it."""


def seconds_of(packet: av.Packet) -> float:
    return float((packet.pts or 0) * (packet.time_base or 0))


@dataclass
class _Segment:
    """A stretch of rising stamps, in seconds. Joined recordings have one for each part."""

    first: float
    end: float
    packets_before: int


class Sound:
    """The sound from `start` to `end`, in seconds from the first frame, which is at `origin` on the file's clock.

    With no `start`, it is taken from its own beginning if that comes before the first frame.
    """

    def __init__(self, path: Path, origin: float, start: float | None = None, end: float | None = None) -> None:
        self._path, self._end = path, end or math.inf
        with open_container(path) as container:
            sounds = [track for track in container.streams.audio if track.codec_context and track.codec_context.rate]
            unreadable = len(container.streams.audio) - len(sounds)
            sounds.sort(key=lambda track: not track.disposition & av.stream.Disposition.default)
            segments, irregular = _survey(container) if sounds else ({}, set())
            picture = next((segments[track.index] for track in container.streams.video if track.index in segments), [])
            self._offsets = {track.index: _offsets(segments.get(track.index, []), picture, origin) for track in sounds}
            self._copied = {track.index for track in sounds if _can_copy(container, track)} - irregular
        lead = min((segments[index][0].first - origin for index in self._offsets if index in segments), default=0.0)
        self.start = start if start is not None else lead if lead < -TOLERANCE else 0.0
        """What becomes the new video's time 0."""
        self.warnings = [f"the annotated video lacks {unreadable} of its sound tracks: no decoder"] * bool(unreadable)

    def add_to(self, output: av.container.OutputContainer) -> Iterator[av.Packet]:
        """Add the tracks to `output`, and give their packets in order of time: copied if possible, else as AAC."""
        packets = []
        with open_container(self._path) as container:
            for track in (container.streams[index] for index in self._offsets):
                assert isinstance(track, av.AudioStream)
                if track.index in self._copied:
                    stream = output.add_stream_from_template(track)
                    packets.append(self._copy(track.index, stream))
                else:
                    layout = "mono" if track.codec_context.layout.nb_channels == 1 else "stereo"
                    stream = output.add_stream("aac", RATE, layout=layout)
                    packets.append(self._encode(track.index, stream))
                if "language" in track.metadata:
                    stream.metadata["language"] = track.metadata["language"]
        return heapq.merge(*packets, key=seconds_of)

    def _packets(self, index: int) -> Iterator[tuple[av.Packet, float]]:
        """A track's packets, each with what to take from its stamp to get its time."""
        offsets, offset = self._offsets[index], 0.0
        with open_container(self._path) as container:
            for count, packet in enumerate(_demux(container, container.streams[index])):
                offset = offsets.get(count, offset)
                yield packet, offset

    def _copy(self, index: int, stream: av.AudioStream) -> Iterator[av.Packet]:
        for packet, offset in self._packets(index):
            assert packet.pts is not None and packet.time_base
            time = seconds_of(packet) - offset
            if time >= self._end:
                return
            if time >= self.start - TOLERANCE:
                packet.pts = packet.dts = packet.pts - round((offset + self.start) / packet.time_base)
                packet.stream = stream
                yield packet

    def _decode(self, index: int) -> Iterator[tuple[av.AudioFrame, float]]:
        """Frames with their times. One whose stamp is missing or too early follows the one before it."""
        clock = None
        for packet, offset in self._packets(index):
            with suppress(av.FFmpegError):
                for frame in packet.decode():
                    assert isinstance(frame, av.AudioFrame)
                    stamped = (clock or 0.0) if frame.time is None else frame.time - offset
                    time = stamped if clock is None or stamped > clock + TOLERANCE else clock
                    clock = time + frame.samples / frame.sample_rate
                    yield frame, time

    def _encode(self, index: int, stream: av.AudioStream) -> Iterator[av.Packet]:
        resampler, kind, sample = None, None, None
        for frame, time in self._decode(index):
            if time >= self._end:
                break
            if time + frame.samples / frame.sample_rate <= self.start:
                continue
            if resampler is None or kind != (frame.format.name, frame.layout.name, frame.sample_rate):
                kind = frame.format.name, frame.layout.name, frame.sample_rate
                resampler = av.AudioResampler(stream.codec_context.format, stream.codec_context.layout, RATE)
            if sample is None or (time - self.start) - sample / RATE > TOLERANCE:
                sample = round((time - self.start) * RATE)
            frame.pts = None
            for resampled in resampler.resample(frame):
                resampled.pts, resampled.time_base = sample, Fraction(1, RATE)
                sample += resampled.samples
                yield from stream.encode(resampled)
        yield from stream.encode(None)


def _demux(container: av.container.InputContainer, *tracks: av.stream.Stream) -> Iterator[av.Packet]:
    """Reading goes on after an error, unless nothing but errors follows."""
    failures = 0
    while failures < 100:
        try:
            for packet in container.demux(*tracks):
                if packet.size:
                    failures = 0
                    yield packet
            return
        except av.FFmpegError:
            failures += 1


def _survey(container: av.container.InputContainer) -> tuple[dict[int, list[_Segment]], set[int]]:
    """Each track's segments, and the tracks whose stamps do not strictly rise."""
    segments: dict[int, list[_Segment]] = {}
    irregular: set[int] = set()
    counts: dict[int, int] = defaultdict(int)
    latest: dict[int, float] = {}
    for packet in _demux(container):
        index = packet.stream_index
        if packet.pts is None or packet.dts is None or not packet.time_base:
            irregular.add(index)
        else:
            tick = float(packet.time_base)
            shown, decoded, length = packet.pts * tick, packet.dts * tick, (packet.duration or 0) * tick
            if index in latest and decoded <= latest[index]:
                irregular.add(index)
            if index not in latest or decoded < latest[index] - TOLERANCE:
                segments.setdefault(index, []).append(_Segment(shown, shown, counts[index]))
            latest[index], segment = decoded, segments[index][-1]
            segment.first, segment.end = min(segment.first, shown), max(segment.end, shown + length)
        counts[index] += 1
    return segments, irregular


def _offsets(sound: list[_Segment], picture: list[_Segment], origin: float) -> dict[int, float]:
    """By the number of the packet that it holds from. Where the picture starts again too, the sound stays with it."""
    guide = picture if len(picture) == len(sound) else sound
    offsets, offset = {0: origin}, origin
    for segment, before, after in zip(sound[1:], guide, guide[1:], strict=False):
        offset += after.first - before.end
        offsets[segment.packets_before] = offset
    return offsets


def _can_copy(container: av.container.InputContainer, track: av.AudioStream) -> bool:
    return (
        container.format.name.startswith(_COPIED_FROM)
        and track.codec_context.codec.canonical_name in _COPIED_CODECS
        and track.codec_context.rate >= _LOWEST_COPIED_RATE
    )
