"""HTTP and HTTPS, as file objects that FFmpeg can read."""

import os
import string
from collections.abc import Generator
from http.client import HTTPException, HTTPResponse, IncompleteRead
from urllib import request
from urllib.parse import quote, unquote, urlsplit, urlunsplit

from livefeat.sources.network.tls import trust

TIMEOUT_SECONDS = 5.0
NETWORK_ERRORS = (OSError, HTTPException)
_ENDLESS = (2**31 - 1, 2**32 - 1, 2**63 - 1)
"""Lengths that servers state for a stream."""


class Session:
    """Requests that share cookies. The user and password in `address` are given only to its own host and port."""

    def __init__(self, address: str) -> None:
        parts = urlsplit(address)
        host = parts.netloc.rpartition("@")[2]
        self.address = urlunsplit(parts._replace(netloc=host))
        logins = request.HTTPPasswordMgrWithDefaultRealm()
        if parts.username is not None:
            logins.add_password(
                None, f"{parts.scheme}://{host}", unquote(parts.username), unquote(parts.password or "")
            )
        # Not `build_opener`, which would let a playlist name local files.
        self._opener = request.OpenerDirector()
        for handler in (
            request.ProxyHandler(),
            request.HTTPHandler(),
            request.HTTPSHandler(context=trust()),
            request.UnknownHandler(),
            request.HTTPCookieProcessor(),
            request.HTTPRedirectHandler(),
            request.HTTPDigestAuthHandler(logins),
            request.HTTPBasicAuthHandler(logins),
            request.HTTPDefaultErrorHandler(),
            request.HTTPErrorProcessor(),
        ):
            self._opener.add_handler(handler)

    def get(self, address: str, start: int | None = None, length: int | None = None) -> HTTPResponse:
        """With `start`, it asks for a range of bytes; the status is 206 if the server obliges."""
        headers = {"User-Agent": "livefeat", "Accept": "*/*"}
        if start is not None:
            headers["Range"] = f"bytes={start}-{start + length - 1 if length else ''}"
        wanted = request.Request(quote(address, safe=string.punctuation), headers=headers)
        return self._opener.open(wanted, timeout=TIMEOUT_SECONDS)


class Body:
    """Bytes as they arrive. An exception cannot pass through FFmpeg, so a failure ends them, and waits in `error`."""

    recorded = False
    """Whether they have an end."""

    def __init__(self, chunks: Generator[bytes, None, None]) -> None:
        self.error: Exception | None = None
        self._chunks, self._rest = chunks, memoryview(b"")

    def read(self, size: int) -> bytes:
        if not self._rest and not self.error:
            try:
                self._rest = memoryview(next(filter(None, self._chunks), b""))
            except Exception as error:
                self.error = error
        data, self._rest = self._rest[:size], self._rest[size:]
        return bytes(data)

    def close(self) -> None:
        self._chunks.close()


class Download(Body):
    """One response, whose first bytes `head` have been read. It can seek where the server gives ranges."""

    def __init__(self, session: Session, response: HTTPResponse, head: bytes) -> None:
        super().__init__(_chunks(response, head))
        self._session, self._address = session, response.url
        self._length = 0 if response.length is None else response.length + len(head)
        is_multipart = response.headers.get_content_maintype() == "multipart"
        self.recorded = bool(self._length) and self._length not in _ENDLESS and not is_multipart
        self._has_ranges = response.status == 206
        self._position = 0

    def read(self, size: int) -> bytes:
        data = super().read(size)
        self._position += len(data)
        return data

    def seekable(self) -> bool:
        return self.recorded and self._has_ranges

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._length}[whence]
        if position != self._position:
            self.close()
            self._chunks, self._rest, self._position = self._from(position), memoryview(b""), position
        return position

    def _from(self, position: int) -> Generator[bytes, None, None]:
        if position < self._length:
            yield from _chunks(self._session.get(self._address, position))


def _chunks(response: HTTPResponse, head: bytes = b"") -> Generator[bytes, None, None]:
    with response:
        yield head
        while chunk := response.read1(1 << 16):
            yield chunk
        if response.length:
            raise IncompleteRead(b"", response.length)
