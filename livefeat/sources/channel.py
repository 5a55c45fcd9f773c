"""The buffer between two threads, and a thread that fills one."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import Generic, TypeVar

T = TypeVar("T")
POLL_SECONDS = 0.05


class Channel(Generic[T]):
    """A bounded queue that either side can close. When it is full, `put` waits, or with `keep_newest` drops the
    oldest item."""

    def __init__(self, size: int, *, keep_newest: bool) -> None:
        self._items: deque[T] = deque(maxlen=size)
        self._size = size
        self._keep_newest = keep_newest
        self._changed = threading.Condition()
        self.closed = False

    def put(self, item: T) -> bool:
        """Add an item, and say whether it pushed an older one out."""
        with self._changed:
            while len(self._items) == self._size and not self._keep_newest and not self.closed:
                self._changed.wait()
            if self.closed:
                return False
            full = len(self._items) == self._size
            self._items.append(item)
            self._changed.notify()
            return full

    def get(self, timeout: float | None = None) -> T | None:
        """The oldest item. None after the timeout, or once the channel is closed and empty."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._items or self.closed, timeout) or not self._items:
                return None
            item = self._items.popleft()
            # Waking the producer once for several free places saves switches between threads.
            if len(self._items) == self._size // 2:
                self._changed.notify()
            return item

    @property
    def full(self) -> bool:
        return len(self._items) == self._size

    @property
    def exhausted(self) -> bool:
        """Whether it is closed and empty."""
        return self.closed and not self._items

    def __iter__(self) -> Iterator[T]:
        while (item := self.get()) is not None:
            yield item

    def close(self) -> None:
        with self._changed:
            self.closed = True
            self._changed.notify_all()


class Producer(Generic[T]):
    """Runs a generator on a thread that nobody has to wait for.

    A driver, a socket or a pipe can block for many seconds and cannot be interrupted; this way a stop takes effect at
    once. `on_drop` is called for each item that a newer one pushed out.
    """

    def __init__(
        self, items: Generator[T, None, None], channel: Channel[T], on_drop: Callable[[], None] = lambda: None
    ) -> None:
        self._channel, self._on_drop = channel, on_drop
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._fill, args=(items,), name="capture", daemon=True)
        self._thread.start()

    def _fill(self, items: Generator[T, None, None]) -> None:
        try:
            with closing(items):
                for item in items:
                    if self._channel.put(item):
                        self._on_drop()
                    if self._channel.closed:
                        break
        except Exception as error:
            self._error = error
        finally:
            self._channel.close()

    def items(self, stop: threading.Event, while_waiting: Callable[[], None] = lambda: None) -> Iterator[T]:
        """The items until `stop` or their end, and then the generator's error if it had one."""
        while not stop.is_set() and not self._channel.exhausted:
            if (item := self._channel.get(POLL_SECONDS)) is not None:
                yield item
            else:
                while_waiting()
        if self._error:
            raise self._error

    def close(self, wait: float = 0.0) -> None:
        """End the generator at its next item, and wait at most so many seconds for that."""
        self._channel.close()
        self._thread.join(wait)
