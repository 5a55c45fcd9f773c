"""The one result type that passes through every stage."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from livefeat.vision.landmarks import Array, face_unit

State = Literal["acquired", "tracked", "reacquired"]
SHUT_BELOW = 0.19
"""The eye openness under which the eyes count as shut."""


class Pose(NamedTuple):
    """Degrees. Yaw is positive toward the image's right, pitch is positive up, roll is positive clockwise."""

    yaw: float
    pitch: float
    roll: float


class Evidence(NamedTuple):
    """What the method saw, for display. All coordinates are in the frame."""

    regions: Array
    """(12, 4, 2) corners of each feature's confidence region: top left, top right, bottom right, bottom left."""
    likelihoods: Array
    """(12, n, n) how likely each position of a region is to be its feature; each map sums to one."""
    triplet: Array
    """(3, 2) the features that last acquired the face, or (2, 2) where only the eyes showed."""


@dataclass(slots=True, eq=False)
class Face:
    """One face in one frame. Coordinates are (x, y) pixels, with (0, 0) at the centre of the top-left pixel."""

    id: int
    """From 1. It follows one person within one `Tracker`, and means nothing outside it."""
    points: Array
    """(12, 2) float, in the order of `POINT_NAMES`. Hidden points are estimates."""
    visible: Array
    """(12,) bool; False where a point is covered or outside the frame."""
    score: float
    """The probability that this is a face, 0 to 1."""
    pose: Pose
    eye_openness: float
    """The gap between the lids over the eye's width: about 0.3 when open."""
    raw_points: Array
    """(12, 2) float: `points` before smoothing."""
    state: State = "acquired"
    """How the face was found in this frame: for the first time, from the previous frame, or after an absence."""
    evidence: Callable[[], Evidence] | None = field(default=None, repr=False)
    """Call it for what the method saw. None on a face read from a record."""

    @property
    def eyes_open(self) -> bool:
        return self.eye_openness >= SHUT_BELOW

    @property
    def size(self) -> float:
        """The face unit in pixels: about the distance between the eyes of a frontal face."""
        return float(face_unit(self.points))

    @property
    def box(self) -> tuple[float, float, float, float]:
        """An upright square from about the forehead to the chin, as xyxy. It may reach outside the frame."""
        x, y = ((self.points.min(axis=0) + self.points.max(axis=0)) / 2).tolist()
        half = 1.15 * self.size
        return x - half, y - half, x + half, y + half
