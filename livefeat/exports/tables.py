"""A saved run as CSV and as MOTChallenge text."""

import csv
from itertools import chain
from pathlib import Path

from livefeat.runs.atomic import whole_file
from livefeat.runs.run import Run
from livefeat.vision.face import Openness, Pose
from livefeat.vision.landmarks import POINT_NAMES

_COLUMNS = (
    *("frame", "time", "id", "score", "state", *Pose._fields, "eye_openness"),
    *(f"{name}_{part}" for name in POINT_NAMES for part in ("x", "y", "visible")),
    *("crop", "track", "name", "x0", "y0", "x1", "y1"),
    *(f"{part}_openness" for part in Openness._fields),
    *("blink", "quality"),
)
_LANDMARK_COLUMNS = tuple(f"p{number}_{axis}" for number in range(68) for axis in "xy")


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def write_csv(run: Run, path: Path) -> None:
    """One row for each face in each frame."""
    names = {id_: _as_text(name) for id_, name in run.names.items()}
    with_landmarks = run.settings.landmarks
    with whole_file(path) as partial, open(partial, "w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(_COLUMNS + _LANDMARK_COLUMNS if with_landmarks else _COLUMNS)
        for line in run.lines():
            for face in line["faces"]:
                row = [line["frame"], line["time"], face["id"], face["score"], face["state"]]
                row += *(face["pose"][angle] for angle in Pose._fields), face["eye_openness"]
                for point, visible in zip(face["points"], face["visible"], strict=True):
                    row += *point, int(visible)
                row += face["crop"], face["track"], names.get(face["id"]), *face["box"]
                row += (face["openness"] and face["openness"][part] for part in Openness._fields)
                row += None if face["blink"] is None else int(face["blink"]), face["quality"]
                if with_landmarks:
                    row += chain(*face["landmarks"]) if face["landmarks"] else [None] * len(_LANDMARK_COLUMNS)
                table.writerow(row)


def write_mot(run: Run, path: Path) -> None:
    """frame, id, left, top, width, height, score, -1, -1, -1; frames and pixels count from 1."""
    with whole_file(path) as partial, open(partial, "w", encoding="utf-8") as file:
        for line in run.lines():
            for face in line["faces"]:
                x0, y0, x1, y1 = face["box"]
                box = f"{x0 + 1:.2f},{y0 + 1:.2f},{x1 - x0:.2f},{y1 - y0:.2f}"
                file.write(f"{line['frame'] + 1},{face['id']},{box},{face['score']:.4f},-1,-1,-1\n")
