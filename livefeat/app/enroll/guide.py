"""Tells the person at the camera what to do, until there is enough to enroll."""

from collections import Counter, deque
from collections.abc import Callable
from statistics import median
from typing import NamedTuple

from livefeat.app.enroll.checks import CHECKS
from livefeat.crops.quality import GOOD_EYE_DISTANCE, eye_distance
from livefeat.vision.face import Face, Pose

HOLD_SECONDS = 0.8
"""Good frames for this long complete a step."""
PATIENCE_SECONDS = 3.5
"""After good frames for this long a step is passed over: not everyone can turn their head, or come closer."""
HINT_SECONDS = 0.7
"""A hint is given for what fails in most frames of this time, so that a blink does not bring one up."""

LAST_PROMPT = "Smile, or say something"


class Step(NamedTuple):
    prompt: str
    met: Callable[[Face, Pose], bool]
    """Given the face, and its pose when it looked straight ahead: a camera is seldom level with the eyes."""


# A person who turns to their own left turns toward the right of the camera's image.
STEPS = (
    Step("Come a little closer", lambda face, _: eye_distance(face.points) >= GOOD_EYE_DISTANCE),
    Step("Look straight at the camera", lambda face, _: abs(face.pose.yaw) < 10),
    Step("Turn a little left", lambda face, ahead: face.pose.yaw > ahead.yaw + 10),
    Step("Turn a little right", lambda face, ahead: face.pose.yaw < ahead.yaw - 10),
    Step("Lift your chin a little", lambda face, ahead: face.pose.pitch > ahead.pitch + 6),
    Step("Lower your chin a little", lambda face, ahead: face.pose.pitch < ahead.pitch - 6),
)
_CLOSER, _AHEAD = 0, 1


class Guide:
    """Leads one person through `STEPS`."""

    def __init__(self) -> None:
        self.step = 0
        self.hint = CHECKS["no_face"].hint
        self._held = self._waited = 0.0
        self._before: float | None = None
        self._faults: deque[tuple[float, str]] = deque()
        self._poses_ahead: list[Pose] = []
        self._ahead = Pose(0.0, 0.0, 0.0)

    @property
    def done(self) -> bool:
        return self.step == len(STEPS)

    @property
    def progress(self) -> float:
        return (self.step + min(max(self._held / HOLD_SECONDS, self._waited / PATIENCE_SECONDS), 1.0)) / len(STEPS)

    def see(self, time: float, face: Face | None, failed: tuple[str, ...]) -> None:
        elapsed = 0.0 if self._before is None else min(time - self._before, 0.25)
        self._before = time
        if face and not failed and not self.done:
            self._advance(face, elapsed)
        self._faults.append((time, failed[0] if failed else ""))
        while self._faults[0][0] < time - HINT_SECONDS:
            self._faults.popleft()
        counts = Counter(fault for _, fault in self._faults if fault and CHECKS[fault].hint)
        if 2 * counts.total() > len(self._faults):
            self.hint = CHECKS[counts.most_common(1)[0][0]].hint
        elif face and not failed:
            self.hint = LAST_PROMPT if self.done else STEPS[self.step].prompt

    def _advance(self, face: Face, elapsed: float) -> None:
        met = STEPS[self.step].met(face, self._ahead)
        self._held += elapsed * met
        self._waited += elapsed
        if self.step == _AHEAD:
            self._poses_ahead.append(face.pose)
        if self._held >= HOLD_SECONDS or self._waited >= PATIENCE_SECONDS or (met and self.step == _CLOSER):
            if self.step == _AHEAD:
                self._ahead = Pose(*map(median, zip(*self._poses_ahead, strict=True)))
            self.step += 1
            self._held = self._waited = 0.0
