"""Imports point one way, and each room knows only what its job needs."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import livefeat

PACKAGE = Path(livefeat.__file__).parent
# From the top down. Rooms on one floor know nothing of each other.
FLOORS = [
    ["cli"],
    ["app"],
    ["display", "exports"],
    ["runs"],
    ["sources"],
    ["training", "evaluation"],
    ["tracking", "crops"],
    ["vision"],
]
FLOOR = {room: number for number, rooms in enumerate(FLOORS) for room in rooms}
# Training reads photos as the commands do.
SHARED = {("training", "livefeat.sources.photo.read_photo")}
# A room's own folders, from the top down. Its loose modules lie above them or below.
INNER_FLOORS = {"vision": ["acquire", "fit", "model"]}
THREADS = {"threading", "queue", "concurrent", "multiprocessing"}
UNKNOWN_TO = {
    "training": {"av", *THREADS},
    "tracking": {"av", "rich", "json", "csv", "shutil", *THREADS},
    "vision": {"av", "rich", "json", "csv", "shutil", "pathlib", *THREADS},
}


def imports(room):
    """Yield (file and line, dotted name) for every import in a room, lazy ones included."""
    for path in (PACKAGE / room).rglob("*.py"):
        package = ".".join(path.parent.relative_to(PACKAGE.parent).parts)
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = getattr(node, "module", None) or ""
                base = resolve_name("." * getattr(node, "level", 0) + module, package)
                for alias in node.names:
                    yield f"{path.name}:{node.lineno}", f"{base}.{alias.name}".lstrip(".")


def test_every_room_has_a_floor():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(FLOOR)


@pytest.mark.parametrize("room", FLOOR)
def test_imports_point_down(room):
    above = tuple(f"livefeat.{other}." for other in FLOOR if other != room and FLOOR[other] <= FLOOR[room])
    upward = [(line, name) for line, name in imports(room) if f"{name}.".startswith(above)]
    assert [(line, name) for line, name in upward if (room, name) not in SHARED] == []


@pytest.mark.parametrize("room", INNER_FLOORS)
def test_imports_point_down_inside_a_room(room):
    folders = INNER_FLOORS[room]
    for floor, folder in enumerate(folders):
        above = tuple(f"livefeat.{room}.{other}." for other in folders[:floor])
        assert [(line, name) for line, name in imports(f"{room}/{folder}") if f"{name}.".startswith(above)] == []


@pytest.mark.parametrize("room", FLOOR)
def test_a_room_uses_only_the_libraries_of_its_job(room):
    unknown = UNKNOWN_TO.get(room, set()) | (set() if room == "training" else {"torch"})
    assert [(line, name) for line, name in imports(room) if name.split(".")[0] in unknown] == []


def test_tracking_and_the_everyday_commands_start_without_the_heavy_libraries():
    code = (
        "import sys, livefeat, livefeat.cli.demo, livefeat.cli.process, livefeat.cli.live, livefeat.cli.enroll;"
        "livefeat.Tracker(); print(*sorted({'scipy', 'torch', 'onnx', 'distributed'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
