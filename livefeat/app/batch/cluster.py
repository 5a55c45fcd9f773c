"""Runs jobs on a Dask cluster whose workers see the inputs and the output folder under the same paths."""

import logging
import os
import queue
import time
import uuid
from collections.abc import Generator
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from livefeat.app.batch.job import Job, News, Outcome, Progress, run_job_elsewhere
from livefeat.app.pool import Stopped
from livefeat.errors import LivefeatError
from livefeat.runs.run import read_summary

CONNECT_SECONDS = 10
REPORT_SECONDS = 0.5
HANDOVER_SECONDS = 30.0
"""Dask passes a job on as soon as its worker starts to close. This is how long that one gets to leave the folder."""


def _remote_job(job: Job, index: int, batch: str) -> Outcome:
    from distributed import Reschedule, Status, get_worker

    worker = get_worker()
    reported = time.monotonic()

    def report(progress: Progress) -> None:
        nonlocal reported
        task = worker.state.tasks.get(f"{batch}-{index}")
        # Dask cannot interrupt a task: it only marks one whose client cancelled it or went away.
        if task is None or task.state == "cancelled" or worker.status in (Status.closing, Status.closed):
            raise Stopped
        if time.monotonic() - reported >= REPORT_SECONDS:
            reported = time.monotonic()
            worker.log_event(batch, (index, asdict(progress)))

    try:
        return run_job_elsewhere(replace(job, cores=1, lock_wait=HANDOVER_SECONDS), report)
    except Stopped:
        raise Reschedule from None


def run_on_cluster(jobs: list[Job], address: str) -> Generator[News, None, None]:
    """Dask gives the job of a worker that dies or leaves to another, which redoes the unfinished folder."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise LivefeatError("--scheduler needs Dask: install livefeat with its dask extra") from None
    for name in ("distributed", "distributed.client"):  # They would print tracebacks for what is told in one line.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise LivefeatError(f"no Dask scheduler answers at {address}") from error

    batch = f"livefeat-{uuid.uuid4().hex}"
    inbox: queue.SimpleQueue[tuple[int, Any]] = queue.SimpleQueue()
    with client:
        client.subscribe_topic(batch, lambda event: inbox.put(event[1]))
        running = {}
        for index, job in enumerate(jobs):
            assert job.folder
            job = replace(job, path=Path(os.path.abspath(job.path)), folder=Path(os.path.abspath(job.folder)))
            running[index] = client.submit(_remote_job, job, index, batch, key=f"{batch}-{index}")
            running[index].add_done_callback(lambda _, index=index: inbox.put((index, None)))
        while running:
            with suppress(queue.Empty):
                index, progress = inbox.get(timeout=REPORT_SECONDS)
                if index in running and progress:
                    yield index, Progress(**progress)
                elif index in running:
                    job = jobs[index]
                    try:
                        outcome = running.pop(index).result()
                    except KilledWorker:
                        outcome = Outcome("failed", f"{job.path}: every worker that took it died")
                    except Exception as error:
                        outcome = Outcome("failed", f"{job.path}: the cluster failed ({type(error).__name__})")
                    if outcome.status != "failed" and job.folder and read_summary(job.folder) is None:
                        outcome = Outcome("failed", f"{job.folder}: the worker's result is not here; share the storage")
                    yield index, outcome
            if client.status != "running":
                raise LivefeatError(f"the Dask scheduler at {address} went away; run the command again to go on")
