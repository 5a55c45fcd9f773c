"""Notices what a damaged or cut-off video has lost, from its packets and frames."""

import os
from array import array
from pathlib import Path

import numpy as np

from livefeat.sources.decode.ffmpeg import Container, av
from livefeat.vision.landmarks import Array

_NEAR_SECONDS = 1.0
"""A gap in time is a loss if it is this near to a sign of damage. Otherwise it is a pause in the recording."""


class Damage:
    def __init__(self, container: Container, video: av.VideoStream, path: Path | None) -> None:
        self.unreadable: list[float] = []
        """The times of packets that gave no frame."""
        self._patched: list[float] = []
        """The times of frames that the decoder filled in."""
        self._breaks: list[float] = []
        """The times at which the container lost bytes."""
        self._decoded = array("d")
        self._tick = float(video.time_base or 0)
        self._has_alpha = "alpha_mode" in map(str.lower, video.metadata)
        self._video = video.index
        self._format = container.format.name.split(",")[0]
        self._step = 1 / float(video.guessed_rate or 25)
        self._promised = self._promised_end(container, video)
        self._video_end = self._any_end = 0.0
        self._expected_position: int | None = None
        self._ends_abruptly = path is not None and _ends_abruptly(path, self._format)

    def _promised_end(self, container: Container, video: av.VideoStream) -> float | None:
        """The time at which the header says that the video ends. Other formats estimate it from what is there."""
        if self._format == "avi":
            return float(video.frames * (video.time_base or 0))
        if self._format in ("mov", "mxf") and video.duration:
            return float(((video.start_time or 0) + video.duration) * (video.time_base or 0))
        if self._format in ("matroska", "flv", "asf") and container.duration:
            return container.duration / av.time_base
        return None

    def see_packet(self, packet: av.Packet) -> None:
        """Take note of a packet of any stream."""
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is None:
            return
        tick = float(packet.time_base)
        end = (stamp + (packet.duration or 0)) * tick
        self._any_end = max(self._any_end, end)
        if packet.is_corrupt:
            self._breaks.append(end)
        if packet.stream_index == self._video:
            if self._format == "matroska" and not self._has_alpha:  # Alpha takes bytes that no packet accounts for.
                self._check_for_skipped_bytes(packet, stamp * tick)
            self._video_end = max(self._video_end, end)
        if self._expected_position is not None:
            self._expected_position += packet.size + 16

    def see_frame(self, frame: av.VideoFrame) -> None:
        if frame.pts is not None and self._format != "avi":  # AVI has no times of its own.
            self._decoded.append(frame.pts * self._tick)
        if frame.is_corrupt:
            self._patched.append((frame.pts or 0) * self._tick)

    def _check_for_skipped_bytes(self, packet: av.Packet, time: float) -> None:
        """Matroska's reader steps over damage in silence. A pause in the recording skips time, but no bytes."""
        position, expected = packet.pos or 0, self._expected_position
        if expected is not None and position > expected + 128 and time > self._video_end + 1.5 * self._step:
            self._breaks.append(time)
        self._expected_position = position

    def describe(self, origin: float, start: float, *, read_to_end: bool) -> list[str]:
        """One sentence for each kind of loss from `start` on, with times counted from `origin`."""
        lines = []
        since = origin + start if start else -np.inf
        gaps, missing = self._gaps(since)
        if missing:
            total = missing + sum(time >= since for time in self._decoded)
            where = f"between {gaps.min() - origin:.2f} s and {gaps.max() - origin:.2f} s"
            lines.append(
                f"damaged: about {missing} of {total} frames {'are' if missing > 1 else 'is'} missing, {where}"
            )
        uncounted = [time for time in self.unreadable if not (missing and gaps.min() < time < gaps.max())]
        for times, what in ((uncounted, "could not be decoded"), (self._patched, "decoded only in part")):
            if times := [time for time in times if time >= since]:
                first, last = (max(time - origin, 0) for time in (min(times), max(times)))
                where = f"at {first:.2f} s" if first == last else f"between {first:.2f} s and {last:.2f} s"
                lines.append(f"damaged: {len(times)} frame{'s' * (len(times) > 1)} {where} {what}")
        end = self._video_end if self._format in ("avi", "mov", "mxf") else self._any_end
        if read_to_end and self._promised and self._promised - end > max(3 * self._step, 0.2):
            lines.append(f"cut off: it ends at {self._video_end - origin:.2f} s of {self._promised - origin:.2f} s")
        elif read_to_end and self._ends_abruptly:
            lines.append(f"cut off: it ends at {self._video_end - origin:.2f} s, and does not state its length")
        return lines

    def _gaps(self, since: float) -> tuple[Array, int]:
        """The (n, 2) times of the frames on either side of each loss, and how many frames would have lain between."""
        signs = np.sort(self._breaks + self.unreadable + self._patched)
        times = np.array(self._decoded)
        intervals = np.diff(times)
        if not (signs.size and (intervals > 0).any()):
            return np.empty((0, 2)), 0
        absent = np.rint(intervals / np.median(intervals[intervals > 0])) - 1
        before, after = times[:-1], times[1:]

        def near(moments: Array) -> Array:
            return moments.searchsorted(before - _NEAR_SECONDS) < moments.searchsorted(after + _NEAR_SECONDS)

        # The end of a loss is a sign too: the next frames may need those that are gone.
        signs = np.union1d(signs, after[(absent > 0) & near(signs)])
        lost = (absent > 0) & near(signs) & (after > since)
        return np.column_stack((before, after))[lost], int(absent[lost].sum())


def _ends_abruptly(path: Path, format_name: str) -> bool:
    """A transport stream is made of packets of one size, and a GIF ends with a semicolon."""
    if format_name == "mpegts":
        return all(path.stat().st_size % size for size in (188, 192, 204))
    if format_name == "gif":
        with open(path, "rb") as file:
            file.seek(-2, os.SEEK_END)
            return file.read() not in (b"\0;", b"\0\0")
    return False
