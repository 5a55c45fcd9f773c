"""A file's frames with their faces, for programs that own the loop."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from warnings import warn

from livefeat.app.tracking import tracker_for
from livefeat.runs.settings import Settings
from livefeat.sources.opening import open_file
from livefeat.sources.photo import PhotoFile
from livefeat.vision.face import Face
from livefeat.vision.landmarks import Array
from livefeat.vision.picture import Picture


@dataclass(eq=False)
class TrackedFrame:
    index: int
    """Counted from 0 over all of the file's frames."""
    time: float
    """Seconds from the file's first frame."""
    faces: list[Face]
    picture: Picture = field(repr=False)
    """Give this to `align`, which then converts only the crop's pixels."""

    @cached_property
    def image(self) -> Array:
        """The whole frame as (height, width, 3) BGR uint8, made on first use. It is yours to draw on."""
        return self.picture.bgr(0, 0, self.picture.width, self.picture.height).copy()


def track(
    path: str | os.PathLike[str],
    *,
    start: float = 0.0,
    end: float | None = None,
    every: int = 1,
    sequence_fps: float | None = None,
    model: str | os.PathLike[str] | None = None,
    max_faces: int = 8,
    min_face: float | None = None,
    smooth: bool = True,
) -> Iterator[TrackedFrame]:
    """Iterate over the frames of a video or photo, each with its faces, as `livefeat process` finds them.

    It takes every `every`th frame from `start` up to `end` seconds. With `sequence_fps`, `path` is a folder of
    numbered frames. A file that cannot be read raises InputError at once; a damaged one gives its readable frames
    and then a UserWarning.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must name a file, not be a {type(path).__name__}; for arrays use detect or Tracker")
    if not isinstance(every, int) or every < 1:
        raise ValueError(f"every must be a whole number from 1, not {every!r}")
    if not (start >= 0 and (end is None or end > start)):
        raise ValueError(f"start must be from 0 and before end, not {start!r} and {end!r}")
    if sequence_fps is not None and not sequence_fps > 0:
        raise ValueError(f"sequence_fps must be above 0, not {sequence_fps!r}")
    media = open_file(path, sequence_fps=sequence_fps)
    settings = Settings(None if model is None else os.fspath(model), max_faces, min_face, smooth)
    detect = tracker_for(settings, still=isinstance(media, PhotoFile))

    def frames() -> Iterator[TrackedFrame]:
        for frame in media.frames(start=start, end=end, every=every):
            yield TrackedFrame(frame.index, frame.time, detect(frame), frame.picture)
        for warning in media.warnings:
            warn(f"{media.path}: {warning}", stacklevel=2)

    return frames()
