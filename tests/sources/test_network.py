"""Recordings, playlists and TLS, against servers on loopback."""

import socket
import ssl
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
import trustme
from cryptography.hazmat.primitives import ciphers, padding
from recordings import write_video

from livefeat.errors import InputError
from livefeat.sources import realtime, stream
from livefeat.sources.decode.ffmpeg import av
from livefeat.sources.stream import Stream

IMAGES = list(np.random.default_rng(0).integers(0, 256, (30, 48, 64, 3), np.uint8))
TIMES = pytest.approx(np.arange(30) / 25)


class Handler(BaseHTTPRequestHandler):
    """Serves `server.files`. A str is a redirect, a list gives its next item each time, and `breaks` cuts one short."""

    def do_GET(self):
        server = self.server
        server.requests.append(self.path)
        data = server.files.get(self.path)
        data = data.pop(0) if isinstance(data, list) else data
        headers, status = {}, 200
        if not isinstance(data, bytes):
            status, headers, data = 302 if data else 404, {"Location": data}, b""
        elif server.ranges and "Range" in self.headers:
            start, _, end = self.headers["Range"].removeprefix("bytes=").partition("-")
            status, data = 206, data[int(start) : int(end or len(data)) + 1]
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(data)}).items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(data[: server.breaks.pop(self.path, None)])

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(files, *, authority=None, ranges=True, breaks=None):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            server.files, server.ranges, server.breaks, server.requests = files, ranges, breaks or {}, []
            if authority:
                server.socket = tls_of(authority).wrap_socket(server.socket, server_side=True)
            server.url = f"http{'s' * bool(authority)}://127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(server.shutdown)
            return server

        yield start


def tls_of(authority):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    return context


@pytest.fixture
def trusted(tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    return authority


@pytest.fixture
def play(monkeypatch):
    """Reads an address to its end without waiting, and gives the times at which its frames were due."""
    due = []
    monkeypatch.setattr(realtime.Pacer, "wait", lambda _, seconds: due.append(seconds))
    monkeypatch.setattr(realtime, "RETRY_SECONDS", 0)

    def read(address):
        source = Stream(address)
        assert list(source.frames())[-1].index == len(due) - 1
        assert source.ended
        return np.array(due) - due[0]

    return read


@pytest.fixture(scope="module")
def segments(tmp_path_factory):
    """Three parts of one transport stream, each from a key frame."""
    path = write_video(tmp_path_factory.mktemp("hls") / "v.ts", IMAGES, options={"g": "10"})
    with av.open(str(path)) as container:
        _, second, third = (packet.pos for packet in container.demux() if packet.size and packet.is_keyframe)
    data = path.read_bytes()
    tables = data[: 3 * 188]
    return {"/0.ts": data[:second], "/1.ts": tables + data[second:third], "/2.ts": tables + data[third:]}


def playlist(*entries, head="", end=True):
    body = "".join(f"#EXTINF:0.4,\n{entry}\n" for entry in entries)
    return f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n{head}\n{body}{'#EXT-X-ENDLIST' * end}\n".encode()


@pytest.mark.parametrize(("name", "ranges"), [("v.mp4", True), ("v.mkv", True), ("v.mkv", False), ("v.ts", False)])
@pytest.mark.parametrize("broken", [False, True])
def test_a_recording_gives_each_frame_once_even_if_it_breaks_off(tmp_path, serve, play, name, ranges, broken):
    muxer = {"movflags": "faststart"} if name == "v.mp4" and broken else None
    data = write_video(tmp_path / name, IMAGES, options={"g": "10"}, muxer=muxer).read_bytes()
    server = serve({"/a%20clip": data}, ranges=ranges, breaks={"/a%20clip": len(data) * 3 // 5} if broken else None)
    assert play(f"{server.url}/a clip") == TIMES
    assert not server.breaks


def test_only_the_largest_rendition_is_fetched(serve, play, segments):
    master = "#EXTM3U\n" + "".join(
        f"#EXT-X-STREAM-INF:BANDWIDTH={side},RESOLUTION={side}x{side}\n{side}.m3u8\n" for side in (16, 64, 32)
    )
    files = {"/tv": "/cdn/all.m3u8", "/cdn/all.m3u8": master.encode(), "/cdn/64.m3u8": playlist(*segments)}
    server = serve(files | segments)
    assert play(f"{server.url}/tv") == TIMES
    assert server.requests == [*files, *segments]


def test_a_playlist_goes_on_where_it_broke_off(serve, play, segments):
    server = serve({"/list": playlist(*segments)} | segments, breaks={"/2.ts": 1000})
    assert play(f"{server.url}/list") == TIMES
    assert server.requests.count("/0.ts") == 1


def test_a_live_playlist_is_followed(serve, play, segments):
    lists = [playlist("0.ts", "1.ts", end=False), playlist("1.ts", "2.ts", head="#EXT-X-MEDIA-SEQUENCE:1")]
    assert play(f"{serve({'/list': lists} | segments).url}/list") == TIMES


@pytest.mark.parametrize("ranges", [False, True])
def test_segments_may_be_ranges_of_one_file(serve, play, segments, ranges):
    entries = [f"#EXT-X-BYTERANGE:{len(data)}\nall.ts" for data in segments.values()]
    server = serve({"/list": playlist(*entries), "/all.ts": b"".join(segments.values())}, ranges=ranges)
    assert play(f"{server.url}/list") == TIMES


def test_segments_may_be_fragments_of_an_mp4(tmp_path, serve, play):
    muxer = {"movflags": "frag_keyframe+empty_moov+default_base_moof"}
    data = write_video(tmp_path / "v.mp4", IMAGES, options={"g": "10"}, muxer=muxer).read_bytes()
    first, last = data.index(b"moof") - 4, data.rindex(b"moof") - 4
    files = {"/init": data[:first], "/a": data[first:last], "/b": data[last:]}
    assert play(serve(files | {"/list": playlist("a", "b", head='#EXT-X-MAP:URI="init"')}).url + "/list") == TIMES


def test_encrypted_segments_are_read(serve, play, segments):
    key = bytes(range(16))
    files = {"/key": key, "/list": playlist(*segments, head='#EXT-X-KEY:METHOD=AES-128,URI="key"')}
    for number, (name, data) in enumerate(segments.items()):
        padder = padding.PKCS7(128).padder()
        cipher = ciphers.Cipher(ciphers.algorithms.AES(key), ciphers.modes.CBC(number.to_bytes(16)))
        files[name] = cipher.encryptor().update(padder.update(data) + padder.finalize())
    assert play(f"{serve(files).url}/list") == TIMES


def test_every_segments_certificate_is_checked(serve, play, segments, trusted):
    stranger = serve(segments, authority=trustme.CA())
    files = {"/own": playlist(*segments), "/other": playlist(*(stranger.url + name for name in segments))}
    server = serve(files | segments, authority=trusted)
    for address in f"{server.url}/other", f"{stranger.url}/0.ts":
        with pytest.raises(InputError, match=r"certificate.*SSL_CERT_FILE"):
            play(address)
    assert stranger.requests == []
    assert play(f"{server.url}/own") == TIMES


def test_a_playlist_cannot_name_local_files(tmp_path, serve, play, segments):
    (tmp_path / "0.ts").write_bytes(segments["/0.ts"])
    concat = f"ffconcat version 1.0\nfile '{tmp_path / '0.ts'}'\n".encode()
    server = serve({"/list": playlist((tmp_path / "0.ts").as_uri()), "/concat": concat})
    for name in server.files:
        with pytest.raises(InputError):
            play(server.url + name)


@pytest.mark.parametrize("known", [True, False])
def test_rtsps_speaks_only_to_a_trusted_camera(trusted, known):
    heard = []

    def camera():
        with suppress(OSError), context.wrap_socket(listener.accept()[0], server_side=True) as client:
            heard.append(client.recv(4096))
            client.sendall(b"RTSP/1.0 404 Not Found\r\nCSeq: 1\r\n\r\n")

    context = tls_of(trusted if known else trustme.CA())
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=camera, daemon=True).start()
        with pytest.raises(InputError, match="no stream at that path" if known else "certificate"):
            next(Stream(f"rtsps://user:secret@127.0.0.1:{listener.getsockname()[1]}/main").frames())
    assert [request.split()[0] for request in heard] == [b"OPTIONS"] * known


def test_a_stream_joined_long_before_a_key_frame_has_not_stalled(tmp_path, monkeypatch):
    """A second passes with every packet, and the first nine cannot be decoded."""
    path = write_video(tmp_path / "v.h264", IMAGES, options={"g": "10"})
    with av.open(str(path)) as container:
        packets = [bytes(packet) for packet in container.demux() if packet.size]
    path.write_bytes(b"".join(packets[1:]))
    clock = iter(range(1000))
    monkeypatch.setattr(stream, "time", SimpleNamespace(perf_counter=lambda: next(clock)))
    source = Stream("rtsp://camera.invalid")
    monkeypatch.setattr(source, "_open_rtsp", lambda _: av.open(str(path), format="h264"))
    picture, _ = next(source.connect(threading.Event()))
    assert picture.width == 64
    assert source.trouble.startswith("Waiting for a key frame")
