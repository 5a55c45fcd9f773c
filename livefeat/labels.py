"""Reads labelled points from CSV: `<name>_x` and `<name>_y` for the twelve points, one face to a row."""

import codecs
import csv
import io
import math
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from livefeat.errors import InputError
from livefeat.vision.landmarks import POINT_COUNT, POINT_NAMES, Array

POINT_COLUMNS = [f"{name}_{axis}" for name in POINT_NAMES for axis in "xy"]
_GEOMETRY = {*POINT_COLUMNS, "x0", "p0_x"}
"""A header names points, a box or the 68 landmarks."""
_MISSING = {"NA", "N/A", "#N/A", "NaN", "nan"}
_HEADER_WITHIN = 20
"""Lines. Above the header may be a title, or Excel's `sep=`."""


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


def read_boxes(path: Path) -> dict[Path, Array]:
    """Each picture's boxes (n, 4) as xyxy, from a CSV with `image`, `x0`, `y0`, `x1` and `y1`."""
    table, boxes = read_table(path, key="image"), dict[Path, list[Array]]()
    corners = np.column_stack([table.numbers(name) for name in ("x0", "y0", "x1", "y1")])
    for line, image, box in zip(table.lines, table.images, corners, strict=True):
        if not (box[:2] <= box[2:]).all():
            raise InputError(f"{path}, line {line}: x0, y0, x1 and y1 do not make a box")
        boxes.setdefault(image, []).append(box)
    return {image: np.array(rows) for image, rows in boxes.items()}


def read_table(path: Path, *, key: str) -> Labels:
    """A CSV in which every row fills the column `key`: `image` for stills, `frame` for a clip.

    It has all the columns of the twelve points, or none of them and a box or the 68 landmarks instead.
    """
    (first, *lines), columns = _read_columns(path, key)
    missing = [name for name in POINT_COLUMNS if name not in columns]
    if 0 < len(missing) < len(POINT_COLUMNS):
        raise InputError(
            f"{path}, line {first}: there is no column {missing[0]!r}; leave its cells empty if it is unknown"
        )
    if "" in columns[key]:
        raise InputError(f"{path}, line {lines[columns[key].index('')]}: {key} is empty")
    coordinates = [_numbers(path, lines, name, columns.pop(name, None)) for name in POINT_COLUMNS]
    points = np.stack(coordinates, axis=1).reshape(-1, POINT_COUNT, 2)
    for row, point in np.argwhere(np.isnan(points).sum(axis=2) == 1):
        raise InputError(f"{path}, line {lines[row]}: {POINT_NAMES[point]} has only one of x and y")
    images = [path.parent / name.replace("\\", "/") for name in columns.pop("image", [])]
    return Labels(path, lines, points, columns, images)


def _read_columns(path: Path, key: str) -> tuple[list[int], dict[str, list[str]]]:
    """The line of the header and of each row, and the cells by column."""
    text = _read_lines(path)
    rows: dict[int, list[str]] = {}
    clean = cache(_clean)  # Most cells repeat: sharing them saves most of the memory.
    try:
        above, delimiter = _find_header(path, text, key)
        reader = csv.reader(text[above:], delimiter=delimiter)
        for row in reader:
            if any(cells := list(map(clean, row))):
                rows[above + reader.line_num] = cells
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV file: {error}") from error
    lines = list(rows)
    if len(lines) < 2:
        raise InputError(f"{path} has no labelled faces")
    header = [name.lower() for name in rows.pop(lines[0])]
    for name in header:
        if name and header.count(name) > 1:
            raise InputError(f"{path}, line {lines[0]}: the column {name!r} appears twice")
    for line, row in rows.items():
        if len(row) != len(header):
            raise InputError(f"{path}, line {line}: {len(row)} cells, but the header has {len(header)}")
    return lines, dict(zip(header, map(list, zip(*rows.values(), strict=True)), strict=True))


def _read_lines(path: Path) -> list[str]:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    cure = 'save it as "CSV UTF-8"'
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path} is a workbook, not a CSV file: {cure}")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in data[:100]:
        raise InputError(f"{path} is encoded as UTF-16 or UTF-32, not UTF-8: {cure}")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = len(data[: error.start + 1].splitlines())
        raise InputError(f"{path}, line {line}: its encoding is not UTF-8, but perhaps Windows-1252: {cure}") from error
    if not text.strip():
        raise InputError(f"{path} has no labelled faces")
    return io.StringIO(text, newline="").readlines()


def _find_header(path: Path, text: list[str], key: str) -> tuple[int, str]:
    """How many lines lie above the header, and its delimiter."""
    for above, line in enumerate(text[:_HEADER_WITHIN]):
        delimiter = max(",;\t|", key=line.count)
        names = {name.strip().lower() for name in next(csv.reader([line], delimiter=delimiter))}
        if key in names and names & _GEOMETRY:
            return above, delimiter
    raise InputError(
        f"{path}, line 1: expected a header with {key!r}, {POINT_COLUMNS[0]!r} and so on, "
        f"but it starts with {text[0].strip()[:60]!r}"
    )


def _clean(cell: str) -> str:
    return "" if cell.strip() in _MISSING else cell.strip()


def _numbers(path: Path, lines: list[int], name: str, cells: list[str] | None) -> Array:
    if cells is None:
        return np.full(len(lines), np.nan)
    values = np.array(list(map(cache(_number), cells)))
    for row in np.flatnonzero(np.isinf(values)):
        raise InputError(f"{path}, line {lines[row]}: {name} is {cells[row][:60]!r}, not a number")
    commas = [cell for cell in set(cells) if "," in cell]
    if commas and _may_group_thousands(commas, cells):
        cell = min(commas, key=cells.index)
        raise InputError(
            f"{path}, line {lines[cells.index(cell)]}: the comma in {name}, {cell!r}, may separate thousands; "
            "save the numbers without separators, or with decimal points"
        )
    return values


def _number(cell: str) -> float:
    """With a decimal point or comma. NaN if the cell is empty, and infinite if it is no number."""
    try:
        return float(cell.replace(",", ".") or "nan")
    except ValueError:
        return math.inf


def _may_group_thousands(commas: list[str], cells: list[str]) -> bool:
    """Whether every cell with a comma reads as a pixel such as 1,234, in a column that has cells without."""
    plain = any(cell and "," not in cell for cell in cells)
    return plain and all(re.fullmatch(r"[1-9],\d{3}", cell) for cell in commas)
