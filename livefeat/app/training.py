"""Runs the stages of training in worker processes, and keeps each one's result so that it need not be fitted twice."""

import hashlib
import os
import signal
from collections.abc import Callable, Collection
from pathlib import Path

from livefeat.app.pool import Pool, WorkerDied
from livefeat.errors import LivefeatError
from livefeat.model_file import FORMAT, read_arrays
from livefeat.runs.atomic import write_file
from livefeat.training.dataset import Sources
from livefeat.training.stages import STAGES, run_stage

_MOST_WORKERS = 4
_ASSEMBLING = ("graphs", "calibration")
"""The stages that copy what others fitted, and so go stale with them. The rest only mined their negatives with it."""


def data_stamp(sources: Sources) -> str:
    """It changes when a label or a picture does."""
    digest = hashlib.sha256()
    for path in sources.files():
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def train(
    sources: Sources,
    cache: Path,
    data: str,
    *,
    seed: int,
    effort: float,
    redo: Collection[str],
    report: Callable[[str, float], None],
) -> bytes:
    """Fit the stages in `redo` and those that are not in the cache, and return the model file's content.

    `data` is the `data_stamp`.
    """
    stamp = hashlib.sha256(f"{FORMAT} {seed} {effort} {data}".encode()).hexdigest()[:12]
    files = {name: cache / f"{name}-{stamp}.npz" for name in STAGES}
    stale = {*redo, *(name for name, file in files.items() if not file.exists())}
    for name in _ASSEMBLING:
        if not stale.isdisjoint(STAGES[name].needs):
            stale.add(name)
            files[name].unlink(missing_ok=True)
    for name in STAGES.keys() - stale:
        report(name, 1.0)
    waiting = [name for name in STAGES if name in stale]

    def submit_ready() -> None:
        for name in [name for name in waiting if stale.isdisjoint(STAGES[name].needs)]:
            waiting.remove(name)
            pool.submit(
                name, run_stage, name, sources, {need: files[need] for need in STAGES[name].needs}, seed, effort
            )

    with Pool[str](min(os.cpu_count() or 1, _MOST_WORKERS)) as pool:
        submit_ready()
        for name, kind, value in pool:
            if kind == "error":
                raise _explained(name, value)
            if kind == "result":
                write_file(files[name], value, sync=True)
                stale.remove(name)
                submit_ready()
            report(name, value if kind == "progress" else 1.0)
    return read_arrays(files["calibration"])["model"].tobytes()


def _explained(stage: str, error: Exception) -> Exception:
    killed = isinstance(error, WorkerDied) and error.exitcode == -getattr(signal, "SIGKILL", 9)
    if killed or isinstance(error, MemoryError):
        return LivefeatError(f"the {stage} stage was killed or ran out of memory; each stage needs about 3 GB")
    return LivefeatError(f"the {stage} stage failed: {error}") if isinstance(error, WorkerDied) else error
