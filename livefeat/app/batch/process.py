"""Runs a list of jobs here, on local processes or on a cluster, and keeps track of how they are going."""

import os
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from functools import partial

from livefeat.app.batch.job import Job, News, Outcome, Progress, run_job, run_job_elsewhere
from livefeat.app.loop import usable_cores


def _weight(job: Job) -> float:
    """A guess at a job's cost: its bytes, and something for any job."""
    try:
        return os.path.getsize(job.path) + 100_000
    except OSError:
        return 1


def _run_on_processes(jobs: list[Job], count: int) -> Generator[News, None, None]:
    from livefeat.app.pool import Pool

    cores = max(usable_cores() // count, 1)
    with Pool[int](count) as pool:
        for index, job in enumerate(jobs):
            pool.submit(index, run_job_elsewhere, replace(job, cores=cores))
        for index, kind, value in pool:
            yield index, Outcome("failed", f"{jobs[index].path}: {value}") if kind == "error" else value


class Batch:
    """Another thread may read the attributes while `run` works."""

    def __init__(self, jobs: list[Job]) -> None:
        self.jobs = jobs
        self.outcomes: dict[int, Outcome] = {}
        self.running: dict[int, Progress] = {}
        self.last: Progress | None = None
        """The newest progress of any job while it was tracking."""
        self._weights = [_weight(job) for job in jobs]
        self._frames: dict[int, int] = {}
        self.frames = self._crops = 0
        self._weight_done = 0.0

    @property
    def crops(self) -> int:
        return self._crops + sum(progress.crops for progress in list(self.running.values()))

    @property
    def share(self) -> float | None:
        """Of all the work; None for a lone input of unknown length."""
        running = list(self.running.items())
        if len(self.jobs) == 1 and running:
            return running[0][1].share
        under_way = sum(self._weights[i] * (1 if now.exporting else now.share or 0) for i, now in running)
        return (self._weight_done + under_way) / sum(self._weights)

    def run(self, *, workers: int | None = None, scheduler: str | None = None) -> None:
        """Several jobs go to other processes, so that one that crashes its decoder cannot stop the rest.

        Jobs that print their records run here, in order.
        """
        if not scheduler and (len(self.jobs) == 1 or self.jobs[0].prints):
            for index, job in enumerate(self.jobs):
                self._hear(index, run_job(job, partial(self._hear, index)))
            return
        if scheduler:
            from livefeat.app.batch.cluster import run_on_cluster

            news = run_on_cluster(self.jobs, scheduler)
        else:
            news = _run_on_processes(self.jobs, min(workers or usable_cores(), len(self.jobs)))
        with closing(news):
            for index, item in news:
                self._hear(index, item)

    def _hear(self, index: int, news: Progress | Outcome) -> None:
        if isinstance(news, Outcome):
            self.running.pop(index, None)
            self.outcomes[index] = news
            self._weight_done += self._weights[index]
            if news.status == "done":
                self._count_frames(index, news.frames)
                self._crops += news.crops
        else:
            self.running[index] = news
            if not news.exporting:
                self.last = news
                self._count_frames(index, news.frames)

    def _count_frames(self, index: int, frames: int) -> None:
        self.frames += frames - self._frames.get(index, 0)
        self._frames[index] = frames
