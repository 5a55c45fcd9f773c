"""Runs the stages of training in worker processes, and keeps each one's result so that it need not be fitted twice."""

import hashlib
import multiprocessing
import os
import signal
from collections.abc import Callable, Collection
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

from livefeat.errors import LivefeatError
from livefeat.labels import read_labels
from livefeat.model_file import FORMAT, encode_parts, read_parts
from livefeat.runs.atomic import write_file
from livefeat.training.dataset import background_files
from livefeat.training.stages import STAGES, run_stage


def data_stamp(faces: Path, backgrounds: Path) -> str:
    """It changes when a label or a picture does."""
    digest = hashlib.sha256()
    for path in (faces / "labels.csv", *read_labels(faces).images, *background_files(backgrounds)):
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def _work(pipe: Connection, arguments: Any) -> None:
    """A worker's whole life. It sends shares of progress, and then the stage's file or an error."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        pipe.send(run_stage(pipe.send, *arguments))
    except LivefeatError as error:
        pipe.send(error)


def train(
    faces: Path,
    backgrounds: Path,
    cache: Path,
    data: str,
    *,
    seed: int,
    effort: float,
    redo: Collection[str],
    report: Callable[[str, float], None],
) -> bytes:
    """Fit the stages that are not in the cache, and return the model file's content.

    `data` is the `data_stamp`. The stages in `redo` are fitted again, and with them `refinement` if it weighs one of
    them. The others stand: they only mined their negatives with the earlier ones.
    """
    stamp = hashlib.sha256(f"{FORMAT} {seed} {effort} {data}".encode()).hexdigest()[:12]
    files = {name: cache / f"{name}-{stamp}.npz" for name in STAGES}
    stale = {*redo, *(name for name, file in files.items() if not file.exists())}
    if stale & set(STAGES["refinement"].needs):
        stale.add("refinement")
        files["refinement"].unlink(missing_ok=True)
    waiting = [name for name in STAGES if name in stale]
    for name in STAGES.keys() - stale:
        report(name, 1.0)

    context = multiprocessing.get_context("spawn")
    running: dict[Any, tuple[str, multiprocessing.process.BaseProcess]] = {}
    try:
        while stale:
            ready = [name for name in waiting if stale.isdisjoint(STAGES[name].needs)]
            for name in ready[: min(os.cpu_count() or 1, 3) - len(running)]:
                receiver, sender = context.Pipe(duplex=False)
                needs = [files[need] for need in STAGES[name].needs]
                worker = context.Process(target=_work, args=(sender, (name, faces, backgrounds, needs, seed, effort)))
                worker.start()
                sender.close()
                running[receiver] = name, worker
                waiting.remove(name)
            for pipe in wait(list(running)):
                name, message = running[pipe][0], _receive(pipe, running[pipe][0])
                if isinstance(message, bytes):
                    write_file(files[name], message)
                    running.pop(pipe)[1].join()
                    stale.remove(name)
                report(name, 1.0 if isinstance(message, bytes) else message)
    finally:
        for _, process in running.values():
            process.kill()
            process.join()
    return encode_parts({key: part for file in files.values() for key, part in read_parts(file).items()})


def _receive(pipe: Any, name: str) -> float | bytes:
    try:
        message = pipe.recv()
    except EOFError:
        raise LivefeatError(f"the process that fits the {name} stage died; each stage needs about 2 GB") from None
    if isinstance(message, LivefeatError):
        raise message
    return message
