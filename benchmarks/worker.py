"""An object that lives in another Python, so that each peer can have its own environment."""

import gc
import os
import pickle
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

ROOT = Path(__file__).resolve().parent.parent
_PROTOCOL = 4  # in which NumPy 1 and 2 read each other's arrays


def environment():
    """For a child: this checkout importable, one thread for each numerical library, and no telemetry."""
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
    path = os.pathsep.join((str(ROOT), str(ROOT / "benchmarks")))
    return os.environ | threads | {"PYTHONPATH": path, "ORT_DISABLE_TELEMETRY": "1"}


class Worker:
    """`python` is the command that starts the interpreter, as a list. `factory` is "module:name"."""

    def __init__(self, python, factory, *arguments):
        pipe = subprocess.PIPE
        self._process = subprocess.Popen([*python, __file__], stdin=pipe, stdout=pipe, env=environment())
        self.call(factory, *arguments)

    def call(self, method, *arguments):
        _send(self._process.stdin, (method, arguments))
        try:
            return pickle.load(self._process.stdout)
        except EOFError:
            sys.exit("a worker stopped; its error is above. Does --peers name the peers' environment?")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate()


def _send(file, value):
    pickle.dump(value, file, _PROTOCOL)
    file.flush()


def _serve():
    requests, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not land among the answers.
    factory, arguments = pickle.load(requests)
    served = resolve_name(factory)(*arguments)
    _send(answers, None)
    while requests.peek(1):
        method, arguments = pickle.load(requests)
        _send(answers, getattr(served, method)(*arguments))


if __name__ == "__main__":
    _serve()
    gc.collect()  # MediaPipe cannot close its tasks once Python has begun to shut down.
