"""Saved figures, and their Markdown tables."""

import json
import math
import os
import platform
from pathlib import Path

FOLDER = Path(__file__).resolve().parent / "results"


def load(name):
    path = FOLDER / f"{name}.json"
    return json.loads(path.read_text()) if path.exists() else {}


def _write(name, content):
    (FOLDER / f"{name}.json").write_text(json.dumps(content, indent=1) + "\n")


def save(name, results):
    """Enter figures by system among those that are saved. A NaN takes its figure out."""
    saved = load(name)
    for system, figures in results.items():
        merged = saved.get(system, {}) | figures
        saved[system] = {measure: round(value, 5) for measure, value in merged.items() if not math.isnan(value)}
    _write(name, saved)


def report(name, header, rows, *, save=False, timed=True):
    """Print a table. A saved one is what tables.py puts into the docs, where they say `<!-- table: NAME -->`."""
    table = {"header": list(header), "rows": [[str(cell) for cell in row] for row in rows]}
    if timed:
        table["hardware"] = hardware()
    print(markdown(**table), flush=True)
    if save:
        _write("tables", load("tables") | {name: table})


def markdown(header, rows, hardware=None, *, aligned=True):
    rows = [[str(cell) for cell in row] for row in (header, ["---"] * len(header), *rows)]
    widths = [max(map(len, column)) if aligned else 0 for column in zip(*rows, strict=True)]
    lines = [
        "| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |" for row in rows
    ]
    return "\n".join(lines + (["", f"On {hardware}."] if hardware else [])) + "\n"


def print_table(header, rows):
    print(markdown(header, rows), flush=True)


def hardware():
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    processor = next((line.split(": ")[1] for line in lines if line.startswith("model name")), platform.machine())
    return f"{processor}, {os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}"


def print_hardware():
    print(hardware(), end="\n\n")
