"""`livefeat process` on one input, as a user runs it."""

import os
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from recordings import contents, difference, lines_of, process, summary_of, write_video

import livefeat


@pytest.fixture(scope="module")
def short_clip(tmp_path_factory, sample_frames):
    return write_video(tmp_path_factory.mktemp("clip") / "clip.mp4", sample_frames[:10])


@pytest.fixture
def clip(short_clip, tmp_path):
    return shutil.copy(short_clip, tmp_path / "clip.mp4")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_the_sample_gives_true_points_and_aligned_crops(sample_path, sample_frames, sample_truth, out, capsys):
    assert process(sample_path, "--out", out, "--end", "0:02") == 0
    lines, summary = lines_of(out / "sample"), summary_of(out / "sample")
    assert [(line["frame"], line["time"]) for line in lines] == [(index, index / 25) for index in range(50)]
    for line in lines[::7]:
        (face,), (truth,) = line["faces"], sample_truth.faces(line["frame"])
        assert np.linalg.norm(face["points"] - truth.points, axis=1).mean() < 0.1 * truth.size
        crop = cv2.imread(str(out / "sample" / face["crop"]))
        truth.points = np.array(face["points"])
        assert difference(crop, livefeat.align(sample_frames[line["frame"]], truth)) < 4
    assert (summary["finished"], summary["version"], summary["frames"], summary["crops"]) == (True, 1, 50, 50)
    said = capsys.readouterr().out
    assert "50 frames, 1 person, 50 crops" in said
    assert "--min-face" not in said


def test_a_range_and_a_step_keep_the_files_own_numbers(clip, out):
    assert process(clip, "--out", out, "--start", "0.08", "--end", "0.36", "--every", "3") == 0
    assert [(line["frame"], line["time"]) for line in lines_of(out / "clip")] == [(2, 0.08), (5, 0.2), (8, 0.32)]


def test_crop_options(clip, tmp_path):
    def crop(name, *options):
        assert process(clip, "--out", tmp_path / name, *options) == 0
        return sorted((tmp_path / name / "clip").glob("crops/*/*"))

    (best,) = crop("a", "--crops", "1", "--preset", "dlib", "--crop-format", "png")
    assert (best.suffix, cv2.imread(str(best)).shape) == (".png", (150, 150, 3))
    assert crop("b", "--crops", "none") == []
    rough, fine = (crop(q, "--size", "64", "--margin", "0.2", "--quality", q)[0] for q in ("20", "90"))
    assert cv2.imread(str(rough)).shape == (64, 64, 3)
    assert rough.stat().st_size < fine.stat().st_size


def test_the_smallest_face_and_the_number_of_faces(clip, sample_frames, tmp_path, capsys):
    assert process(clip, "--out", tmp_path / "a", "--min-face", "200") == 0
    assert "200 px between the eyes. Lower it with --min-face" in capsys.readouterr().out
    summary = summary_of(tmp_path / "a" / "clip")
    assert (summary["frames_with_faces"], summary["smallest_face"]["pixels"]) == (0, 200)
    cv2.imwrite(str(tmp_path / "two.png"), np.hstack((sample_frames[0], sample_frames[0])))
    for limit, found, warned in ((1, 1, True), (3, 2, False)):
        assert process(tmp_path / "two.png", "--out", tmp_path / str(limit), "--max-faces", limit, "--quiet") == 0
        assert len(summary_of(tmp_path / str(limit) / "two")["people"]) == found
        assert (f"--max-faces {limit} was reached" in capsys.readouterr().err) == warned


def test_a_photo_and_a_folder_of_frames(sample_frames, tmp_path, out):
    (tmp_path / "shot").mkdir()
    for index in range(4):
        cv2.imwrite(str(tmp_path / "shot" / f"{index + 8}.jpg"), sample_frames[index])
    assert process(tmp_path / "shot" / "8.jpg", "--out", out) == 0
    assert [face["crop"] for line in lines_of(out / "8") for face in line["faces"]] == ["crops/0001/000000.jpg"]
    assert process(tmp_path / "shot", "--sequence", "25", "--out", out) == 0
    assert [(line["time"], len(line["faces"])) for line in lines_of(out / "shot")] == [(i / 25, 1) for i in range(4)]


def test_a_cut_off_video_is_processed_with_a_warning(sample_frames, tmp_path, out, capsys):
    path = write_video(tmp_path / "cut.mkv", sample_frames[:30], options={"g": "1"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert process(path, "--out", out, "--quiet") == 0
    (warning,) = summary_of(out / "cut")["warnings"]
    assert warning.startswith("cut off")
    assert capsys.readouterr() == ("", f"warning: {path}: {warning}\n")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["gone[bold].mp4"], "gone[bold].mp4: No such file"),
        (["clip.mp4", "--model", "clip.mp4"], "clip.mp4"),
        (["clip.mp4", "--start", "2", "--end", "1"], "--end must come after --start"),
        (["clip.mp4", "--out", "clip.mp4"], "a file is in its way"),
        (["rtsp://me:secret@127.0.0.1/a"], "livefeat: process reads local files"),
    ],
)
def test_a_fault_gets_one_line_and_makes_no_folder(clip, tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    assert process("--out", "out", *arguments) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert os.listdir() == ["clip.mp4"]


@pytest.mark.parametrize("option", ["--every=0", "--min-face=nan", "--start=-1", "--crops=best", "--size=1e9"])
def test_a_bad_option_gets_one_line(clip, out, capsys, option):
    with pytest.raises(SystemExit, match="2"):
        process(clip, "--out", out, option)
    (line,) = capsys.readouterr().err.splitlines()
    assert option.partition("=")[0] in line


def test_overwriting_with_a_range_past_the_end_loses_nothing(clip, out, capsys):
    process(clip, "--out", out)
    before = contents(out)
    assert process(clip, "--out", out, "--overwrite", "--start", "1:00") == 1
    assert "no frame in the time range" in capsys.readouterr().err
    assert contents(out) == before


@pytest.mark.skipif(os.name != "posix", reason="uses POSIX permissions")
def test_a_run_and_its_report_are_private(clip, out):
    assert process(clip, "--out", out, "--csv", "--mot", "--annotated", "--aligned", "--report") == 0
    assert {path.stat().st_mode & 0o777 for path in out.rglob("*")} == {0o600, 0o700}


@pytest.mark.parametrize(("text", "needs_overwrite"), [(b"", False), (bytes(500), False), (b'{"format"', True)])
def test_a_run_with_a_spoiled_summary_can_be_redone(clip, out, text, needs_overwrite):
    process(clip, "--out", out)
    before = contents(out)
    (out / "clip/summary.json").write_bytes(text)
    assert process(clip, "--out", out) == needs_overwrite
    assert process(clip, "--out", out, *["--overwrite"] * needs_overwrite) == 0
    assert contents(out) == before


def test_an_emptied_export_is_made_again(clip, out):
    process(clip, "--out", out, "--csv", "--mot")
    before = contents(out)
    for name in ("track.csv", "mot.txt"):
        os.truncate(out / "clip" / name, 0)
    assert process(clip, "--out", out, "--csv", "--mot") == 0
    assert contents(out) == before


def test_what_a_folder_search_leaves_out_is_told_also_when_quiet(clip, tmp_path, out, capsys):
    (tmp_path / "notes.txt").write_text("not a video")
    assert process(tmp_path, "--out", out, "--quiet", "--report") == 0
    assert "notes.txt" in capsys.readouterr().err
    assert "notes.txt</li>" in (out / "report.html").read_text(encoding="utf-8")


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_a_finished_input_is_skipped_even_after_a_touch_or_a_move(clip, tmp_path, out, capsys):
    process(clip, "--out", out)
    before = stamps(out)
    os.utime(clip, (1, 1))
    assert process(clip, "--out", out) == 0
    (tmp_path / "moved").mkdir()
    assert process(shutil.move(clip, tmp_path / "moved"), "--out", out) == 0
    assert stamps(out) == before
    assert capsys.readouterr().out.count("Skipped") == 2


CHANGES = {
    "input": "clip.mp4 has changed",
    "settings": "preset was arcface and is now dlib",
    "bundled model": "the model has changed",
    "release": "and this is 99.0",
    "record": "has lost lines",
    "crops": "lost 10 of its 10 crops",
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_noticed_and_replaces_nothing_unasked(clip, sample_frames, out, capsys, monkeypatch, change):
    process(clip, "--out", out)
    options = ["--preset", "dlib"] if change == "settings" else []
    if change == "input":
        write_video(clip, sample_frames[:5])
    elif change == "bundled model":
        monkeypatch.setattr("livefeat.app.batch.staleness.MODEL", clip)
    elif change == "release":
        for module in ("app.batch.staleness", "runs.writer"):
            monkeypatch.setattr(f"livefeat.{module}.__version__", "99.0")
    elif change == "record":
        os.truncate(out / "clip" / "track.jsonl", 100)
    elif change == "crops":
        shutil.rmtree(out / "clip" / "crops")
    before = contents(out)
    assert process(clip, "--out", out, *options) == 1
    assert CHANGES[change] in capsys.readouterr().err
    assert contents(out) == before
    assert process(clip, "--out", out, "--overwrite", *options) == 0
    assert len(list(out.glob("clip/crops/*/*"))) == (5 if change == "input" else 10)
    assert process(clip, "--out", out, *options) == 0


def test_overwriting_with_an_unreadable_input_loses_nothing(clip, out):
    process(clip, "--out", out)
    before = contents(out)
    clip.write_text("no longer a video")
    assert process(clip, "--out", out, "--overwrite") == 1
    assert contents(out) == before


def test_only_the_command_sets_thread_counts():
    script = """
import os, sys, livefeat, livefeat.cli.main
assert "numpy" not in sys.modules
livefeat.track, livefeat.load_run
print(os.environ.get("OPENBLAS_NUM_THREADS"))
sys.argv[1:] = "process", "gone.mp4", "--out", "unused"
livefeat.cli.main.main()
print(os.environ.get("OPENBLAS_NUM_THREADS"), {"scipy", "torch", "distributed"} & set(sys.modules))
"""
    plain = {name: value for name, value in os.environ.items() if not name.endswith("_THREADS")}
    result = subprocess.run([sys.executable, "-c", script], env=plain, capture_output=True, text=True, check=True)
    assert result.stdout == "None\n1 set()\n"
