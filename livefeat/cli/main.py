"""The `livefeat` command: picks the subcommand, and turns errors into one line and an exit code."""

import argparse
import gc
import io
import os
import signal
import stat
import sys
import threading
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import NoReturn, TextIO

from livefeat import __version__
from livefeat.addresses import hide_addresses
from livefeat.cli.advice import import_advice
from livefeat.errors import LivefeatError, UsageError

COMMANDS = {
    "demo": "track the bundled sample video; needs no camera and no screen",
    "live": "track a camera, a stream, or a file played at its own speed",
    "process": "track videos, photos and folders of them, and save points and aligned crops",
    "people": "list, merge, remove or name the people of a saved run",
    "enroll": "collect a few good, varied crops of one person",
    "cameras": "list the cameras",
    "train": "fit a model to labelled faces",
    "evaluate": "score a model on a labelled folder",
}
FAILED, MISUSED, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141

_THREAD_VARIABLES = (
    "OPENBLAS_NUM_THREADS",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    if argv is None:
        _prepare_process()
    try:
        run = _choose(arguments)
        if argv is None:
            gc.freeze()
            gc.enable()
        return int(run())
    except BrokenPipeError:
        _discard(sys.stdout)
        return PIPE_CLOSED
    except KeyboardInterrupt:
        message, code = "interrupted", INTERRUPTED
    except UsageError as error:
        _complain(str(error), arguments)
        raise SystemExit(MISUSED) from None
    except LivefeatError as error:
        message, code = str(error), FAILED
    except OSError as error:
        message, code = f"{error.filename}: {error.strerror}" if error.filename else str(error), FAILED
    except ImportError as error:
        message, code = import_advice(error), FAILED
    _complain(message, arguments)
    return code


def _prepare_process() -> None:
    """Settings that belong to the command, and never to a program that imports livefeat."""
    gc.disable()  # Until the imports are done. What they make is then frozen, so that no collection ever walks it.
    # The products are too small to share out, and idle pools would spin on the cores that other work needs.
    for name in _THREAD_VARIABLES:
        os.environ.setdefault(name, "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # nohup ignores it.
            signal.signal(signal.SIGHUP, _hang_up)


def _hang_up(number: int, _: object) -> NoReturn:
    """The terminal has closed: end as after Ctrl-C. Both it and its shell send this signal, and one is enough."""
    signal.signal(number, signal.SIG_IGN)
    for stream in (sys.stdout, sys.stderr):
        if stat.S_ISCHR(os.fstat(stream.fileno()).st_mode):
            _discard(stream)
    raise KeyboardInterrupt


def _discard(stream: TextIO) -> None:
    """Send a stream that has lost its reader to nowhere, so that writing to it cannot fail."""
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def _choose(arguments: list[str]) -> Callable[[], int]:
    parser = _Parser(prog="livefeat", description="Track facial features and save aligned crops.")
    parser.add_argument("--version", action="version", version=f"livefeat {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary)
        if arguments[:1] == [name]:
            module = import_module(f"livefeat.cli.{name}")
            command.description = module.__doc__
            module.add_arguments(command)
            return partial(module.run, command.parse_args(arguments[1:]))
    parser.parse_args(arguments or ["--help"])
    parser.error("the command must come first")


def _complain(message: str, arguments: list[str]) -> None:
    from livefeat.display.console import say

    say(f"livefeat: {hide_addresses(message, arguments)}", error=True)
