"""Enrollment frame by frame, with a hint for the person at the camera."""

import math
import os
from time import perf_counter
from typing import Any, Self

from livefeat.app.api import Image
from livefeat.app.enroll.checks import lone_face
from livefeat.app.enroll.collect import Collector
from livefeat.app.enroll.draft import Draft, Options
from livefeat.app.enroll.guide import Guide
from livefeat.app.enroll.manifest import Crop, Enrollment
from livefeat.app.enroll.report import Report
from livefeat.app.enroll.video import save_person, tracker_of
from livefeat.sources.frame import Frame
from livefeat.sources.photo import to_picture
from livefeat.vision.face import Face

RESTART_HINT = "Someone new is in view: starting again"
_RESTART_SECONDS = 2.5
_CHOICE_SECONDS = 0.3
"""How often the crops are chosen anew."""
_PICKED_SECONDS = 6.0
"""How long a picked person is waited for."""


class Enroller:
    """Enrolls whoever is alone at a camera, and stays with them. If someone else takes their place, it starts again.

    The keywords are those of `enroll`; `source` is the name that the manifest gives the camera. Use it in a `with`
    block: leaving that without `save` keeps nothing.
    """

    def __init__(self, name: str, out: str | os.PathLike[str], *, source: str = "camera", **options: Any) -> None:
        self._draft = Draft(name, out, Options(**options))
        try:
            self.tracker = tracker_of(self._draft)
        except BaseException:
            self.close()
            raise
        self.faces: list[Face] = []
        """In the newest frame."""
        self.crops: list[Crop] = []
        """The new crops that are chosen so far."""
        self.person: int | None = None
        """The id of the face that is being enrolled."""
        self._collector, self._guide = Collector(source, self._draft.framing), Guide()
        self._time = self._chosen_at = self._restarted_until = self._picked_until = -math.inf

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def hint(self) -> str:
        """What the person should do now."""
        return RESTART_HINT if self._time < self._restarted_until else self._guide.hint

    @property
    def enough(self) -> bool:
        """Whether there are enough crops to save."""
        return len(self.crops) >= self._draft.needed

    @property
    def done(self) -> bool:
        """Whether the person has been through every pose, too."""
        return self._guide.done and self.enough

    @property
    def progress(self) -> float:
        """From 0 to 1."""
        return min(self._guide.progress, 1.0 if self.enough else 0.9)

    def update(self, image: Image, time: float) -> str:
        """Take in the next frame, which must not be mirrored, and give the hint. `time` is in seconds."""
        frame = Frame(index=self._collector.frames, time=time, picture=to_picture(image), captured=perf_counter())
        self.add(frame, self.tracker.update(frame))
        return self.hint

    def add(self, frame: Frame, faces: list[Face]) -> None:
        """As `update`, for a frame that has been through `tracker`."""
        self.faces, self._time = faces, frame.time
        failures = self._collector.add(frame, faces)
        if face := self._subject(faces):
            self._guide.see(frame.time, face, failures[face.id])
        else:
            waiting = frame.time < self._picked_until or lone_face(faces)
            self._guide.see(frame.time, None, ("no_face" if not faces else "other" if waiting else "several",))
        if self.person is not None and frame.time - self._chosen_at >= _CHOICE_SECONDS:
            person = self._collector.people().get(self.person)
            self._chosen_at, self.crops = frame.time, self._draft.choose(person.candidates() if person else [])

    def pick(self, face_id: int) -> None:
        """Enroll this one of `faces`, alone or not."""
        if face_id not in [face.id for face in self.faces]:
            raise ValueError(f"no face in view has the id {face_id!r}")
        if face_id != self.person:
            self._start(face_id)
        self._picked_until = self._time + _PICKED_SECONDS

    def save(self) -> Enrollment:
        """Write the enrollment. Raises EnrollmentError if the crops are too few, or show a stranger to `add`."""
        person = self._collector.people().get(self.person or 0)
        if person:
            longest = max(person.tracks, key=lambda track: track.frames)
            regrouped = self._collector.people(self.tracker.regroup()).values()
            person = next(person for person in regrouped if longest in person.tracks)
        report = Report("frame")
        if person is None:
            report.failures["several"] = self._collector.frames - self._collector.empty_frames
        return save_person(self._draft, self._collector, person, report)

    def close(self) -> None:
        self._draft.close()

    def _subject(self, faces: list[Face]) -> Face | None:
        """Settle who is being enrolled, and give their face if it is in view."""
        face, alone = next((face for face in faces if face.id == self.person), None), lone_face(faces)
        if self._time < self._picked_until:
            if face:
                self._picked_until = self._time + _PICKED_SECONDS
        elif alone and alone is not face:
            # A newcomer takes over with their first good crop, so that a false alarm or a passer-by undoes nothing.
            if not self.crops or self._collector.people()[alone.id].candidates():
                if self.crops:
                    self._restarted_until = self._time + _RESTART_SECONDS
                self._start(alone.id)
                return alone
        elif face and not alone and not self.crops:
            self._start(None)
            return None
        return face

    def _start(self, face_id: int | None) -> None:
        self.person, self._guide, self.crops = face_id, Guide(), []
