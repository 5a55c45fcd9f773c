"""The two ways to put a stage on a thread of its own: `Prefetch` for a producer, and `Worker` for a sink."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from time import perf_counter
from typing import Any, Generic, ParamSpec, Self, TypeVar

from livefeat.sources.channel import Channel

T = TypeVar("T")
P = ParamSpec("P")

QUEUE_SIZE = 8
STALL_SECONDS = 0.5
"""How long a stopped run waits for a producer that is stuck in a read."""


class Timer:
    """Times the blocks that it is entered for. Any thread may read it."""

    def __init__(self) -> None:
        self.recent = 0.0
        """Mean seconds of the last twenty or so. The first, which holds the start-up, counts only while it is alone."""
        self.total = 0.0
        self._started, self._count = 0.0, 0

    def __enter__(self) -> None:
        self._started = perf_counter()

    def __exit__(self, *_: object) -> None:
        taken = perf_counter() - self._started
        self.recent += (taken - self.recent) / min(max(self._count, 1), 20)
        self._count += 1
        self.total += taken


class Prefetch(Generic[T]):
    """Runs an iterable ahead of its reader. Its error is raised to the reader, after the items that came before it.

    With `drop` it never waits for the reader, who loses the oldest items instead. Once `stop` is set, an iterable
    that stalls is given up.
    """

    def __init__(self, items: Iterable[T], stop: threading.Event | None = None, *, drop: bool = False) -> None:
        self.dropped = 0
        self._stop = stop
        self._channel: Channel[T] = Channel(QUEUE_SIZE, keep_newest=drop)
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=self._produce, args=(items,), name="livefeat producer", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._channel.close()
        self._thread.join(STALL_SECONDS if self._stop else None)

    def __iter__(self) -> Iterator[T]:
        for items in self.poll(STALL_SECONDS, limit=1):
            yield from items

    def poll(self, seconds: float, limit: int = QUEUE_SIZE) -> Iterator[list[T]]:
        """Lists of the items that are ready: as soon as there is one, and empty after waiting `seconds`."""
        stalled = 0.0
        while not self._channel.exhausted and stalled < STALL_SECONDS:
            items: list[T] = []
            while len(items) < limit and (item := self._channel.get(0 if items else seconds)) is not None:
                items.append(item)
            if not items and self._stop and self._stop.is_set():
                stalled += seconds
            yield items
        if self._error:
            raise self._error

    def _produce(self, items: Iterable[T]) -> None:
        try:
            for item in items:
                self.dropped += self._channel.put(item)
                if self._channel.closed:
                    break
            if isinstance(items, Generator):
                items.close()
        except BaseException as error:
            self._error = error
        finally:
            self._channel.close()


class Worker(Generic[P]):
    """Calls `sink` with the arguments of each `put`, in order. Leaving the block waits for what is queued.

    The sink's error is raised by the next `put`, or at the end. With `drop`, `put` never waits for a slow sink,
    which loses the oldest calls instead.
    """

    def __init__(self, sink: Callable[P, object], *, drop: bool = False, size: int = QUEUE_SIZE) -> None:
        self.dropped = 0
        self.timer = Timer()
        self._sink = sink
        self._channel: Channel[tuple[Any, Any]] = Channel(size, keep_newest=drop)
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=self._consume, name="livefeat worker", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.close()
        if self._error and (error is None or isinstance(error, KeyboardInterrupt)):
            raise self._error

    def put(self, *args: P.args, **keywords: P.kwargs) -> None:
        if self._error:
            raise self._error
        self.dropped += self._channel.put((args, keywords))

    def close(self, timeout: float | None = None) -> None:
        """Take no more calls, and wait for those that are queued."""
        self._channel.close()
        self._thread.join(timeout)

    def _consume(self) -> None:
        try:
            for args, keywords in self._channel:
                with self.timer:
                    self._sink(*args, **keywords)
        except BaseException as error:
            self._error = error
            self._channel.close()
