"""Reaches a late start without decoding what lies before it, and still knows each frame's number."""

import threading
from array import array
from collections.abc import Iterator

from livefeat.sources.decode.ffmpeg import Container, av

LONGEST_GROUP = 2000
"""The most packets to hold while looking for a later key frame."""


class KeyframeSeek:
    """Seeking would lose the count of frames, so the packets are read and counted. Times are on the file's clock."""

    def __init__(self, origin: float, target: float, stop: threading.Event | None) -> None:
        self.origin = origin
        self._target = target
        self._stop = stop
        self._times = array("d")

    @staticmethod
    def suits(container: Container, track: av.VideoStream) -> bool:
        """Whether, unless it is interlaced, each packet is one frame and carries the time at which it is shown."""
        codecs = ("h264", "hevc", "vp9", "av1", "prores", "mjpeg")
        return (
            container.format.name.startswith(("mov", "matroska")) and track.codec_context.codec.canonical_name in codecs
        )

    def packets(self, packets: Iterator[av.Packet], tick: float) -> Iterator[av.Packet]:
        """The packets from the last key frame at or before the target."""
        self._times = array("d")
        group: list[av.Packet] = []
        for packet in packets:
            time = (packet.pts or 0) * tick
            if time >= self.origin and not packet.is_discard:
                self._times.append(time)
            if self._stop and self._stop.is_set():
                return
            if packet.is_keyframe and time <= self._target:
                group.clear()
            group.append(packet)
            # Frames are stored a little out of order: a second on, none from before the target is still to come.
            if time > self._target + 1 or len(group) > LONGEST_GROUP:
                break
        yield from group
        yield from packets

    def frames_before(self, time: float) -> int:
        return sum(other < time for other in self._times)
