"""Saved figures, and their Markdown tables."""

import json
import math
import os
import platform
from pathlib import Path

FOLDER = Path(__file__).resolve().parent / "results"


def load(name):
    """Figures by system."""
    path = FOLDER / f"{name}.json"
    return json.loads(path.read_text()) if path.exists() else {}


def save(name, results):
    plain = {
        system: {measure: round(value, 5) for measure, value in figures.items() if not math.isnan(value)}
        for system, figures in results.items()
    }
    (FOLDER / f"{name}.json").write_text(json.dumps(plain, indent=1) + "\n")


def print_table(header, rows):
    rows = [[str(cell) for cell in row] for row in (header, ["---"] * len(header), *rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)), "|")
    print(flush=True)


def print_hardware():
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    processor = next((line.split(": ")[1] for line in lines if line.startswith("model name")), platform.machine())
    print(f"{processor}, {os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}\n")
