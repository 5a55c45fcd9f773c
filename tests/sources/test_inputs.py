"""Folder searches and patterns."""

from pathlib import Path

import cv2
import numpy as np
from recordings import write_video

from livefeat.sources.inputs import expand_patterns, find_media


def test_a_search_passes_over_no_media(tmp_path):
    by_name = ["a.MPO", "b.m2t", "c.3gpp", "d.HIF", "e.CR3", "f.dng", "g.jxl"]
    for name in [*by_name, "notes.txt", "track.json"]:
        (tmp_path / name).write_text("Notes\n" * 50)
    (tmp_path / "void").touch()
    black = np.zeros((32, 32, 3), np.uint8)
    (tmp_path / "h.download").write_bytes(cv2.imencode(".png", black)[1])
    write_video(tmp_path / "v.mp4", [black] * 2).rename(tmp_path / "i")
    media, others = find_media(tmp_path)
    assert [path.name for path in media] == [*by_name, "h.download", "i"]
    assert [path.name for path in others] == ["notes.txt", "track.json", "void"]


def test_patterns_are_expanded_as_a_shell_would(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("day [1]").mkdir()
    for name in "10.mp4", "2.mp4", ".hidden.mp4", "a.mov", "day [1]/b.mp4":
        Path(name).touch()
    expanded = expand_patterns(map(Path, ["*.mp4", "day [1]/?.mp4", "a.mov", "*.avi"]))
    assert [path.as_posix() for path in expanded] == ["2.mp4", "10.mp4", "day [1]/b.mp4", "a.mov", "*.avi"]
