"""Finds the whole of a dissolve, of which only the middle is plainly a double exposure."""

from collections import Counter
from collections.abc import Sequence

from livefeat.vision.face import Face

_LEAST_REACH = 2


class Dissolves:
    """A dissolve is a run of blended frames with which a track ends or begins, and as many again on either side."""

    def __init__(self) -> None:
        self.frames: set[int] = set()
        """Counted from 0 over the frames that were given."""
        self._frame = -1
        self._blended: Counter[int] = Counter()
        """For each track of the last frame, how many frames in a row it had been blended."""
        self._born_blended: set[int] = set()

    def update(self, faces: Sequence[Face]) -> None:
        self._frame += 1
        before = self._blended
        self._blended = Counter({face.track: before[face.track] + 1 if face.blended else 0 for face in faces})
        self._born_blended.update(face.track for face in faces if face.blended and face.track not in before)
        for track, length in before.items():
            if length and not self._blended[track]:
                if track not in self._blended or track in self._born_blended:
                    reach = max(length, _LEAST_REACH)
                    self.frames.update(range(self._frame - length - reach, self._frame + reach))
                self._born_blended.discard(track)
