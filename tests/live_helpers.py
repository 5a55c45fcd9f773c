"""What the tests of live sources, the window and enrollment share."""

import subprocess
import sys
import threading
import time
from contextlib import contextmanager


def wait_until(condition, seconds=30):
    """The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


@contextmanager
def reading(source):
    """The list of a live source's frames, which grows in the background."""
    frames, stop = [], threading.Event()
    thread = threading.Thread(target=lambda: frames.extend(source.frames(stop)), daemon=True)
    thread.start()
    try:
        yield frames
    finally:
        stop.set()
        thread.join(10)
        assert not thread.is_alive()


@contextmanager
def command(log, *arguments, **options):
    """livefeat in a process of its own, with all that it prints going to the file `log`."""
    with open(log, "wb") as output:
        words = [sys.executable, "-m", "livefeat", *map(str, arguments)]
        process = subprocess.Popen(words, stdout=output, stderr=output, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


class FakeWindow:
    """Keeps what it is shown, and takes its keys from a function."""

    screen = None

    def __init__(self, keys):
        self.keys, self.images = keys, []

    def show(self, image):
        if image is not None:
            self.images.append(image)
        return self.keys() or ""
