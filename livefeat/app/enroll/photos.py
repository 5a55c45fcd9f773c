"""Enrollment from photos."""

from collections.abc import Sequence
from pathlib import Path

from livefeat.app.enroll.checks import is_crowded, lone_face
from livefeat.app.enroll.draft import Draft
from livefeat.app.enroll.manifest import Enrollment
from livefeat.app.enroll.report import Report
from livefeat.app.enroll.select import Candidate, candidate_of
from livefeat.crops.quality import SMALLEST_EYE_DISTANCE, assess
from livefeat.display.console import Dashboard, Status
from livefeat.errors import InputError
from livefeat.sources.inputs import find_media
from livefeat.sources.opening import open_file
from livefeat.tracking.people import describe
from livefeat.tracking.tracker import detect
from livefeat.vision.landmarks import Array, default_min_face
from livefeat.vision.picture import Picture

MOST_PHOTOS = 5000
_UNRECOGNISABLE = {"blended", "occlusion", "pose"}
"""A photo that fails only other checks still tells who is in it."""


def enroll_photos(draft: Draft, paths: Sequence[Path], *, quiet: bool) -> Enrollment:
    """`paths` are photos, or folders of them."""
    files, report = _files_by_name(paths), Report("photo")
    candidates: dict[str, Candidate] = {}
    descriptors: dict[str, Array] = {}
    with Dashboard(draft.name, lambda: Status(report.seen, progress=report.seen / len(files)), quiet=quiet):
        for name, path in files.items():
            report.seen += 1
            if (picture := _read(path, report)) is None:
                report.leave_out(name, ("unreadable",))
                continue
            smallest = min(default_min_face(picture.width, picture.height, still=True), 0.8 * SMALLEST_EYE_DISTANCE)
            faces = detect(picture, model=draft.model, min_face=smallest)
            if (face := lone_face(faces)) is None:
                report.leave_out(name, ("several" if faces else "no_face",))
                continue
            quality = assess(picture, face)
            if _UNRECOGNISABLE.isdisjoint(quality.failed):
                descriptors[name] = describe(picture, face, draft.model)
            if quality.failed or is_crowded(face, faces, draft.framing):
                report.leave_out(name, quality.failed or ("crowded",))
            else:
                candidates[name] = candidate_of(picture, face, quality, draft.framing, name)
    names = list(descriptors)
    for index in draft.strangers(list(descriptors.values())):
        candidates.pop(names[index], None)
        report.leave_out(names[index], ("stranger",))
    report.passed = len(candidates)
    return draft.save(draft.choose(list(candidates.values())), report)


def _files_by_name(paths: Sequence[Path]) -> dict[str, Path]:
    """A name is the path within its folder, or the whole path where that would be taken."""
    files: dict[str, Path] = {}
    for path in paths:
        folder, found = (path, find_media(path)[0]) if path.is_dir() else (path.parent, [path])
        if not found:
            raise InputError(f"{path} holds no photos")
        for file in found:
            name = file.relative_to(folder).as_posix()
            files[name if files.get(name, file) == file else file.absolute().as_posix()] = file
    if not 1 <= len(files) <= MOST_PHOTOS:
        raise InputError(f"an enrollment takes from 1 to {MOST_PHOTOS:,} photos at once, not {len(files):,}")
    return files


def _read(path: Path, report: Report) -> Picture | None:
    try:
        photo = open_file(path)
        if not photo.still:
            raise InputError(f"{path}: not a photo; to enroll from a video, name it alone")
        (frame,) = photo.frames()
    except InputError as error:
        report.warnings.append(f"Skipped {error}")
        return None
    report.warnings += [f"{path}: {warning}" for warning in photo.warnings]
    return frame.picture
