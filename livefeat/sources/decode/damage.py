"""Notices what a damaged or cut-off video has lost, from its packets and frames."""

import os
from pathlib import Path

from livefeat.sources.decode.ffmpeg import av


class Damage:
    def __init__(self, container: av.container.InputContainer, video: av.VideoStream, path: Path) -> None:
        self.unreadable: list[float] = []
        """The times of packets that gave no frame."""
        self.patched: list[float] = []
        """The times of frames that the decoder filled in."""
        self._gaps: list[tuple[float, float]] = []
        self._video = video.index
        self._format = container.format.name.split(",")[0]
        self._step = 1 / float(video.guessed_rate or 25)
        self._promised = self._promised_end(container, video)
        self._video_end = self._any_end = 0.0
        self._expected_position: int | None = None
        self._ends_abruptly = _ends_abruptly(path, self._format)

    def _promised_end(self, container: av.container.InputContainer, video: av.VideoStream) -> float | None:
        """The time at which the header says that the video ends. Other formats estimate it from what is there."""
        if self._format == "avi":
            return float(video.frames * (video.time_base or 0))
        if self._format in ("mov", "mxf") and video.duration:
            return float(((video.start_time or 0) + video.duration) * (video.time_base or 0))
        if self._format in ("matroska", "flv", "asf") and container.duration:
            return container.duration / av.time_base
        return None

    def see(self, packet: av.Packet) -> None:
        """Take note of a packet of any stream."""
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is None:
            return
        tick = float(packet.time_base)
        end = (stamp + (packet.duration or 0)) * tick
        self._any_end = max(self._any_end, end)
        if packet.stream_index == self._video:
            if self._format == "matroska":
                self._check_for_gap(packet, stamp * tick)
            self._video_end = max(self._video_end, end)
        if self._expected_position is not None:
            self._expected_position += packet.size + 16

    def _check_for_gap(self, packet: av.Packet, time: float) -> None:
        """Matroska's reader steps over damage in silence. A pause in the recording skips time, but no bytes."""
        position, expected = packet.pos or 0, self._expected_position
        if expected is not None and position > expected + 128 and time > self._video_end + 1.5 * self._step:
            self._gaps.append((self._video_end, time))
        has_alpha = packet.has_sidedata("matroska_block_additional")
        self._expected_position = None if has_alpha else position

    def describe(self, origin: float, start: float, *, read_to_end: bool) -> list[str]:
        """One sentence for each kind of loss from `start` on, with times counted from `origin`."""
        lines = []
        for times, what in ((self.unreadable, "could not be decoded"), (self.patched, "decoded only in part")):
            if times := [time for time in times if not start or time >= origin + start]:
                first, last = (max(time - origin, 0) for time in (min(times), max(times)))
                where = f"at {first:.2f} s" if first == last else f"between {first:.2f} s and {last:.2f} s"
                lines.append(f"damaged: {len(times)} frame{'s' * (len(times) > 1)} {where} {what}")
        if gaps := [gap for gap in self._gaps if gap[1] > origin + start]:
            lost = sum(after - before for before, after in gaps)
            first, last = gaps[0][0] - origin, gaps[-1][1] - origin
            lines.append(f"damaged: {lost:.2f} s of video between {first:.2f} s and {last:.2f} s could not be read")
        end = self._video_end if self._format in ("avi", "mov", "mxf") else self._any_end
        if read_to_end and self._promised and self._promised - end > max(3 * self._step, 0.2):
            lines.append(f"cut off: it ends at {self._video_end - origin:.2f} s of {self._promised - origin:.2f} s")
        elif read_to_end and self._ends_abruptly:
            lines.append(f"cut off: it ends at {self._video_end - origin:.2f} s, and does not state its length")
        return lines


def _ends_abruptly(path: Path, format_name: str) -> bool:
    """A transport stream is made of packets of one size, and a GIF ends with a semicolon."""
    if format_name == "mpegts":
        return all(path.stat().st_size % size for size in (188, 192, 204))
    if format_name == "gif":
        with open(path, "rb") as file:
            file.seek(-2, os.SEEK_END)
            return file.read() not in (b"\0;", b"\0\0")
    return False
