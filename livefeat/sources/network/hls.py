"""HLS as one run of bytes. FFmpeg's own reader fetches every rendition, and checks no segment's certificate."""

import base64
import threading
from collections.abc import Generator
from functools import lru_cache
from http.client import HTTPResponse
from urllib.parse import urljoin

import m3u8

from livefeat.errors import InputError
from livefeat.sources.decode.ffmpeg import open_input
from livefeat.sources.network.http import Body, Session

SIGNATURE = b"#EXTM3U"
_LIVE_SEGMENTS = 3
"""How far from its end a live playlist is joined, as the standard advises."""
_STALLED_AFTER = 3
"""Segment lengths without a new segment."""


class Playlist(Body):
    """The segments of the largest rendition. A recording starts at the segment with the number `resume_at`."""

    def __init__(
        self, session: Session, response: HTTPResponse, head: bytes, stop: threading.Event, resume_at: int
    ) -> None:
        self._session, self._stop = session, stop
        self._fetch_once = lru_cache(4)(self._fetch)
        playlist = self._load(response, head)
        if playlist.is_variant:
            playlist = self._load(session.get(self._resolve(max(playlist.playlists, key=_quality).uri)))
        self.recorded = playlist.is_endlist
        first = playlist.media_sequence or 0
        self.segment = max(first, resume_at if self.recorded else first + len(playlist.segments) - _LIVE_SEGMENTS)
        """The number of the next segment."""
        super().__init__(self._segments(playlist))

    def _load(self, response: HTTPResponse, head: bytes = b"") -> m3u8.M3U8:
        with response:
            self._address = response.url
            return m3u8.loads((head + response.read()).decode("utf-8-sig", "replace"))

    def _resolve(self, uri: str) -> str:
        return urljoin(self._address, uri)

    def _segments(self, playlist: m3u8.M3U8) -> Generator[bytes, None, None]:
        header, waited = None, 0.0
        while True:
            offset = 0
            for number, segment in enumerate(playlist.segments, playlist.media_sequence or 0):
                start, length = _byte_range(segment.byterange, offset)
                offset = (start or 0) + (length or 0)
                if number < self.segment or not segment.uri:
                    continue
                if section := segment.init_section:
                    wanted = self._resolve(section.uri), *_byte_range(section.byterange, 0)
                    if wanted != header:
                        header = wanted
                        yield self._decrypted(self._fetch(*wanted), segment.key, number)
                data = self._decrypted(self._fetch(self._resolve(segment.uri), start, length), segment.key, number)
                self.segment, waited = number + 1, 0.0
                yield data
            period = playlist.target_duration or 1
            if playlist.is_endlist:
                self.recorded = True
                return
            if waited > _STALLED_AFTER * period:
                raise TimeoutError
            if waited and self._stop.wait(period / 2):
                return
            waited += period / 2
            playlist = self._load(self._session.get(self._address))

    def _fetch(self, address: str, start: int | None = None, length: int | None = None) -> bytes:
        with self._session.get(address, start, length) as response:
            data = response.read()
        return data[start : start + length] if start is not None and length and response.status != 206 else data

    def _decrypted(self, data: bytes, key: m3u8.Key | None, number: int) -> bytes:
        if key is None or key.method == "NONE":
            return data
        if key.method != "AES-128":
            raise InputError(f"the playlist is protected with {key.method}, which cannot be read")
        options = {
            "format_whitelist": "data",
            "key": self._fetch_once(self._resolve(key.uri)).hex(),
            "iv": f"{int(key.iv, 16) if key.iv else number:032x}",
        }
        address = f"crypto:data:video/mp2t;base64,{base64.b64encode(data).decode()}"
        with open_input(address, "crypto,data", options, format="data") as plain:
            return b"".join(map(bytes, plain.demux()))


def _quality(rendition: m3u8.Playlist) -> tuple[int, int]:
    width, height = rendition.stream_info.resolution or (0, 0)
    return width * height, rendition.stream_info.bandwidth or 0


def _byte_range(text: str | None, previous_end: int) -> tuple[int | None, int | None]:
    """The start and length in `length[@start]`."""
    if not text:
        return None, None
    length, _, start = text.partition("@")
    return int(start or previous_end), int(length)
