"""A real Motion JPEG camera on loopback, which a test can stall, kill and restart."""

import base64
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle

import cv2

PASSWORD = "hunter2secret"


class MjpegServer:
    """Serves the images in a loop at /video, to the user admin. /page is a web page; `files` are served as they are."""

    def __init__(self, images, rate=25, files=None):
        self.jpegs = [cv2.imencode(".jpg", image)[1].tobytes() for image in images]
        self.rate, self.files = rate, {"/page": b"<html><body>Log in</body></html>", **(files or {})}
        self.port = self.connections = 0
        self.stalled = False
        self._server = None

    def url(self, path="/video", password=PASSWORD):
        return f"http://admin:{password}@127.0.0.1:{self.port}{path}"

    def start(self):
        camera, killed = self, threading.Event()

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                with suppress(OSError):
                    camera._answer(self, killed)

            def log_message(self, *_):
                pass

        self._server, self._killed = ThreadingHTTPServer(("127.0.0.1", self.port), Handler), killed
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def kill(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._killed.set()
            self._server = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def _answer(self, request, killed):
        def head(code, **headers):
            request.send_response(code)
            for name, value in headers.items():
                request.send_header(name.replace("_", "-"), value)
            request.end_headers()

        path = request.path.partition("?")[0]
        if request.headers["Authorization"] != "Basic " + base64.b64encode(f"admin:{PASSWORD}".encode()).decode():
            return head(401, WWW_Authenticate='Basic realm="camera"', Content_Length=0)
        if path in self.files:
            data, start = self.files[path], int(request.headers.get("Range", "bytes=0-")[6:].partition("-")[0])
            head(206, Content_Length=len(data) - start, Content_Range=f"bytes {start}-{len(data) - 1}/{len(data)}")
            return request.wfile.write(data[start:])
        if path != "/video":
            return head(404, Content_Length=0)
        self.connections += 1
        request.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        head(200, Content_Type="multipart/x-mixed-replace; boundary=frame")
        for jpeg in cycle(self.jpegs):
            if self.stalled:
                killed.wait()  # this connection stays open and says nothing more
            if killed.wait(1 / self.rate):
                break
            part = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
            request.wfile.write(part)
