"""Whether a finished run is still what a command would make."""

import os
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

from livefeat import __version__
from livefeat.bundled import MODEL
from livefeat.runs.run import Run
from livefeat.runs.settings import Settings
from livefeat.sources.inputs import fingerprint

_FOR_VIDEO_ONLY = ("smooth", "start", "end", "every", "sequence_fps", "video_track")


def model_fingerprint(settings: Settings) -> str:
    path = Path(settings.model or MODEL)
    return _fingerprint(path, os.stat(path).st_mtime_ns)


@lru_cache(maxsize=1)
def _fingerprint(path: Path, modified: int) -> str:
    return fingerprint(path)


def differences(run: Run, settings: Settings, input_fingerprint: str) -> list[str]:
    """A clause for each thing that has changed since."""
    summary = run.summary
    if summary["livefeat"] != __version__:
        return [f"livefeat {summary['livefeat']} made it, and this is {__version__}"]
    changes = []
    if summary["input"]["fingerprint"] != input_fingerprint:
        changes.append(f"{summary['input']['name']} has changed")
    if summary["model_fingerprint"] != model_fingerprint(settings):
        changes.append("the model has changed")
    before = asdict(run.settings)
    ignored = ("model", *(_FOR_VIDEO_ONLY if summary["input"]["kind"] == "photo" else ()))
    for name, value in asdict(settings).items():
        if name not in ignored and before[name] != value:
            was, now = ("the default" if each is None else each for each in (before[name], value))
            changes.append(f"{name.replace('_', ' ')} was {was} and is now {now}")
    if not changes and (damage := run.damage()):
        changes.append(damage)
    return changes
