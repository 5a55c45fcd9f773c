"""The numbers by which decisions are taken. The calibration stage of training fits them on held-out data."""

from dataclasses import dataclass
from typing import NamedTuple

from livefeat.vision.landmarks import Array


@dataclass
class Thresholds:
    photo_place: float
    """The ranker's log odds from which a place is looked at in a group photo, or for a lost face."""
    video_place: float
    """The same in a video, which offers many chances, and beside a close-up."""
    scout_bias: float
    """What is added to the scout's log odds, so that it has as many false peaks over that bar as the ranker."""
    screened: float
    """The screening's log odds from which triplets are formed."""
    hopeless: float
    """The appearance model's log odds under which a badly registered face is not worth a second look."""
    photo_face: float
    """The acceptance from which a face is reported in a photo, or where one was just lost."""
    video_face: float
    """The acceptance from which a face starts a track anywhere else."""
    sure: float
    """The quick network's log odds over which the careful one is not asked."""
    doubled: float
    """Its log odds of a double exposure over which the careful one is asked all the same."""
    kept: float
    """The careful network's log odds under which a tracked face is lost."""
    blended: float
    """The log odds of a double exposure over which a face begins to count as one."""
    unblended: float
    """Those under which it ceases to."""
    changed: float
    """The difference between two views, over their contrast, under which they cannot show two people."""
    same_person: float
    """The cosine between two descriptors over which they are joined."""
    same_place: float
    """The same for a poorly seen face that follows another in its place."""
    same_enrollment: float
    """The same for photos that are said to show one person."""
    stranger: float
    """The cosine under which even a poor view is taken for someone else."""


class Signs(NamedTuple):
    """What speaks for or against a newly fitted face."""

    place_odds: float
    feature_odds: float
    triplet_support: float
    face_odds: float
    visible_share: float
    log_error: float
    upright: float
    """The cosine of the roll."""


@dataclass
class LogisticRegression:
    weights: Array
    bias: float

    def log_odds(self, signs: Array | Signs) -> Array:
        """(...) of signs (..., n)."""
        return signs @ self.weights + self.bias
