"""Enrollment at a camera or stream, with the person guided in the window and the console."""

from time import perf_counter

from livefeat.app.enroll.collect import GONE_SECONDS, Collector, Person
from livefeat.app.enroll.files import Goal, Harvest, face_finder, harvest_of, thumbnails
from livefeat.app.enroll.guide import HINTS, Guide
from livefeat.app.enroll.store import Crop
from livefeat.app.watch import Watch
from livefeat.display.console import Status
from livefeat.display.preview import Preview
from livefeat.display.window import Window
from livefeat.sources.frame import Frame
from livefeat.sources.source import Source
from livefeat.vision.face import Face
from livefeat.vision.landmarks import Array

_CHOICE_SECONDS = 0.3


class GuidedEnrollment(Watch):
    """Enrolls whoever is at the camera. If someone else takes their place, it starts again."""

    keys = "q cancel   enter finish now   n next person   space pause   m mirror"

    def __init__(
        self, source: Source, goal: Goal, window: Window | None, *, mirrored: bool = True, timeout: float = 60.0
    ) -> None:
        super().__init__(source, face_finder(goal.model), window, Preview(mirrored=mirrored))
        self._goal, self._timeout = goal, timeout
        self._collector, self._guide = Collector(source.name, goal.framing), Guide()
        self._subject: Person | None = None
        self._chosen: list[Crop] = []
        self._thumbnails: list[Array] = []
        self._chosen_at = self._picked_at = 0.0
        self._ticked = perf_counter()
        self._cancelled = False

    def harvest(self) -> Harvest | None:
        """Run until there is enough, the time is up or the source ends. None if the user cancels."""
        self.run(self._write)
        return None if self._cancelled else harvest_of(self._collector, self._subject, self._goal)

    def note(self) -> str:
        prompt = self._guide.prompt
        if prompt == HINTS["several"] and self.window:
            prompt = "Several people are in view: press n to pick one"
        return super().note() or ("" if self.stop.is_set() else prompt)

    def status(self) -> Status:
        status = super().status()
        status.crops, status.progress, status.steady = len(self._chosen), self._progress(), False
        return status

    def decorations(self) -> tuple[float | None, list[Array] | None]:
        return self._progress(), self._thumbnails

    def tick(self) -> None:
        now = perf_counter()
        self._timeout -= 0 if self.source.paused else now - self._ticked
        self._ticked = now
        if self._timeout <= 0:
            self.stop.set()

    def press(self, key: str) -> None:
        if key in "\r\n":
            if len(self._chosen) >= self._goal.needed:
                self.stop.set()
            else:
                self.flash("There are not enough good crops yet")
        elif key == "n":
            if ids := sorted(face.id for face in (self.shown.faces if self.shown else ())):
                self._picked_at = self.stats.time
                self._collector.picked = next((id_ for id_ in ids if id_ > (self._collector.picked or 0)), ids[0])
                self.flash(f"Enrolling face {self._collector.picked}")
        else:
            self._cancelled |= key == "q"
            super().press(key)

    def _progress(self) -> float:
        return min(self._guide.progress, 1.0 if len(self._chosen) >= self._goal.needed else 0.9)

    def _write(self, frame: Frame, faces: list[Face]) -> None:
        if self.stop.is_set():
            return
        collector = self._collector
        face, failed = collector.see(frame, faces)
        if face:
            self._picked_at = frame.time
        elif frame.time - self._picked_at > GONE_SECONDS:
            collector.picked = None
        # A newcomer takes over with their first good crop, so that a false alarm or a passer-by undoes nothing.
        if face and (current := collector.people[face.id]) is not self._subject and (current.pool or not self._chosen):
            if self._chosen:
                self.flash("Someone new is in view: starting again")
            self._subject, self._guide, self._chosen, self._thumbnails = current, Guide(), [], []
            collector.kept = current
        stranger = face and self._subject and face.id != self._subject.id
        self._guide.see(frame.time, face, (*failed, "other") if stranger else failed)
        if self._subject and frame.time - self._chosen_at >= _CHOICE_SECONDS:
            self._chosen_at, chosen = frame.time, self._goal.choose(self._subject.candidates())
            if chosen != self._chosen:
                self._chosen, self._thumbnails = chosen, thumbnails(chosen)
            if self._guide.done and len(chosen) >= self._goal.needed:
                self.stop.set()
