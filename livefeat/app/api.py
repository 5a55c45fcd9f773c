"""The public functions, which take pictures and sources in every form that a caller may hold."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from warnings import warn

import PIL.Image

from livefeat.app.tracking import FrameTracker
from livefeat.crops import align as alignment
from livefeat.crops import quality
from livefeat.display.overlay import annotated
from livefeat.runs.settings import Settings
from livefeat.sources.opening import open_source
from livefeat.sources.photo import to_picture
from livefeat.tracking import tracker
from livefeat.vision.face import Face
from livefeat.vision.landmarks import Array
from livefeat.vision.picture import Picture

Image = str | os.PathLike[str] | PIL.Image.Image | Array | Picture
"""A photo's path, a PIL image, a uint8 array of grey, BGR or BGRA pixels, or a `TrackedFrame.picture`."""


@dataclass(eq=False)
class TrackedFrame:
    index: int
    """Counted from 0 over all of the source's frames, skipped ones too."""
    time: float
    """Seconds from the source's first frame."""
    faces: list[Face]
    picture: Picture = field(repr=False)
    """Give this to `align` or `assess`, which then convert only the pixels that they need."""

    @cached_property
    def image(self) -> Array:
        """The whole frame as (height, width, 3) BGR uint8, made on first use. It is yours to draw on."""
        return self.picture.bgr(0, 0, self.picture.width, self.picture.height).copy()

    def __getstate__(self) -> dict[str, Any]:
        """What is made on demand is made now, since the decoder and the model stay behind."""
        faces = [replace(face, landmark_source=face.landmarks, evidence=None) for face in self.faces]
        return vars(self) | {"faces": faces, "image": self.image}


def detect(
    image: Image,
    *,
    model: str | os.PathLike[str] | None = None,
    max_faces: int = tracker.MAX_FACES,
    min_face: float | None = None,
) -> list[Face]:
    """The faces in one picture, the surest first, with ids from 1.

    `model` is the path of a model of your own. `min_face` is the smallest face to search for, as `Face.size`.
    """
    faces = tracker.detect(to_picture(image), model=model, max_faces=max_faces, min_face=min_face)
    if len(faces) == max_faces == tracker.MAX_FACES:
        warn(f"the limit of max_faces={max_faces} was reached: any further faces were left out", stacklevel=2)
    return faces


def align(image: Image, face: Face, preset: str = "arcface", *, size: int | None = None, margin: float = 0.0) -> Array:
    """The face cut from its picture, upright, as (side, side, 3) BGR uint8.

    `preset` is "arcface" (112 px), "dlib" (150 px) or "portrait" (256 px). `size` gives the same framing at another
    side. `margin` widens the view by that share of its width on every side.
    """
    return alignment.align(to_picture(image), face, preset, size=size, margin=margin)


def assess(image: Image, face: Face) -> quality.Quality:
    """How well the face would serve a recogniser: its `score`, the checks that `failed`, and their `measures`."""
    return quality.assess(to_picture(image), face)


def draw(image: Image, faces: Iterable[Face]) -> Array:
    """A copy of the picture, as BGR uint8, with each face's contours, points, pose axes and id."""
    return annotated(to_picture(image), faces)


def track(
    path: str | os.PathLike[str] | int,
    *,
    start: float = 0.0,
    end: float | None = None,
    every: int = 1,
    sequence_fps: float | None = None,
    video_track: int | None = None,
    model: str | os.PathLike[str] | None = None,
    max_faces: int = tracker.MAX_FACES,
    min_face: float | None = None,
    smooth: bool = True,
) -> Iterator[TrackedFrame]:
    """Iterate over the frames of a video, a photo, a camera (by number) or a stream, each with its faces.

    It takes every `every`th frame from `start` up to `end` seconds. With `sequence_fps`, `path` is a folder of
    numbered frames. A camera or stream gives its newest frame each time, and is released when the loop is left.
    A file that cannot be read raises InputError at once; a damaged one gives its readable frames and a UserWarning.
    """
    if isinstance(path, bool) or not isinstance(path, str | os.PathLike | int):
        kind = type(path).__name__
        raise TypeError(
            f"path must name a file, a camera or a stream, not be a {kind}; for arrays use detect or Tracker"
        )
    if not isinstance(every, int) or every < 1:
        raise ValueError(f"every must be a whole number from 1, not {every!r}")
    if not (start >= 0 and (end is None or end > start)):
        raise ValueError(f"start must be from 0 and before end, not {start!r} and {end!r}")
    if sequence_fps is not None and not sequence_fps > 0:
        raise ValueError(f"sequence_fps must be above 0, not {sequence_fps!r}")
    if isinstance(path, str) and (os.path.isfile(path) or os.path.isdir(path)):
        path = Path(path)  # "0001" is a camera only where nothing has that name
    source = open_source(path, sequence_fps=sequence_fps, video_track=video_track)
    model = None if model is None else os.fspath(model)
    settings = Settings(model=model, max_faces=max_faces, min_face=min_face, smooth=smooth)
    frame_tracker = FrameTracker(settings, still=source.still)

    def tracked_frames() -> Iterator[TrackedFrame]:
        with closing(source.frames(start=start, end=end, every=every)) as frames:
            for frame in frames:
                yield TrackedFrame(frame.index, frame.time, frame_tracker.update(frame), frame.picture)
        for warning in source.warnings + (frame_tracker.warnings if max_faces == tracker.MAX_FACES else []):
            warn(f"{source.path or source.name}: {warning}", stacklevel=2)

    return tracked_frames()
