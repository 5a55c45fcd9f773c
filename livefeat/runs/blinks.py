"""Finds blinks in the openness of tracked faces' eyes."""

from collections.abc import Iterable
from dataclasses import dataclass

from livefeat.vision.face import SHUT_BELOW, Face
from livefeat.vision.landmarks import LEFT_EYE, RIGHT_EYE

LONGEST_BLINK = 0.5
"""Seconds from the last frame with open eyes to the next. Anything longer is a glance down, or a rest."""
CLOSED_SHARE, REOPENED_SHARE = 0.55, 0.75
"""Of a face's usual openness, so that narrow eyes which hover about `SHUT_BELOW` do not blink."""
USUAL_SECONDS = 1.0
"""The time constant of the usual openness."""


@dataclass(slots=True)
class _Eyes:
    usual: float
    opened_at: float
    """The time of the last frame in which they were open."""
    closed: bool = False

    def update(self, time: float, openness: float) -> bool:
        since = time - self.opened_at
        if since > LONGEST_BLINK:
            self.usual, self.closed = openness, False
        elif openness < REOPENED_SHARE * self.usual:
            self.closed |= openness < min(SHUT_BELOW, CLOSED_SHARE * self.usual)
            return False
        self.usual += since / USUAL_SECONDS * (openness - self.usual)
        blinked, self.closed, self.opened_at = self.closed, False, time
        return blinked


class BlinkDetector:
    """A blink is a short closing of eyes that stay in view. Give it every frame of one recording, in order."""

    def __init__(self) -> None:
        self._eyes: dict[int, _Eyes] = {}

    def update(self, time: float, faces: Iterable[Face]) -> set[int]:
        """The ids of the faces whose eyes have just opened again after a blink."""
        blinked, earlier, self._eyes = set(), self._eyes, {}
        for face in faces:
            if face.visible[RIGHT_EYE] or face.visible[LEFT_EYE]:
                eyes = self._eyes[face.track] = earlier.get(face.track) or _Eyes(face.eye_openness, time)
                if eyes.update(time, face.eye_openness):
                    blinked.add(face.id)
        return blinked
