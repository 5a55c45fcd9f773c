"""`enroll`: from any source to a saved enrollment."""

import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any
from warnings import warn

from livefeat.app.enroll.camera import GuidedEnrollment
from livefeat.app.enroll.draft import Draft, Options
from livefeat.app.enroll.enroller import Enroller
from livefeat.app.enroll.manifest import Enrollment
from livefeat.app.enroll.photos import enroll_photos
from livefeat.app.enroll.video import enroll_video
from livefeat.app.monitor import open_window
from livefeat.display.console import say
from livefeat.errors import InputError
from livefeat.sources.inputs import expand_patterns
from livefeat.sources.opening import STDIN, is_camera, is_stream, open_source
from livefeat.sources.photo import is_photo

PathLike = str | os.PathLike[str]

_FACE_NEEDS_A_VIDEO = "--face picks a person in a video; at a camera, press n in the window"


def enroll(
    name: str,
    source: PathLike | Sequence[PathLike] | int | None,
    out: PathLike,
    *,
    face: int | None = None,
    video_track: int | None = None,
    timeout: float = 60.0,
    resolution: tuple[int, int] | None = None,
    fps: float | None = None,
    window: bool = True,
    mirror: bool | None = None,
    verbose: bool = False,
    **options: Any,
) -> Enrollment:
    """Collect a few good, varied crops of one person and write them to `out`/`name`, as `livefeat enroll` does.

    `source` is a video, a photo, a folder of photos, a list of those two, a camera's number or a stream. The keywords
    are the command's options; `Options` has the rest of them. What was left out is in the result's `report`, and is a
    UserWarning unless `verbose` prints it, with the progress. Too few good crops raise EnrollmentError.
    """
    if source is None or isinstance(source, int) or (isinstance(source, str) and _is_live(source)):
        if face is not None:
            raise InputError(_FACE_NEEDS_A_VIDEO)
        camera = open_source(source, size=resolution, rate=fps)
        if mirror is None:
            mirror = not isinstance(source, str) or is_camera(source)
        with Enroller(name, out, source=camera.name, **options) as enroller, open_window(window) as opened:
            enrollment = GuidedEnrollment(enroller, camera, opened, mirrored=mirror).run(timeout)
    else:
        with closing(Draft(name, out, Options(**options))) as draft:
            enrollment = _enroll_files(draft, source, face, video_track, quiet=not verbose)
    assert enrollment.report
    remarks = enrollment.report.remarks()
    if verbose:
        for remark in remarks:
            say(remark, "yellow", error=True)
    elif remarks:
        warn("\n".join(remarks), stacklevel=2)
    return enrollment


def _is_live(source: str) -> bool:
    return is_camera(source) or is_stream(source)


def _enroll_files(
    draft: Draft, source: PathLike | Sequence[PathLike], face: int | None, video_track: int | None, *, quiet: bool
) -> Enrollment:
    if source == STDIN:
        return enroll_video(draft, open_source(STDIN, video_track=video_track), face, quiet=quiet)
    named = [source] if isinstance(source, str | os.PathLike) else source
    if not all(isinstance(path, str | os.PathLike) for path in named):
        raise TypeError("source must name files, a camera or a stream; for arrays use Enroller")
    paths = expand_patterns([Path(path) for path in named])
    if len(paths) == 1 and not paths[0].is_dir() and not is_photo(paths[0]):
        return enroll_video(draft, open_source(paths[0], video_track=video_track), face, quiet=quiet)
    if face is not None:
        raise InputError(_FACE_NEEDS_A_VIDEO)
    return enroll_photos(draft, paths, quiet=quiet)
