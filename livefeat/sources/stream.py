"""RTSP and HTTP streams, through PyAV."""

import ssl
import threading
import time

from livefeat.addresses import without_secrets
from livefeat.errors import InputError
from livefeat.sources.decode.ffmpeg import MAX_PIXELS, av
from livefeat.sources.decode.orientation import upright_picture
from livefeat.sources.realtime import STALL_SECONDS, Pacer, Pictures, ReconnectingSource

SCHEMES = ("rtsp", "rtsps", "http", "https")
FIRST_OPEN_SECONDS = 10.0
REOPEN_SECONDS = 5.0

_OPTIONS = {
    "protocol_whitelist": "http,https,httpproxy,rtp,udp,tcp,tls,crypto",  # a playlist must not name local files
    "rtsp_flags": "prefer_tcp",  # lost UDP packets smear the picture
    "analyzeduration": "200000",  # microseconds; what is read while probing arrives late
    "tls_verify": "1",
    "fpsprobesize": "0",
    "max_pixels": str(MAX_PIXELS),
}
_LOGIN = "refused the login: check the user and password, and percent-encode any punctuation in them"
_CAUSES: dict[type[Exception], str] = {
    ConnectionRefusedError: "refused the connection: check that it is running, and the port",
    av.ExitError: "does not answer: check the address and the network",
    av.HTTPUnauthorizedError: _LOGIN,
    av.HTTPForbiddenError: _LOGIN,
    av.HTTPNotFoundError: "has no stream at that path: look the path up in the camera's manual",
    av.InvalidDataError: "sends no video: give the address of the stream itself, not of a web page",
}


class Stream(ReconnectingSource):
    """A stream is taken as it comes. A recording or playlist on a server is played at its own speed."""

    def __init__(self, address: str) -> None:
        super().__init__(without_secrets(address))
        scheme, _, rest = address.partition("://")
        if scheme.lower() not in SCHEMES:
            raise InputError(f"{self.name} is not supported: a stream's address starts with {', '.join(SCHEMES)}")
        self._address = f"{scheme.lower()}://{rest}"
        self._secure = scheme.lower() in ("rtsps", "https")
        trusted = ssl.get_default_verify_paths().cafile
        self._options = _OPTIONS | ({"ca_file": trusted} if trusted else {})

    def connect(self, stop: threading.Event) -> Pictures:
        # PyAV's errors quote the address, so none of them is chained or shown whole.
        timeout = (REOPEN_SECONDS if self.size else FIRST_OPEN_SECONDS, STALL_SECONDS)
        try:
            container = av.open(self._address, "r", options=self._options, timeout=timeout, metadata_errors="replace")
        except av.FFmpegError as error:
            causes = (cause for kind, cause in _CAUSES.items() if isinstance(error, kind))
            other = f"cannot be opened ({error.strerror}): check the address and the network"
            other += ", and that its certificate is trusted (name your own in SSL_CERT_FILE)" if self._secure else ""
            raise InputError(f"{self.name} {next(causes, other)}") from None
        with container:
            try:
                yield from self._pictures(container, stop)
            except av.ExitError:
                raise InputError(f"{self.name} has stalled") from None
            except av.FFmpegError as error:
                cure = ": it is a recording, so download it and name the file" if container.duration else ""
                raise InputError(f"{self.name} broke off ({error.strerror}){cure}") from None

    def _pictures(self, container: av.container.InputContainer, stop: threading.Event) -> Pictures:
        track = container.streams.best("video")
        if not isinstance(track, av.VideoStream) or not track.codec_context:
            raise InputError(f"{self.name} sends no video that can be decoded")
        track.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        recorded = bool(container.duration)
        pacer = Pacer(self, stop) if recorded or container.format.name == "hls" else None
        timed = recorded or track.codec_context.name != "mjpeg"  # FFmpeg makes up a rate and times for Motion JPEG
        self.rate = float(track.average_rate) if track.average_rate and timed else None
        heard, decoded = time.perf_counter(), False
        for packet in container.demux():
            if stop.is_set():
                return
            # Sound may go on without pictures, and a read that times out may still bring an old packet.
            if time.perf_counter() - heard > STALL_SECONDS and not pacer:
                raise InputError(f"{self.name} has stalled")
            if packet.stream_index != track.index:
                continue
            try:
                frames = track.decode(packet)
            except av.InvalidDataError:
                continue  # one damaged frame
            for frame in frames:
                if pacer:
                    pacer.wait(frame.time or 0.0)
                decoded = True
                yield upright_picture(frame, float(track.sample_aspect_ratio or 1)), frame.time if timed else None
            heard = time.perf_counter()
        if not decoded:
            raise InputError(f"{self.name} sends no video that can be decoded")
        if not recorded:
            raise InputError(f"{self.name} closed the connection")
