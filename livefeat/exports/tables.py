"""A saved run as CSV and as MOTChallenge text."""

import csv
from pathlib import Path

from livefeat.runs.atomic import whole_file
from livefeat.runs.records import Run
from livefeat.vision.landmarks import POINT_NAMES

_COLUMNS = (
    *("frame", "time", "id", "score", "state", "yaw", "pitch", "roll", "eye_openness"),
    *(f"{name}_{part}" for name in POINT_NAMES for part in ("x", "y", "visible")),
    "crop",
)


def write_csv(run: Run, path: Path) -> None:
    """One row for each face in each frame."""
    with whole_file(path) as partial, open(partial, "w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(_COLUMNS)
        for record in run:
            for face in record.faces:
                row = [record.index, record.time, face.id, face.score, face.state, *face.pose, face.eye_openness]
                for point, visible in zip(face.points.tolist(), face.visible.tolist(), strict=True):
                    row += *point, int(visible)
                table.writerow((*row, record.crops.get(face.id, "")))


def write_mot(run: Run, path: Path) -> None:
    """frame, id, left, top, width, height, score, -1, -1, -1; frames and pixels count from 1."""
    with whole_file(path) as partial, open(partial, "w", encoding="utf-8") as file:
        for record in run:
            for face in record.faces:
                x0, y0, x1, y1 = face.box
                box = f"{x0 + 1:.2f},{y0 + 1:.2f},{x1 - x0:.2f},{y1 - y0:.2f}"
                file.write(f"{record.index + 1},{face.id},{box},{face.score:.4f},-1,-1,-1\n")
