"""Real-time facial feature tracking and aligned face crops."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from livefeat.app.api import TrackedFrame, track
    from livefeat.crops.align import align
    from livefeat.errors import LivefeatError
    from livefeat.runs.records import Record, Run, load_run
    from livefeat.tracking.tracker import Tracker, detect
    from livefeat.vision.face import Face
    from livefeat.vision.landmarks import POINT_NAMES

__version__ = "0.1.0"
__all__ = [
    "POINT_NAMES",
    "Face",
    "LivefeatError",
    "Record",
    "Run",
    "TrackedFrame",
    "Tracker",
    "align",
    "detect",
    "load_run",
    "track",
]

# Loaded on first use, so that the command line can set thread counts before NumPy starts.
_HOMES = {
    "POINT_NAMES": "vision.landmarks",
    "Face": "vision.face",
    "LivefeatError": "errors",
    "Record": "runs.records",
    "Run": "runs.records",
    "TrackedFrame": "app.api",
    "Tracker": "tracking.tracker",
    "align": "crops.align",
    "detect": "tracking.tracker",
    "load_run": "runs.records",
    "track": "app.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'livefeat' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"livefeat.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
