"""Runs a list of jobs here, on local processes or on a cluster, and keeps track of how they are going."""

import os
from contextlib import closing
from dataclasses import replace

from livefeat.app.batch.job import Job, Outcome, Progress, run_job
from livefeat.app.loop import usable_cores


def _weight(job: Job) -> float:
    """A guess at a job's cost: its bytes, and something for any job."""
    try:
        return os.path.getsize(job.path) + 100_000
    except OSError:
        return 1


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
        """Several jobs always go to other processes, so that one that crashes its decoder cannot stop the rest."""
        if len(self.jobs) == 1 and not scheduler:
            self._hear(0, run_job(self.jobs[0], lambda progress: self._hear(0, progress)))
            return
        from livefeat.app.batch.pool import run_on_processes

        if scheduler:
            from livefeat.app.batch.cluster import run_on_cluster

            news = run_on_cluster([replace(job, threads=1) for job in self.jobs], scheduler)
        else:
            count = min(workers or usable_cores(), len(self.jobs))
            threads = max(usable_cores() // count, 1)
            news = run_on_processes([replace(job, threads=threads) for job in self.jobs], count)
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
                self._count_frames(index, news.stats.frames)

    def _count_frames(self, index: int, frames: int) -> None:
        self.frames += frames - self._frames.get(index, 0)
        self._frames[index] = frames
