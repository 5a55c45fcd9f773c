"""Records on standard output, and a video on standard input."""

import json
import os
import subprocess
import sys

import cv2
import pytest
from recordings import COMMAND, halved, lines_of, process, summary_of, wait_for, write_video

from livefeat.app.printer import BACKLOG, RecordPrinter


@pytest.fixture(scope="module")
def clip(tmp_path_factory, sample_frames):
    return write_video(tmp_path_factory.mktemp("clip") / "clip.mkv", halved(sample_frames[:6]))


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def pipe(monkeypatch):
    """Call it to make standard output a pipe, and get the reading end."""
    reading, writing = os.pipe()
    with open(reading, "rb") as reader, open(writing, "w") as writer:
        yield lambda: monkeypatch.setattr(sys, "stdout", writer) or reader


def printed(capfd):
    return [json.loads(line) for line in capfd.readouterr().out.splitlines()]


def test_records_need_no_folder_and_equal_the_saved_ones(clip, tmp_path, capfd):
    assert process(clip, "--json") == 0
    alone = printed(capfd)
    assert os.listdir() == []
    for _ in ("made", "skipped"):
        assert process(clip, "--json", "--out", "out", "--crops", "none", "--report") == 0
        assert printed(capfd) == lines_of(tmp_path / "out/clip") == alone
    assert [len(line["faces"]) for line in alone] == [1] * 6


def test_records_of_several_inputs_name_theirs(clip, sample_frames, capfd):
    cv2.imwrite("photo.png", sample_frames[0])
    assert process("photo.png", "gone.mp4", clip, "--json") == 1
    assert [line["input"] for line in printed(capfd)] == ["photo.png"] + [str(clip)] * 6


def test_a_piped_video_gives_what_its_file_does(clip, tmp_path, capfd):
    assert process(clip, "--out", "out") == 0
    piped = subprocess.run([*COMMAND, "-", "--out", "out", "--csv"], input=clip.read_bytes(), capture_output=True)
    assert piped.returncode == 0, piped.stderr
    assert lines_of(tmp_path / "out/stdin") == lines_of(tmp_path / "out/clip")
    assert summary_of(tmp_path / "out/stdin")["input"] == {"name": "stdin", "kind": "video"}


@pytest.mark.parametrize(("options", "code"), [([], 0), (["--out", "out"], 141)])
def test_a_closed_pipe_ends_the_run_quietly(clip, pipe, capsys, options, code):
    pipe().close()
    assert process(clip, "--json", "--quiet", *options) == code
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a.mp4"], "--out DIR to save the results, or --json"),
        (["a.mp4", "--out", "-"], "--json writes records there"),
        (["a.mp4", "--json", "--csv"], "--csv needs --out"),
        (["-", "--out", "out", "--annotated"], "needs a file"),
        (["-", "a.mp4", "--json"], "the only input"),
    ],
)
def test_options_that_do_not_go_together(capsys, arguments, cause):
    with pytest.raises(SystemExit, match="2"):
        process(*arguments)
    assert cause in capsys.readouterr().err
    assert os.listdir() == []


def test_a_stuck_reader_of_a_live_source_only_loses_records(pipe):
    reader = pipe()
    with RecordPrinter(drop=True) as printer:
        for index in range(2 * BACKLOG):
            printer.print({"frame": index, "faces": "x" * 2000})
        assert printer.dropped
        reader.close()
        wait_for(lambda: printer.closed)
