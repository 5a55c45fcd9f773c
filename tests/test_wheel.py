import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from livefeat.bundled import MODEL

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    return next(folder.glob("*.whl"))


def test_the_wheel_carries_the_model_and_the_sample(wheel):
    with zipfile.ZipFile(wheel) as archive:
        sizes = {entry.filename: entry.file_size for entry in archive.filelist}
    assert "livefeat/py.typed" in sizes
    assert 0 < sizes[f"livefeat/models/{MODEL.name}"] < 10_000_000
    assert 0 < sizes["livefeat/sample_videos/sample.mp4"] < 1_500_000
    assert all(name.startswith("livefeat") for name in sizes)
    sources = [path for path in (ROOT / "livefeat").rglob("*.*") if "__pycache__" not in path.parts]
    assert {path.relative_to(ROOT).as_posix() for path in sources} <= sizes.keys()


def test_the_installed_wheel_runs_the_demo_outside_the_checkout(wheel, tmp_path):
    site = tmp_path / "site"
    subprocess.run([sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "-t", site, wheel], check=True)
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    options = {"cwd": tmp_path, "env": environment | {"PYTHONPATH": str(site)}, "check": True, "timeout": 300}

    where = "from livefeat.bundled import *; print(MODEL); print(SAMPLE_VIDEO)"
    paths = subprocess.run([sys.executable, "-c", where], capture_output=True, text=True, **options).stdout
    assert [Path(path).is_relative_to(site) for path in paths.splitlines()] == [True, True]

    subprocess.run([site / "bin" / "livefeat", "demo", "--out", "out"], **options)
    (track,) = (tmp_path / "out").rglob("track.jsonl")
    frames = [json.loads(line) for line in track.read_text().splitlines()]
    assert len(frames) == 300
    assert [len(frames[index]["faces"]) for index in (5, -1)] == [1, 3]
    assert (track.parent / frames[5]["faces"][0]["crop"]).is_file()
