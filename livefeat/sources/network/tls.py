"""Whom livefeat trusts, and a tunnel that puts FFmpeg's RTSP inside TLS."""

import os
import select
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from livefeat.errors import InputError


def trust() -> ssl.SSLContext:
    """The system's authorities, and the certificates in SSL_CERT_FILE."""
    context = ssl.create_default_context()
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Cameras sign their own certificates, and seldom by the book.
    if own := os.environ.get("SSL_CERT_FILE"):
        try:
            context.load_verify_locations(own)
        except OSError as error:
            raise InputError(f"SSL_CERT_FILE names {own}, which is not a readable PEM certificate") from error
    return context


@contextmanager
def tunnel(host: str, port: int, timeout: float) -> Iterator[int]:
    """A port on loopback whose first connection is relayed to a server that has proved who it is.

    FFmpeg's own TLS ignores SSL_CERT_FILE on Windows, cannot read it on macOS, and before FFmpeg 8 verifies nothing
    for RTSP.
    """
    with (
        socket.create_connection((host, port), timeout) as plain,
        trust().wrap_socket(plain, server_hostname=host) as server,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        listener.settimeout(timeout)
        threading.Thread(target=_relay, args=(listener, server), name="tunnel", daemon=True).start()
        yield listener.getsockname()[1]


def _relay(listener: socket.socket, server: ssl.SSLSocket) -> None:
    with suppress(OSError, ValueError), listener.accept()[0] as client:  # ValueError: a socket has been closed.
        listener.close()
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server_timeout = server.gettimeout()
        while True:
            for sender in select.select([client, server], [], [])[0]:
                # TLS has messages of its own, so a readable socket may have no data. One read takes a whole record.
                server.setblocking(False)
                try:
                    data = sender.recv(1 << 16)
                except ssl.SSLWantReadError:
                    continue
                finally:
                    server.settimeout(server_timeout)
                if not data:
                    return
                (server if sender is client else client).sendall(data)
