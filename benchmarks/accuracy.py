"""Accuracy of livefeat and its peers. Saved figures stand in for the systems that are not run."""

import os

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")  # as in the commands, so that sums round alike

import argparse
import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import people
import results
import staged
import wild
from data import TestData
from systems import FRAME_BY_FRAME, NAMES, add_measure_option, add_system_options, open_system

from livefeat.app.evaluate import find_videos, sheet_of
from livefeat.evaluation.clips import score_clips, score_faceless
from livefeat.evaluation.score import written
from livefeat.evaluation.stills import score_stills
from livefeat.evaluation.worst import WorstCases
from livefeat.sources.video import VideoFile


def bioid(system, data, worst):
    return score_stills(system, data.photos("bioid"), by="person", worst=worst)


def lfpw(system, data, worst):
    return score_stills(system, data.photos("lfpw"), worst=worst)


def fairface(system, data, worst):
    score = score_stills(system, data.photos("fairface"), by="group", worst=worst)
    score.figures["worst group, %"] = min(part["found, %"] for part in score.parts.values())
    return score


def video(system, data, worst):
    starts = [
        replace(clip, length=120 if VideoFile(clip.path).height >= 1080 else 300) for clip in data.clips("videos")
    ]
    return score_clips(system, starts, worst=worst)


def no_face(system, data, worst):
    return score_faceless(system, data.unlabelled_clips("no_face"), worst=worst)


def jitter(system, data, worst):
    return staged.score_jitter(system, data.clips("videos", "studio_*"))


def occlusion(system, data, worst):
    textures = staged.textures_of(find_videos(data.folder("no_face")))
    return staged.score_occlusion(system, data.clips("videos"), textures, worst)


def identities(system, data, worst):
    textures = staged.textures_of(find_videos(data.folder("no_face")))
    return staged.score_identities(system, data.clips("videos", "studio_*"), textures)


class Measure(NamedTuple):
    table: str
    score: Callable
    figures: tuple[str, ...]
    """Those that the table shows for every system."""
    ours: tuple[str, ...] = ()
    """Those that need ids, visibility or a command, and so are livefeat's alone."""


FOUND = "boxes found, %"
GROUPS = ("Black", "EastAsian", "Indian", "Latino", "MiddleEastern", "SoutheastAsian", "White")
MEASURES = {
    measure.score.__name__: measure
    for measure in (
        Measure("wild", wild.crowds, (FOUND, "false faces a photo")),
        Measure(
            "wild",
            wild.poses,
            (*(f"found {band} degrees, %" for band in wild.YAW_BANDS), "turned error"),
            ("yaw error, degrees", "pitch error, degrees"),
        ),
        Measure("wild", wild.masks, (FOUND,)),
        Measure("wild", wild.rolled, ("found, %", "wrong way up, %")),
        Measure("wild", wild.animals, ("with a face, %",)),
        Measure("wild", wild.sunglasses, (), ("reported hidden, %",)),
        Measure("wild", wild.glasses, (), ("eyes visible, %",)),
        Measure("wild", wild.outlines, (FOUND, "landmark error")),
        Measure("wild", wild.scenes, (FOUND, "worst clip, %", "false faces a frame")),
        Measure(
            "points",
            bioid,
            ("found, %", "corners", "eye centres", "eyes within 0.05, %", "images with an extra face, %"),
        ),
        Measure("points", lfpw, ("found, %", "corners")),
        Measure("points", fairface, ("found, %", "worst group, %")),
        Measure("points", video, ("tracked, %", "worst clip, %", "mean error")),
        Measure("points", no_face, ("frames with a face, %",)),
        Measure("points", jitter, ("jitter",)),
        Measure(
            "covers",
            occlusion,
            ("held, %", "back at once, %", "back half covered, %", "ghosts, %"),
            ("same id, %", "covered points right, %", "uncovered points right, %"),
        ),
        Measure("people", people.folders, (), ("gathered, %", "a person", "strays, %", "strays")),
        Measure("people", people.dissolves, (), ("mixed, %", "both people saved, %")),
        Measure("people", identities, (), ("mixed, %",)),
        Measure("people", people.strangers, (), ("caught, %", "own photos refused, %")),
        Measure("eyes", wild.open_eyes, (), ("pass, %", "worst group, %", *(f"{group}, %" for group in GROUPS))),
    )
}
TABLES = tuple(dict.fromkeys(measure.table for measure in MEASURES.values()))


def measure(name, system, data, *, only="*", every=1, worst=None):
    """The `Score` of one of MEASURES. `data` is the folder that holds test/; `only` and `every` slice it."""
    return MEASURES[name].score(system, TestData(Path(data), only, every), worst)


def row_name(name, figure):
    return name if figure == name else f"{name} {figure.removeprefix('boxes ')}"


def measures_in(table):
    return [name for name, measure in MEASURES.items() if measure.table == table]


def table_of(figures, names):
    """The header and rows for some measures, from figures by system. A system with none of them is left out."""
    rows = [row_name(name, figure) for name in names for figure in MEASURES[name].figures + MEASURES[name].ours]
    columns = {system: [written(row, figures.get(system, {}).get(row)) for row in rows] for system in NAMES}
    columns = {system: cells for system, cells in columns.items() if any(cells)}
    return ["Measure", *columns], list(zip(rows, *columns.values(), strict=True))


def _take(name, system_name, system, args):
    """Yield one system's rows of one measure, having printed and drawn what was asked for."""
    figures = MEASURES[name].figures + (MEASURES[name].ours if system_name == "livefeat" else ())
    if not figures:
        return
    if name == "scenes" and system_name in FRAME_BY_FRAME:
        system = wild.ScoredFramesOnly(system)
    worst = WorstCases(args.cases) if args.worst else None
    score = measure(name, system, args.data, only=args.only, every=args.every, worst=worst)
    for sheet, cases in worst.sheets().items() if worst else ():
        cv2.imwrite(str(args.worst / f"{system_name}-{name}-{sheet}.png"), sheet_of(cases))
    if args.parts and score.parts:
        print(f"{system_name}, {name}\n")
        results.print_table(*score.table())
    for figure in figures:
        yield row_name(name, figure), score.figures.get(figure, math.nan)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_system_options(parser, ["livefeat"])
    add_measure_option(parser, [*TABLES, *MEASURES])
    parser.add_argument("--only", default="*", metavar="PATTERN", help="use only the clips with such names")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use every Nth photo, draw and dissolve")
    parser.add_argument("--parts", action="store_true", help="also print the figures of each clip, group or case")
    parser.add_argument("--worst", type=Path, metavar="DIR", help="draw the misses, false faces and largest errors")
    parser.add_argument("--cases", type=int, default=35, metavar="N", help="on each sheet (default: 35)")
    args = parser.parse_args()
    whole = args.only == "*" and args.every == 1
    if args.save and (not whole or args.model):
        parser.error("--save is for the whole data and the bundled model")
    if args.worst:
        args.worst.mkdir(parents=True, exist_ok=True)
    names = [name for name, measure in MEASURES.items() if {name, measure.table} & set(args.measures)]

    figures = results.load("accuracy") if whole else {}
    for system_name in args.systems:
        with open_system(system_name, args) as system:
            for name in names:
                taken = dict(_take(name, system_name, system, args))
                figures.setdefault(system_name, {}).update(taken)
                if args.save:
                    results.save("accuracy", {system_name: taken})
    results.print_table(*table_of(figures, names))


if __name__ == "__main__":
    main()
