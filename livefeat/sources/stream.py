"""RTSP and HTTP streams."""

import errno
import math
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from http.client import IncompleteRead
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit, urlunsplit

from livefeat.addresses import public_name
from livefeat.errors import InputError
from livefeat.sources.decode.ffmpeg import MAX_PIXELS, Container, av, open_input
from livefeat.sources.decode.orientation import FrameConverter
from livefeat.sources.decode.tracks import choose_track
from livefeat.sources.network import hls
from livefeat.sources.network.http import NETWORK_ERRORS, Body, Download, Session
from livefeat.sources.network.tls import tunnel
from livefeat.sources.realtime import STALL_SECONDS, Pacer, Pictures, ReconnectingSource

SCHEMES = ("rtsp", "rtsps", "http", "https")
FIRST_OPEN_SECONDS = 10.0
REOPEN_SECONDS = 5.0
_RTSPS_PORT = 322
_JUMP_SECONDS = 10.0
"""A longer step in a playlist's timestamps is a splice, and is not waited out."""

_PROBING = {"analyzeduration": "200000", "fpsprobesize": "0"}  # Microseconds. What is read while probing arrives late.
_RTSP = _PROBING | {"format_whitelist": "rtsp,asf", "rtsp_flags": "prefer_tcp"}  # Lost UDP packets smear the picture.
_LOGIN = "refused the login: check the user and password, and percent-encode any punctuation in them"
_NO_PATH = "has no stream at that path: look the path up in the camera's manual"
_SILENT = "does not answer: check the address and the network"
_NO_VIDEO = "sends no video: give the address of the stream itself, not of a web page"
_STATUSES = {401: _LOGIN, 403: _LOGIN, 404: _NO_PATH}
_CAUSES: dict[type[Exception], str] = {
    ssl.SSLCertVerificationError: "has a certificate that is not trusted, or is for another name: "
    "name your camera's own in SSL_CERT_FILE",
    ssl.SSLError: "does not answer in TLS: check the scheme and the port",
    ConnectionRefusedError: "refused the connection: check that it is running, and the port",
    IncompleteRead: "broke off",
    TimeoutError: _SILENT,
    av.ExitError: _SILENT,
    av.HTTPUnauthorizedError: _LOGIN,
    av.HTTPForbiddenError: _LOGIN,
    av.HTTPNotFoundError: _NO_PATH,
    av.InvalidDataError: _NO_VIDEO,
}


class Stream(ReconnectingSource):
    """A stream is taken as it comes. A recording or playlist on a server is played at its own speed, and after a
    failure goes on where it was."""

    def __init__(self, address: str, *, video_track: int | None = None) -> None:
        super().__init__(public_name(address))
        try:
            self._address = urlsplit(address.strip())
            valid = self._address.hostname and self._address.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise InputError(f"{self.name} is not a valid address: percent-encode any punctuation in the password")
        if self._address.scheme not in SCHEMES:
            raise InputError(f"{self.name} is not supported: a stream's address starts with {', '.join(SCHEMES)}")
        self._video_track = video_track
        self._body: Body | None = None
        self._played = -math.inf
        """The timestamp of the last frame given of a recording."""

    def connect(self, stop: threading.Event) -> Pictures:
        # The libraries' errors quote the address, so none of them is chained or shown whole.
        opened = False
        try:
            with ExitStack() as stack:
                is_rtsp = self._address.scheme.startswith("rtsp")
                container = stack.enter_context(self._open_rtsp(stack) if is_rtsp else self._open_http(stack, stop))
                opened = True
                yield from self._pictures(container, stop)
        except (av.FFmpegError, ValueError, *NETWORK_ERRORS) as error:
            raise InputError(f"{self.name} {_cause(error, opened=opened)}") from None

    def _open_rtsp(self, stack: ExitStack) -> Container:
        address, options = self._address, _RTSP
        seconds = REOPEN_SECONDS if self.size else FIRST_OPEN_SECONDS
        if address.scheme == "rtsps":
            port = stack.enter_context(tunnel(address.hostname or "", address.port or _RTSPS_PORT, seconds))
            login, at, _ = address.netloc.rpartition("@")
            address = address._replace(scheme="rtsp", netloc=f"{login}{at}127.0.0.1:{port}")
            options = options | {"rtsp_transport": "tcp"}
        return open_input(urlunsplit(address), "rtp,udp,tcp", options, timeout=(seconds, STALL_SECONDS))

    def _open_http(self, stack: ExitStack, stop: threading.Event) -> Container:
        session = Session(urlunsplit(self._address))
        response = stack.enter_context(session.get(session.address, start=0))
        head = response.read(len(hls.SIGNATURE) + 3)  # with room for a byte order mark
        body: Body
        if hls.SIGNATURE in head:
            resume_at = self._body.segment - 1 if isinstance(self._body, hls.Playlist) else 0
            self._body = body = hls.Playlist(session, response, head, stop, resume_at)
        else:
            self._body = body = Download(session, response, head)
        stack.enter_context(closing(body))
        is_motion_jpeg = response.headers.get_content_maintype() == "multipart"
        try:
            return open_input(body, "none", _PROBING, format="mpjpeg" if is_motion_jpeg else None)
        except av.FFmpegError as error:
            raise body.error or error from None

    def _pictures(self, container: Container, stop: threading.Event) -> Pictures:
        track, self.warnings = choose_track(container, self.name, self._video_track)
        track.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        converter, body = FrameConverter(track), self._body
        recorded = body.recorded if body else bool(container.duration)
        pacer = Pacer(self, stop) if recorded or isinstance(body, hls.Playlist) else None
        timed = recorded or track.codec_context.name != "mjpeg"  # FFmpeg makes up a rate and times for Motion JPEG.
        self.rate = float(track.average_rate) if track.average_rate and timed else None
        resume_after = self._played if recorded else -math.inf
        if resume_after > 0 and track.time_base and isinstance(body, Download) and body.seekable():
            container.seek(int(resume_after / track.time_base), stream=track)
        count = 0
        for count, frame in enumerate(self._frames(container, track, stop), 1):
            seconds = count / (self.rate or 25) if frame.time is None else frame.time
            if seconds <= resume_after:
                continue
            if pacer and isinstance(body, hls.Playlist) and not 0 <= seconds - self._played < _JUMP_SECONDS:
                pacer = Pacer(self, stop)
            resume_after, self._played = -math.inf, seconds
            if pacer:
                self._last_data = math.inf  # A frame that is held back is no stall.
                pacer.wait(seconds)
            yield converter.picture(frame), frame.time if timed else None
        if stop.is_set():
            return
        if not count:
            cure = ": it is a recording, so download it and name the file" if recorded else ""
            raise InputError(f"{self.name} sends no video that can be decoded{cure}")
        if not (body.recorded if body else recorded):
            raise InputError(f"{self.name} closed the connection")

    def _frames(self, container: Container, track: av.VideoStream, stop: threading.Event) -> Iterator[av.VideoFrame]:
        opened = heard = time.perf_counter()
        started = False
        for packet in self._packets(container):
            if stop.is_set():
                return
            if packet.stream_index != track.index:
                # Sound may go on without pictures.
                if started and time.perf_counter() - heard > STALL_SECONDS and not isinstance(self._body, hls.Playlist):
                    raise TimeoutError
                continue
            try:
                frames = track.decode(packet)
            except av.InvalidDataError:
                frames = []  # It is damaged, or comes before the first key frame.
            started = started or bool(frames)
            yield from frames
            heard = self._last_data = time.perf_counter()
            if not started and heard - opened > STALL_SECONDS:
                self.trouble = f"Waiting for a key frame from {self.name}"

    def _packets(self, container: Container) -> Iterator[av.Packet]:
        """Those that arrived whole. To FFmpeg, a download that fails has merely ended."""
        try:
            for packet in container.demux():
                if self._body and self._body.error:
                    break
                yield packet
        except av.FFmpegError:
            if not (self._body and self._body.error):
                raise
        if self._body and self._body.error:
            raise self._body.error


def _cause(error: BaseException, *, opened: bool) -> str:
    if isinstance(error, HTTPError):
        return _STATUSES.get(error.code, f"answered with HTTP status {error.code}")
    if isinstance(error, URLError) and isinstance(error.reason, BaseException):
        error = error.reason
    if opened and isinstance(error, TimeoutError | av.ExitError):
        return "has stalled"
    detail = getattr(error, "strerror", None) or type(error).__name__
    if opened and isinstance(error, av.FFmpegError):
        return f"broke off ({detail})"
    if isinstance(error, av.FFmpegError) and error.errno == errno.EINVAL:  # a format that is not allowed
        return _NO_VIDEO
    causes = (cause for kind, cause in _CAUSES.items() if isinstance(error, kind))
    return next(causes, f"cannot be read ({detail}): check the address and the network")
