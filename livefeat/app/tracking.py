"""The detect stage that a run's settings ask for."""

from collections.abc import Callable

from livefeat.runs.settings import Settings
from livefeat.sources.frame import Frame
from livefeat.tracking.tracker import Tracker, detect
from livefeat.vision.face import Face


def tracker_for(settings: Settings, *, still: bool = False) -> Callable[[Frame], list[Face]]:
    """A function from each frame to its faces. A still picture gets the whole search at once."""
    model, max_faces, min_face = settings.model, settings.max_faces, settings.min_face
    if still:
        return lambda frame: detect(frame.picture, model=model, max_faces=max_faces, min_face=min_face)
    tracker = Tracker(model=model, max_faces=max_faces, min_face=min_face, smooth=settings.smooth)
    return lambda frame: tracker.update(frame.picture, frame.time)


def check_model(settings: Settings) -> None:
    """Raise ModelError once, before a batch would for every input."""
    tracker_for(settings)
