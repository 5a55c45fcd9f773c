"""Runs jobs on local processes. One that dies fails only the job that it held."""

import multiprocessing
import signal
import threading
import time
from collections import deque
from collections.abc import Generator
from contextlib import suppress
from multiprocessing.connection import Connection, wait

from livefeat.app.batch.job import Job, Outcome, Progress, Stopped, run_job

News = tuple[int, Progress | Outcome]
"""A job's place in the list, and how it is going or how it ended."""

GRACE_SECONDS = 0.4
"""How long stopped workers get to close their files before they are killed."""


def _serve(pipe: Connection) -> None:
    """A worker's life. When the pipe closes, because the command ended or was killed, it stops."""

    def report(progress: Progress) -> None:
        try:
            pipe.send(progress)
        except OSError:
            raise Stopped from None

    with suppress(EOFError, OSError, Stopped):
        while True:
            pipe.send(run_job(pipe.recv(), report))


def _start_worker() -> tuple[Connection, multiprocessing.process.BaseProcess]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs,), daemon=True)
    # Workers inherit a deaf ear for Ctrl-C, from their first instruction on: the command stops them itself.
    in_main = threading.current_thread() is threading.main_thread()
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN) if in_main else None
    try:
        process.start()
    finally:
        if in_main:
            signal.signal(signal.SIGINT, handler)
        theirs.close()
    return ours, process


def run_on_processes(jobs: list[Job], count: int) -> Generator[News, None, None]:
    waiting = deque(enumerate(jobs))
    workers: dict[Connection, multiprocessing.process.BaseProcess] = {}
    busy: dict[Connection, int] = {}

    def hand_out(pipe: Connection) -> None:
        busy[pipe], job = waiting.popleft()
        with suppress(OSError):  # A dead worker is noticed when its pipe is read.
            pipe.send(job)

    try:
        while waiting or busy:
            while waiting and len(busy) < count:
                pipe, workers[pipe] = _start_worker()
                hand_out(pipe)
            ready = wait(list(busy))
            for pipe, index in [item for item in busy.items() if item[0] in ready]:
                try:
                    news = pipe.recv()
                except (EOFError, OSError):
                    del busy[pipe]
                    workers[pipe].join()
                    code = workers.pop(pipe).exitcode or 0
                    pipe.close()
                    how = f"signal {-code}" if code < 0 else f"exit code {code}"
                    news = Outcome("failed", f"{jobs[index].path}: its worker died ({how})")
                else:
                    if isinstance(news, Outcome):
                        del busy[pipe]
                        if waiting:
                            hand_out(pipe)
                yield index, news
    finally:
        for pipe in workers:
            pipe.close()
        deadline = time.monotonic() + GRACE_SECONDS
        for process in workers.values():
            process.join(max(deadline - time.monotonic(), 0))
            process.kill()
            process.join()
