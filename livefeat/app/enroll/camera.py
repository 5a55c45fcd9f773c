"""Enrollment at a camera or stream, with the person guided in the window and the console."""

from time import perf_counter

from livefeat.app.enroll.checks import CHECKS
from livefeat.app.enroll.enroller import Enroller
from livefeat.app.enroll.manifest import Crop, Enrollment
from livefeat.app.loop import TrackingLoop
from livefeat.app.monitor import POLL_SECONDS, Monitor
from livefeat.display.console import Dashboard, Status
from livefeat.display.preview import Preview
from livefeat.display.sheet import thumbnail
from livefeat.display.window import Window
from livefeat.errors import LivefeatError
from livefeat.sources.source import Source
from livefeat.vision.landmarks import Array

KEYS = (
    ("q", "cancel"),
    ("enter", "finish now"),
    ("n", "next person"),
    ("space", "pause"),
    ("m", "mirror"),
    ("f", "full screen"),
)


class Cancelled(LivefeatError):
    """The user gave up in the window."""


class GuidedEnrollment:
    def __init__(self, enroller: Enroller, source: Source, window: Window | None, *, mirrored: bool) -> None:
        self._enroller, self._source = enroller, source
        self._loop = TrackingLoop(source, enroller.tracker)
        self._monitor = Monitor(source, self._loop, enroller.tracker, window, Preview(mirrored=mirrored), KEYS)
        self._thumbnails: dict[Crop, Array] = {}

    def run(self, timeout: float) -> Enrollment:
        """Until the person is done, `timeout` seconds have passed without a pause, or the source ends."""
        enroller, monitor, before = self._enroller, self._monitor, perf_counter()
        with self._loop, Dashboard(self._source.name, self._status):
            for results in self._loop.poll(POLL_SECONDS):
                for frame, faces in results:
                    enroller.add(frame, faces)
                monitor.hint = self._hint()
                key = monitor.show(results, progress=enroller.progress, crops=self._chosen())
                now = perf_counter()
                timeout, before = timeout - (0 if self._source.paused else now - before), now
                if key == "q":
                    raise Cancelled("Cancelled. Nothing was saved.")
                if enroller.done or timeout <= 0 or (key == "enter" and enroller.enough):
                    break
                if key == "enter":
                    monitor.flash("There are not enough good crops yet")
                elif key == "n":
                    self._pick_next()
            monitor.hint = ""
        return enroller.save()

    def _hint(self) -> str:
        if self._enroller.hint == CHECKS["several"].hint and self._monitor.window:
            return "Several people are in view: press n to pick one"
        return self._enroller.hint

    def _chosen(self) -> list[Array]:
        known = self._thumbnails
        self._thumbnails = {c: known[c] if c in known else thumbnail(c.image) for c in self._enroller.crops}
        return list(self._thumbnails.values())

    def _pick_next(self) -> None:
        if ids := sorted(face.id for face in self._enroller.faces):
            self._enroller.pick(next((face for face in ids if face > (self._enroller.person or 0)), ids[0]))
            self._monitor.flash(f"Enrolling face {self._enroller.person}")

    def _status(self) -> Status:
        status = self._monitor.status()
        status.crops, status.progress, status.steady = len(self._enroller.crops), self._enroller.progress, False
        return status
