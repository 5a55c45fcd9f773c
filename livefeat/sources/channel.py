"""The buffer between two threads."""

import threading
from collections import deque
from collections.abc import Iterator
from typing import Generic, TypeVar

T = TypeVar("T")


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
