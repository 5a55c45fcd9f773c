"""The tracker that a run's settings ask for."""

from livefeat.runs.settings import Settings
from livefeat.sources.frame import Frame
from livefeat.tracking.people import Grouping
from livefeat.tracking.tracker import Tracker, detect
from livefeat.vision.face import Face


class FrameTracker:
    """Finds the faces in a source's frames. A `still` picture gets the whole search at once."""

    def __init__(self, settings: Settings, *, still: bool = False) -> None:
        self._settings, self._still = settings, still
        self._tracker = Tracker(
            model=settings.model, max_faces=settings.max_faces, min_face=settings.min_face, smooth=settings.smooth
        )
        self._full_frames = 0
        self._reacquire = False

    def update(self, frame: Frame) -> list[Face]:
        settings = self._settings
        if self._reacquire:
            self._reacquire = False
            self._tracker.reacquire()
        if self._still:
            faces = detect(
                frame.picture, model=settings.model, max_faces=settings.max_faces, min_face=settings.min_face
            )
        else:
            faces = self._tracker.update(frame.picture, frame.time)
        if len(faces) >= settings.max_faces:
            self._full_frames += 1
        return faces

    def reacquire(self) -> None:
        """Find every face anew in the next frame. Any thread may ask."""
        self._reacquire = True

    def regroup(self) -> Grouping | None:
        """The people, with all the evidence. In a still picture each face is a person already."""
        return None if self._still else self._tracker.regroup()

    @property
    def warnings(self) -> list[str]:
        if not self._full_frames:
            return []
        where = "" if self._still else f" in {self._full_frames:,} of the frames"
        limit = self._settings.max_faces
        return [f"the limit of --max-faces {limit} was reached{where}: any further faces were left out"]
