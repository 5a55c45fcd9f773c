"""Score livefeat on a folder of labelled photos or videos.

Photos need a labels.csv with the columns image, and <name>_x and <name>_y for the twelve points. Each video needs a
CSV of its own name, with frame in place of image. One face to a row; an empty cell is a point that is not labelled.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from livefeat.cli.options import add_tracking_options
from livefeat.display.console import Dashboard, Status, say, show_table
from livefeat.errors import InputError, OutputError
from livefeat.evaluation.clips import find_videos, read_clip, score_clips, score_faceless
from livefeat.evaluation.score import Score, written
from livefeat.evaluation.stills import score_stills
from livefeat.evaluation.system import Livefeat
from livefeat.evaluation.worst import WorstCases
from livefeat.labels import read_labels
from livefeat.runs.atomic import write_file
from livefeat.runs.crops import CROP_FORMATS, encode_image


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
    measure = _measure(args, worst)
    status = Status(progress=0.0)

    def advance(done: float) -> None:
        status.frames += 1
        status.progress = done

    with Dashboard(str(args.folder), lambda: status):
        score = measure(advance=advance)
    if score.parts:
        show_table(*score.table())
        say("")
    show_table(["measure", "all"], [(name, written(name, value) or "-") for name, value in score.figures.items()])
    if worst and sheet_format:
        if (sheet := worst.sheet()) is None:
            say("There is no case to draw.")
        else:
            write_file(args.worst, encode_image(sheet, sheet_format))
            say(f"{args.worst}: labels are green; found points are red, or blue where taken for hidden.")
    return 0


def _sheet_format(path: Path, overwrite: bool) -> str:
    name = path.suffix.lower().removeprefix(".").replace("jpeg", "jpg")
    if name not in CROP_FORMATS:
        raise OutputError(f"{path}: the contact sheet's name must end in .{', .'.join(CROP_FORMATS)}")
    if not path.parent.is_dir():
        raise OutputError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and not overwrite:
        raise OutputError(f"{path} exists; choose another name, or add --overwrite")
    return name


def _measure(args: argparse.Namespace, worst: WorstCases | None) -> Callable[..., Score]:
    system = Livefeat(args.model, args.max_faces, args.min_face, args.smooth)
    videos = find_videos(args.folder)
    if args.no_faces:
        if not videos:
            raise InputError(f"{args.folder} holds no video")
        return partial(score_faceless, system, videos, worst=worst)
    labelled = [path for path in videos if path.with_suffix(".csv").is_file()]
    if args.by or (not labelled and (args.folder / "labels.csv").exists()):
        return partial(score_stills, system, read_labels(args.folder), by=args.by, worst=worst)
    if not labelled:
        advice = "; if its videos hold no face, add --no-faces" if videos else ""
        raise InputError(f"{args.folder} holds neither labels.csv nor a video with a CSV of the same name{advice}")
    for path in videos:
        if path not in labelled:
            say(f"{path} is left out: there is no {path.with_suffix('.csv').name}", "yellow", error=True)
    return partial(score_clips, system, [read_clip(path) for path in labelled], min_face=args.min_face, worst=worst)
