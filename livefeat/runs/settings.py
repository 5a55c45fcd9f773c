"""The choices that decide what a run holds."""

from dataclasses import dataclass
from typing import Literal

from livefeat.tracking.tracker import MAX_FACES


@dataclass(frozen=True)
class Settings:
    """Stored in summary.json under these names. A later release may add fields, with today's behaviour as default."""

    model: str | None = None
    max_faces: int = MAX_FACES
    min_face: float | None = None
    smooth: bool = True
    start: float = 0.0
    end: float | None = None
    every: int = 1
    sequence_fps: float | None = None
    """Set when the input is a folder of numbered frames."""
    preset: str = "arcface"
    size: int | None = None
    margin: float = 0.0
    crops: Literal["all", "none"] | int = "all"
    """A number keeps that many of each person's best crops."""
    keep_hidden: bool = False
    crop_format: str = "jpg"
    quality: int = 95
    landmarks: bool = False
    """Whether the records carry the 68 landmarks."""
    video_track: int | None = None
