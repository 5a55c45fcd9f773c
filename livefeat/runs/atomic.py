"""Files that appear whole or not at all, and a lock on a folder. What is made here is private to its owner."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from livefeat.errors import OutputError

PARTIAL_SUFFIX = ".partial"
LOCK_NAME = ".lock"
_CREATE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0)


class FolderBusy(OutputError):
    """Another run holds the folder's lock."""


def cannot_write(path: str | Path, error: OSError) -> OutputError:
    return OutputError(f"cannot write {path}: {error.strerror or error}")


def create_file(path: str | Path, *, private: bool = True) -> int:
    """The descriptor of a new, empty file."""
    return os.open(path, _CREATE, 0o600 if private else 0o666)


def sync_file(path: str | Path) -> None:
    """Return once the file's content is on the disk."""
    with open(path, "r+b") as file:
        os.fsync(file.fileno())


@contextmanager
def _replacing(path: str | Path) -> Iterator[str]:
    folder, name = os.path.split(path)
    partial = os.path.join(folder, f".{name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        yield partial
        os.replace(partial, path)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(partial)
        if isinstance(error, OSError):
            raise cannot_write(path, error) from error
        raise


@contextmanager
def whole_file(path: str | Path, *, private: bool = True) -> Iterator[str]:
    """Give the hidden name of an empty file to write to. It takes `path`'s place unless the block raises."""
    with _replacing(path) as partial:
        os.close(create_file(partial, private=private))
        yield partial


def write_file(path: str | Path, data: bytes, *, private: bool = True, sync: bool = False) -> None:
    with _replacing(path) as partial:
        # A bare descriptor spares the system calls of open(), each of which hands the GIL to another thread.
        descriptor = create_file(partial, private=private)
        try:
            while data:
                data = data[os.write(descriptor, data) :]
            if sync:
                os.fsync(descriptor)
        finally:
            os.close(descriptor)


def make_folder(path: Path, *, private: bool = True) -> None:
    """Missing folders above it are made too, with the usual permissions."""
    try:
        path.mkdir(0o700 if private else 0o777, parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        raise OutputError(f"cannot make the folder {path}: a file is in its way") from None
    except OSError as error:
        raise cannot_write(path, error) from error


@contextmanager
def locked(folder: Path, wait: float = 0.0) -> Iterator[None]:
    """Keep other runs out of a folder. The system lifts the lock when the process ends, however it ends.

    `wait` is how many seconds another run gets to leave.
    """
    from filelock import FileLock, Timeout

    try:
        held = FileLock(folder / LOCK_NAME, mode=0o600).acquire(timeout=wait)
    except Timeout:
        raise FolderBusy(f"another run is writing to {folder}") from None
    except OSError as error:
        raise cannot_write(folder, error) from error
    with held:
        yield
