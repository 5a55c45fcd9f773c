"""Reads labelled points from CSV: `<name>_x` and `<name>_y` for the twelve points, one face to a row."""

import csv
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from livefeat.errors import InputError
from livefeat.vision.landmarks import POINT_COUNT, POINT_NAMES, Array

POINT_COLUMNS = [f"{name}_{axis}" for name in POINT_NAMES for axis in "xy"]


@dataclass(frozen=True, eq=False)
class Labels:
    path: Path
    """The CSV file."""
    lines: list[int]
    """Each row's line in the file."""
    points: Array
    """(n, 12, 2) float pixels; NaN where a point is not labelled."""
    columns: dict[str, list[str]]
    """The other columns, by their names in lower case."""
    images: list[Path]
    """Each row's picture. Empty where the file has no `image` column."""

    def numbers(self, name: str) -> Array:
        """A column as (n,) floats: NaN where a cell is empty, or everywhere if there is no such column."""
        return _numbers(self.path, self.lines, name, self.columns.get(name))


def read_labels(folder: Path) -> Labels:
    """The `labels.csv` of a folder of stills. Its `image` column holds paths relative to the folder."""
    labels = read_table(folder / "labels.csv", key="image")
    for line, image in zip(labels.lines, labels.images, strict=True):
        if not image.is_file():
            raise InputError(f"{labels.path}, line {line}: there is no image {str(image)!r}")
    return labels


def read_table(path: Path, *, key: str) -> Labels:
    """A CSV of points in which every row fills the column `key`: `image` for stills, `frame` for a clip."""
    lines, columns = _read_columns(path)
    if key not in columns or not columns.keys() & POINT_COLUMNS:
        raise InputError(
            f"{path}, line 1: expected a header with {key!r}, {POINT_COLUMNS[0]!r} and so on, "
            f"but it starts with {next(iter(columns))[:60]!r}"
        )
    if missing := [name for name in POINT_COLUMNS if name not in columns]:
        raise InputError(f"{path}, line 1: there is no column {missing[0]!r}; leave its cells empty if it is unknown")
    if "" in columns[key]:
        raise InputError(f"{path}, line {lines[columns[key].index('')]}: {key} is empty")
    coordinates = [_numbers(path, lines, name, columns.pop(name)) for name in POINT_COLUMNS]
    points = np.stack(coordinates, axis=1).reshape(-1, POINT_COUNT, 2)
    for row, point in np.argwhere(np.isnan(points).sum(axis=2) == 1):
        raise InputError(f"{path}, line {lines[row]}: {POINT_NAMES[point]} has only one of x and y")
    images = [path.parent / name.replace("\\", "/") for name in columns.pop("image", [])]
    return Labels(path, lines, points, columns, images)


def _read_columns(path: Path) -> tuple[list[int], dict[str, list[str]]]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            text = file.readlines()
            reader = csv.reader(text, delimiter=max(",;\t", key="".join(text[:1]).count))
            rows = dict((reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path} is not a UTF-8 CSV file: {error}") from error
    if len(rows) < 2:
        raise InputError(f"{path} has no labelled faces")
    first, *lines = rows
    header = [name.lower() for name in rows.pop(first)]
    for name in header:
        if name and header.count(name) > 1:
            raise InputError(f"{path}, line {first}: the column {name!r} appears twice")
    for line, row in rows.items():
        if len(row) != len(header):
            raise InputError(f"{path}, line {line}: {len(row)} cells, but the header has {len(header)}")
    return lines, {name: [row[index] for row in rows.values()] for index, name in enumerate(header)}


def _numbers(path: Path, lines: list[int], name: str, cells: list[str] | None) -> Array:
    values = np.full(len(lines), np.nan)
    for row, cell in enumerate(cells or ()):
        try:
            values[row] = value = float(cell or "nan")
        except ValueError:
            value = math.inf
        if math.isinf(value):
            raise InputError(f"{path}, line {lines[row]}: {name} is {cell[:60]!r}, not a number")
    return values
