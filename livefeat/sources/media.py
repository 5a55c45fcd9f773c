"""Opens any file or folder of frames as the right kind of source."""

import os
from pathlib import Path

from livefeat.errors import InputError
from livefeat.sources.inputs import find_media
from livefeat.sources.photo import FrameFolder, PhotoFile, is_photo
from livefeat.sources.video import VideoFile

Media = VideoFile | PhotoFile | FrameFolder


def open_media(path: str | os.PathLike[str], sequence_fps: float | None = None, *, threads: int = 0) -> Media:
    """With `sequence_fps`, a folder is read as a video of that rate."""
    path = Path(path)
    if sequence_fps and path.is_dir():
        return FrameFolder(path, sequence_fps)
    if path.is_dir():
        hint = "a folder, not a file" if find_media(path)[0] else "the folder holds no videos or photos"
        raise InputError(f"{path}: {hint}")
    return PhotoFile(path) if is_photo(path) else VideoFile(path, threads=threads)
