"""The one result type that passes through every stage."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from livefeat.vision.geometry import Similarity
from livefeat.vision.landmarks import POINT_NAMES, Array, face_unit

State = Literal["acquired", "tracked", "reacquired"]
SHUT_BELOW = 0.12
"""The eye openness under which the eyes count as shut."""


class Pose(NamedTuple):
    """Degrees. Yaw is positive toward the image's right, pitch is positive up, roll is positive clockwise."""

    yaw: float
    pitch: float
    roll: float


class Openness(NamedTuple):
    """The gap between the lids, or between the lips, over the width. Right is the person's right."""

    right_eye: float
    left_eye: float
    mouth: float


class Origin(NamedTuple):
    """How a track was acquired. Coordinates are in the frame in which that happened."""

    peaks: Sequence[tuple[float, complex, float]]
    """The log odds, the centre as x + iy, and the face unit of each peak of that search, the best first."""
    triplet: Array
    """(3, 2) the features that won."""
    pruned: Array
    """(n, 3, 2) the triplets at that place which the confidence regions ruled out."""


def _rounded(values: Pose | Openness, digits: int) -> dict[str, float]:
    return {name: round(float(value), digits) for name, value in zip(values._fields, values, strict=True)}


class Evidence(NamedTuple):
    """What the method saw, for display. All coordinates are in the frame."""

    viewpoint: Similarity
    """The map from face space to the frame through which the face was looked at."""
    regions: Array
    """(12, 4, 2) corners of each feature's confidence region: top left, top right, bottom right, bottom left."""
    likelihoods: Array
    """(12, n, n) how likely each position of a region is to be its feature; each map sums to one."""
    origin: Origin


@dataclass(slots=True, eq=False, kw_only=True, repr=False)
class Face:
    """One face in one frame. Coordinates are (x, y) pixels, with (0, 0) at the centre of the top-left pixel."""

    id: int
    """The person, from 1. It means nothing outside one `Tracker` or run."""
    track: int
    """The unbroken run of frames that this sighting belongs to, from 1. A person has one or more."""
    points: Array
    """(12, 2) float, in the order of `POINT_NAMES`. Hidden points are estimates."""
    visible: Array
    """(12,) bool; False where a point is covered, on the far side of the head, or outside the frame."""
    score: float
    """The probability that this is a face, 0 to 1."""
    pose: Pose
    eye_openness: float
    """The gap between the lids over the eye's width: about 0.3 when open."""
    openness: Openness | None = None
    """Each eye's and the mouth's. None on a face from a record that lacks them."""
    raw_points: Array | None = None
    """(12, 2) float: `points` before smoothing. None on a face from a record."""
    state: State = "acquired"
    """How the face was found in this frame: for the first time, from the previous frame, or after an absence."""
    blended: bool = False
    """Whether the picture is a double exposure, as in a cross-fade. Such a face gives no crop."""
    landmark_source: Callable[[], Array] | Array | None = None
    """The landmarks, or what works them out on first use."""
    evidence: Callable[[], Evidence] | None = None
    """Call it for what the method saw. None on a face from a record."""

    def __repr__(self) -> str:
        x, y = self.points.mean(axis=0)
        return f"<Face {self.id} at ({x:.0f}, {y:.0f}), size {self.size:.0f}, score {self.score:.2f}>"

    @property
    def landmarks(self) -> Array | None:
        """(68, 2) float, in iBUG's order. None on a face from a record that lacks them."""
        if callable(self.landmark_source):
            self.landmark_source = self.landmark_source()
        return self.landmark_source

    def point(self, name: str) -> Array:
        """(2,) one of `points`, by its name in `POINT_NAMES`."""
        if name not in POINT_NAMES:
            raise ValueError(f"no point is named {name!r}; choose from {', '.join(POINT_NAMES)}")
        return self.points[POINT_NAMES.index(name)]

    def to_dict(self, *, landmarks: bool = False) -> dict[str, Any]:
        """Plain JSON types, named and rounded as in a run's track.jsonl. The 68 landmarks come only on request."""
        plain = {
            "id": int(self.id),
            "track": int(self.track),
            "points": self.points.astype(float).round(2).tolist(),
            "visible": self.visible.tolist(),
            "box": [round(float(edge), 2) for edge in self.box],
            "score": round(float(self.score), 4),
            "pose": _rounded(self.pose, 1),
            "eye_openness": round(float(self.eye_openness), 3),
            "openness": self.openness and _rounded(self.openness, 3),
            "state": self.state,
            "blended": bool(self.blended),
        }
        if landmarks:
            plain["landmarks"] = None if self.landmarks is None else self.landmarks.astype(float).round(2).tolist()
        return plain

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
        x, y = ((min(values) + max(values)) / 2 for values in self.points.T.tolist())
        half = 1.15 * self.size
        return x - half, y - half, x + half, y + half
