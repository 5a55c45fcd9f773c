"""Score livefeat on a folder of labelled photos or videos.

Photos need a labels.csv with the column image, and any of: <name>_x and <name>_y for the twelve points; x0, y0, x1 and
y1 for a box; p0_x to p67_y for the 68 landmarks. Each video needs a CSV of its own name, with frame in place of image,
and points or boxes. One face to a row; an empty cell is a point that is not labelled.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from livefeat.app.evaluate import decode, find_videos, photo_table, read_clip, read_photos, sheet_of
from livefeat.cli.options import add_tracking_options
from livefeat.display.console import Dashboard, Status, say, show_table
from livefeat.errors import InputError, OutputError
from livefeat.evaluation.boxes import has_boxes, score_clip_boxes, score_photo_boxes
from livefeat.evaluation.clips import Clip, score_clips, score_faceless
from livefeat.evaluation.score import Score, written
from livefeat.evaluation.stills import has_eyes, score_stills
from livefeat.evaluation.system import Livefeat
from livefeat.evaluation.worst import WorstCases
from livefeat.runs.atomic import write_file
from livefeat.runs.crops import CROP_FORMATS, encode_image

Measure = Callable[..., Score]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="photos with labels.csv, or videos with their CSVs")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--by", type=str.lower, metavar="COLUMN", help="for photos: also score each value of this column")
    kind.add_argument("--no-faces", action="store_true", help="the videos hold no face: count the false alarms")
    parser.add_argument("--worst", type=Path, metavar="FILE.jpg", help="draw the worst cases on a contact sheet")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing contact sheet")
    add_tracking_options(parser)


def run(args: argparse.Namespace) -> int:
    sheet_format = _sheet_format(args.worst, args.overwrite) if args.worst else None
    worst = WorstCases() if args.worst else None
    for measure in _measures(args):
        _show(args.folder, partial(measure, worst=worst))
    if worst and sheet_format:
        if cases := [case for sheet in worst.sheets().values() for case in sheet]:
            write_file(args.worst, encode_image(sheet_of(cases), sheet_format))
            say(f"{args.worst}: labels are green; found points are red, or blue where taken for hidden.")
        else:
            say("There is no case to draw.")
    return 0


def _show(folder: Path, measure: Measure) -> None:
    status = Status(progress=0.0)

    def advance(done: float) -> None:
        status.frames += 1
        status.progress = done

    with Dashboard(str(folder), lambda: status):
        score = measure(advance=advance)
    if score.parts:
        show_table(*score.table())
        say("")
    show_table(["measure", "all"], [(name, written(name, value) or "-") for name, value in score.figures.items()])


def _sheet_format(path: Path, overwrite: bool) -> str:
    name = path.suffix.lower().removeprefix(".").replace("jpeg", "jpg")
    if name not in CROP_FORMATS:
        raise OutputError(f"{path}: the contact sheet's name must end in .{', .'.join(CROP_FORMATS)}")
    if not path.parent.is_dir():
        raise OutputError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and not overwrite:
        raise OutputError(f"{path} exists; choose another name, or add --overwrite")
    return name


def _measures(args: argparse.Namespace) -> list[Measure]:
    """Every measure that the folder's labels allow."""
    system = Livefeat(args.model, args.max_faces, args.min_face, args.smooth)
    videos = find_videos(args.folder)
    if args.no_faces:
        if not videos:
            raise InputError(f"{args.folder} holds no video")
        return [partial(score_faceless, system, [Clip(path, decode) for path in videos])]
    labelled = [path for path in videos if path.with_suffix(".csv").is_file()]
    if args.by or (not labelled and photo_table(args.folder)):
        photos = read_photos(args.folder)
        scorers = [score_stills] if has_eyes(photos.labels) or not has_boxes(photos.labels) else []
        scorers += [score_photo_boxes] if has_boxes(photos.labels) else []
        return [partial(scorer, system, photos, by=args.by) for scorer in scorers]
    if not labelled:
        advice = "; if its videos hold no face, add --no-faces" if videos else ""
        raise InputError(f"{args.folder} holds neither labels.csv nor a video with a CSV of the same name{advice}")
    for path in videos:
        if path not in labelled:
            say(f"{path} is left out: there is no {path.with_suffix('.csv').name}", "yellow", error=True)
    return _clip_measures(system, [read_clip(path) for path in labelled])


def _clip_measures(system: Livefeat, clips: list[Clip]) -> list[Measure]:
    with_boxes = [clip for clip in clips if clip.labels and has_boxes(clip.labels)]
    with_points = [clip for clip in clips if clip.labels and (has_eyes(clip.labels) or not has_boxes(clip.labels))]
    measures: list[Measure] = []
    if with_points:
        measures.append(partial(score_clips, system, with_points, min_face=system.min_face))
    if with_boxes:
        measures.append(partial(score_clip_boxes, system, with_boxes))
    return measures
