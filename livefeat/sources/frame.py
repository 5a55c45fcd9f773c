"""What every source yields."""

from dataclasses import dataclass

from livefeat.vision.picture import Picture


@dataclass(slots=True)
class Frame:
    index: int
    """Counted from 0 over all the frames that the source produced, dropped or skipped ones included."""
    time: float
    """Seconds from the source's first frame."""
    picture: Picture
    captured: float
    """`time.perf_counter()` when the frame arrived, for measuring lag."""
