"""Files that appear whole or not at all, and a lock on a folder."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from livefeat.errors import OutputError

PARTIAL_SUFFIX = ".partial"
LOCK_NAME = ".lock"


def cannot_write(path: str | Path, error: OSError) -> OutputError:
    return OutputError(f"cannot write {path}: {error.strerror or error}")


@contextmanager
def whole_file(path: str | Path) -> Iterator[str]:
    """Give a hidden name to write to. The file takes `path`'s place unless the block raises."""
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


def write_file(path: str | Path, data: bytes) -> None:
    with whole_file(path) as partial:
        # A bare descriptor spares the system calls of open(), each of which hands the GIL to another thread.
        descriptor = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0), 0o666)
        try:
            while data:
                data = data[os.write(descriptor, data) :]
        finally:
            os.close(descriptor)


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        raise OutputError(f"cannot make the folder {path}: a file is in its way") from None
    except OSError as error:
        raise cannot_write(path, error) from error


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of a folder. The system lifts the lock when the process ends, however it ends."""
    try:
        file = open(folder / LOCK_NAME, "ab")  # noqa: SIM115
    except OSError as error:
        raise cannot_write(folder, error) from error
    with file:
        try:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            raise OutputError(f"another run is writing to {folder}") from None
        yield
