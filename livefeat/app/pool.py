"""Runs functions in worker processes that report their progress. One that dies fails only the task that it held."""

import multiprocessing
import pickle
import signal
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, Generic, Literal, Self, TypeVar

from livefeat.errors import LivefeatError

K = TypeVar("K")
Kind = Literal["progress", "result", "error"]

GRACE_SECONDS = 0.4
"""How long stopped workers get to close their files before they are killed."""


class Stopped(BaseException):
    """Raised by a task's `report` when nobody waits for its result any more."""


class WorkerDied(LivefeatError):
    def __init__(self, exitcode: int) -> None:
        super().__init__(f"its worker died ({f'signal {-exitcode}' if exitcode < 0 else f'exit code {exitcode}'})")
        self.exitcode = exitcode


class Pool(Generic[K]):
    """Up to `size` processes, which end with the block. Without `reuse`, each task gets a new one.

    Iterating runs the tasks, and gives (key, kind, value) for each thing that happens: "progress" with what the task
    reported, and then "result" with what it returned or "error" with what it raised. More may be submitted meanwhile.
    """

    def __init__(self, size: int, *, reuse: bool = True) -> None:
        self._size, self._reuse = size, reuse
        self._waiting: deque[tuple[K, Callable[..., Any], tuple[Any, ...]]] = deque()
        self._workers: dict[Connection, BaseProcess] = {}
        self._busy: dict[Connection, K] = {}

    def submit(self, key: K, function: Callable[..., Any], *args: Any) -> None:
        """Have a worker call `function(*args, report)`."""
        self._waiting.append((key, function, args))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._end(*self._workers)

    def __iter__(self) -> Iterator[tuple[K, Kind, Any]]:
        while self._waiting or self._busy:
            self._hand_out()
            ready = wait(list(self._busy))
            for pipe, key in [item for item in self._busy.items() if item[0] in ready]:
                try:
                    kind, value = pipe.recv()
                except (EOFError, OSError):
                    worker = self._workers[pipe]
                    self._end(pipe)
                    kind, value = "error", WorkerDied(worker.exitcode or 0)
                if kind != "progress":
                    del self._busy[pipe]
                    if not self._reuse and pipe in self._workers:
                        self._end(pipe)
                yield key, kind, value

    def _hand_out(self) -> None:
        while self._waiting and len(self._busy) < self._size:
            pipe = next((idle for idle in self._workers if idle not in self._busy), None) or self._start_worker()
            self._busy[pipe], function, args = self._waiting.popleft()
            with suppress(OSError):  # A dead worker is noticed when its pipe is read.
                pipe.send((function, args))

    def _start_worker(self) -> Connection:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs,), daemon=True)
        # On POSIX an ignored signal is inherited, which covers the worker's imports.
        in_main = threading.current_thread() is threading.main_thread()
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN) if in_main else None
        try:
            process.start()
            self._workers[ours] = process
        finally:
            if in_main:
                signal.signal(signal.SIGINT, handler)
            theirs.close()
        return ours

    def _end(self, *pipes: Connection) -> None:
        for pipe in pipes:
            pipe.close()
        deadline = time.monotonic() + GRACE_SECONDS
        for pipe in pipes:
            process = self._workers.pop(pipe)
            process.join(max(deadline - time.monotonic(), 0))
            process.kill()
            process.join()


def _serve(pipe: Connection) -> None:
    """A worker's life. It ends when the pipe closes, because the pool ended or its process was killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process, and is the pool's to handle.

    def report(progress: object) -> None:
        try:
            pipe.send(("progress", progress))
        except OSError:
            raise Stopped from None

    with suppress(EOFError, OSError, Stopped):
        while True:
            function, args = pipe.recv()
            try:
                pipe.send(("result", function(*args, report)))
            except Exception as error:
                pipe.send(("error", _portable(error)))


def _portable(error: Exception) -> Exception:
    """A copy that can cross a pipe, with its traceback as a note."""
    try:
        copy: Exception = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note("In the worker:\n" + "".join(traceback.format_exception(error)))
    return copy
