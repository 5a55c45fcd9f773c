"""Accuracy of livefeat and its peers. Saved figures stand in for the systems that are not run."""

import argparse
from dataclasses import asdict, replace
from fnmatch import fnmatch
from pathlib import Path

import cv2
import results
import scenes
from systems import NAMES, add_system_options, make_system, worker_for

from livefeat.evaluation.clips import find_videos, read_clip, score_clips, score_faceless
from livefeat.evaluation.score import Score, written
from livefeat.evaluation.stills import score_stills
from livefeat.evaluation.worst import WorstCases
from livefeat.labels import read_labels
from livefeat.sources.video import VideoFile

# For each measure, the figures that the table shows.
ROWS = {
    "bioid": ("found, %", "corners", "eye centres", "eyes within 0.05, %", "images with an extra face, %"),
    "lfpw": ("found, %", "corners"),
    "fairface": ("found, %", "worst group, %"),
    "video": ("tracked, %", "worst clip, %", "mean error"),
    "no_face": ("frames with a face, %",),
    "jitter": ("jitter",),
    "occlusion": (
        "held, %", "back at once, %", "back half covered, %", "ghosts, %", "same id, %",
        "covered points right, %", "uncovered points right, %",
    ),
    "identities": ("mixed, %",),
}  # fmt: skip
NEED_IDS_OR_VISIBILITY = {"same id, %", "covered points right, %", "uncovered points right, %", "mixed, %"}


def measure(name, system, data, *, only="*", worst=None):
    """The `Score` of one measure of ROWS. `only` is a pattern for the clips' names."""
    test = Path(data) / "test"

    def videos(folder, pattern="*"):
        return [path for path in find_videos(test / folder) if fnmatch(path.stem, pattern) and fnmatch(path.stem, only)]

    def clips(pattern="*"):
        return [read_clip(path) for path in videos("videos", pattern)]

    def textures():
        return scenes.textures_of(find_videos(test / "no_face"))

    match name:
        case "bioid" | "lfpw":
            return score_stills(system, read_labels(test / name), by="person" if name == "bioid" else None, worst=worst)
        case "fairface":
            score = score_stills(system, read_labels(test / name), by="group", worst=worst)
            score.figures["worst group, %"] = min(part["found, %"] for part in score.parts.values())
            return score
        case "video":
            starts = [replace(clip, length=120 if VideoFile(clip.path).height >= 1080 else 300) for clip in clips()]
            return score_clips(system, starts, worst=worst)
        case "no_face":
            return score_faceless(system, videos("no_face"), worst=worst)
        case "jitter":
            return scenes.score_jitter(system, clips("studio_*"))
        case "occlusion":
            return scenes.score_occlusion(system, clips(), textures(), worst)
        case "identities":
            return scenes.score_identities(system, clips("studio_*"), textures())
    raise ValueError(f"no measure {name!r}")


class Measurer:
    def __init__(self, system, data, model):
        self._system, self._data = make_system(system, Path(data), model=model), data

    def run(self, name, only, sheet):
        worst = WorstCases() if sheet else None
        score = measure(name, self._system, self._data, only=only, worst=worst)
        if worst and (picture := worst.sheet()) is not None:
            cv2.imwrite(sheet, picture)
        return asdict(score)


def row_name(name, figure):
    return name if figure == name else f"{name} {figure}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_system_options(parser, ["livefeat"])
    parser.add_argument("--measures", nargs="+", choices=ROWS, default=list(ROWS), metavar="NAME", help=" ".join(ROWS))
    parser.add_argument("--only", default="*", metavar="PATTERN", help="use only the clips with such names")
    parser.add_argument("--parts", action="store_true", help="also print the figures of each clip, group or case")
    parser.add_argument("--worst", type=Path, metavar="DIR", help="draw each measure's worst cases into this folder")
    parser.add_argument("--save", action="store_true", help="keep the figures in results/accuracy.json")
    args = parser.parse_args()
    if args.save and (args.only != "*" or args.model):
        parser.error("--save is for the whole data and the bundled model")
    if args.worst:
        args.worst.mkdir(parents=True, exist_ok=True)

    table = results.load("accuracy")
    for system in args.systems:
        ours = system == "livefeat"
        with worker_for(system, args, "accuracy:Measurer") as worker:
            for name in args.measures:
                if name == "identities" and not ours:
                    continue
                score = Score(**worker.call("run", name, args.only, args.worst and args.worst / f"{system}-{name}.jpg"))
                for figure in ROWS[name]:
                    if ours or figure not in NEED_IDS_OR_VISIBILITY:
                        table.setdefault(system, {})[row_name(name, figure)] = score.figures.get(figure, float("nan"))
                if args.parts and score.parts:
                    print(f"{system}, {name}\n")
                    results.print_table(*score.table())
    if args.save:
        results.save("accuracy", table)
    systems = [system for system in NAMES if system in (table if args.only == "*" else args.systems)]
    rows = [row_name(name, figure) for name in args.measures for figure in ROWS[name]]
    cells = [[row, *(written(row, table.get(system, {}).get(row)) for system in systems)] for row in rows]
    results.print_table(["Measure", *systems], cells)


if __name__ == "__main__":
    main()
