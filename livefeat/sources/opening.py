"""Opens what the user named as the right kind of source. Each kind's libraries are imported only when it is met."""

import os
import re
from contextlib import suppress
from pathlib import Path

from livefeat.addresses import looks_like_address
from livefeat.errors import InputError
from livefeat.sources.files import NOT_A_FILE
from livefeat.sources.inputs import VIDEO_SUFFIXES, find_media
from livefeat.sources.playback import Playback
from livefeat.sources.source import Source

STDIN = "-"
"""The name of a video on standard input."""
_LONGEST_STILL_SECONDS = 0.1
"""FFmpeg reads a photo as a video of one frame."""
_CAMERA = re.compile(r"\d{1,4}|/dev/(video\d+|v4l/.+)")


def is_camera(source: str | None) -> bool:
    """No source at all means the first camera. A file named with a number is written as ./0."""
    return source is None or bool(_CAMERA.fullmatch(source)) or os.path.realpath(source).startswith("/dev/video")


def is_stream(source: str) -> bool:
    """Raises InputError, without repeating it, for what is a mistyped address."""
    if "://" in source:
        return True
    if looks_like_address(source):
        raise InputError(NOT_A_FILE)
    return False


def open_source(
    source: str | int | os.PathLike[str] | None,
    *,
    play: bool = False,
    size: tuple[int, int] | None = None,
    rate: float | None = None,
    sequence_fps: float | None = None,
    video_track: int | None = None,
    threads: int = 0,
) -> Source:
    """A camera, a stream, or whatever `open_file` opens. A path object always names a file.

    `size` and `rate` are asked of a camera. With `play`, a file is played at its own speed.
    """
    if source is None or isinstance(source, int) or (isinstance(source, str) and is_camera(source)):
        from livefeat.sources.camera import Camera

        return Camera(int(source) if isinstance(source, str) and source.isdecimal() else source, size, rate)
    if isinstance(source, str) and is_stream(source):
        from livefeat.sources.stream import Stream

        return Stream(source, video_track=video_track)
    if source == STDIN and play:
        from livefeat.sources.pipe import PLAYING_READ_AHEAD, PipedVideo

        return Playback(PipedVideo(video_track=video_track, read_ahead=PLAYING_READ_AHEAD))
    recording = open_file(source, sequence_fps=sequence_fps, video_track=video_track, threads=threads)
    return Playback(recording) if play else recording


def open_file(
    path: str | os.PathLike[str], *, sequence_fps: float | None = None, video_track: int | None = None, threads: int = 0
) -> Source:
    """A photo, a video, standard input or, with `sequence_fps`, a folder as a video of that rate.

    `video_track` counts from 1. `threads` is the most that decoding may use; 0 leaves it to FFmpeg.
    """
    if path == STDIN:
        from livefeat.sources.pipe import PipedVideo

        return PipedVideo(video_track=video_track)
    path = Path(path)
    if os.path.isdir(path):
        from livefeat.sources.sequence import FrameFolder

        if sequence_fps:
            return FrameFolder(path, sequence_fps)
        hint = "a folder, not a file" if find_media(path)[0] else "the folder holds no videos or photos"
        raise InputError(f"{path}: {hint}")
    if path.suffix.lower() in VIDEO_SUFFIXES:  # What is plainly a video need not wait for Pillow's plugins to load.
        with suppress(InputError):
            video = _open_video(path, video_track, threads)
            if (video.duration or 0) > _LONGEST_STILL_SECONDS:
                return video
    from livefeat.sources.photo import PhotoFile, is_photo

    return PhotoFile(path) if is_photo(path) else _open_video(path, video_track, threads)


def _open_video(path: Path, video_track: int | None, threads: int) -> Source:
    from livefeat.sources.video import VideoFile

    return VideoFile(path, video_track=video_track, threads=threads)
