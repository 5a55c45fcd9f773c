"""A run's people: grouped when the file ends, and mended with `livefeat people`."""

import csv
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from recordings import contents, halved, lines_of, process, summary_of, write_video
from scripted import ids_in, scripted_tracker, side_by_side

import livefeat
from livefeat.cli.main import main
from livefeat.sources.video import VideoFile

EVERYTHING = ("--csv", "--mot", "--annotated", "--aligned", "--report")
FINAL_IDS = [[1]] * 4 + [[2]] * 4 + [[1, 2]] * 4 + [[3]] * 4
RELEASE_0_1_RUN = Path(__file__).parents[2] / "data" / "run_v1"


def people(*arguments):
    return main(["people", *map(str, arguments)])


@pytest.fixture(scope="module")
def clip(tmp_path_factory, sample_frames, sample_truth):
    """While it is in use, `process` follows the scripted interview."""
    (image,), (face,) = halved(sample_frames[:1]), sample_truth.faces(0)
    with pytest.MonkeyPatch.context() as patch:
        tracker = scripted_tracker(replace(face, points=face.points / 2), image.shape[1])
        patch.setattr("livefeat.app.batch.job.FrameTracker", tracker)
        yield write_video(tmp_path_factory.mktemp("in") / "talk.mp4", [side_by_side(image)] * 16)


@pytest.fixture(scope="module")
def original(clip, tmp_path_factory):
    out = tmp_path_factory.mktemp("original")
    (clip.parent / "notes.txt").write_text("not a video")
    assert process(clip.parent, "--out", out, *EVERYTHING) == 0
    return out


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original, tmp_path / "out") / "talk"


def report_of(run):
    return (run.parent / "report.html").read_text(encoding="utf-8")


def test_at_the_end_of_a_file_every_output_has_the_final_people(run):
    assert ids_in(run) == FINAL_IDS
    summary = summary_of(run)
    assert [person["tracks"] for person in summary["people"]] == [[1, 3], [2], [4]]
    assert summary["people"][0]["spans"] == [[0, 0.12], [0.32, 0.44]]
    assert summary["lookalikes"] == [[1, 3]]
    assert sorted(os.listdir(run / "aligned")) == ["0001.mp4", "0002.mp4", "0003.mp4"]
    assert "talk merge 1 3</code>" in report_of(run)


def test_the_best_crops_are_counted_by_final_person(clip, tmp_path):
    assert process(clip, "--out", tmp_path, "--crops", "2") == 0
    assert ids_in(tmp_path / "talk") == FINAL_IDS
    assert [person["crops"] for person in summary_of(tmp_path / "talk")["people"]] == [2, 2, 2]
    assert all(0 < face["quality"] <= 1 for line in lines_of(tmp_path / "talk") for face in line["faces"])


def test_more_people_than_open_videos_take_more_passes(clip, run, tmp_path, monkeypatch):
    monkeypatch.setattr("livefeat.exports.aligned_video.OPEN_VIDEOS", 1)
    assert process(clip, "--out", tmp_path / "narrow", "--aligned") == 0
    assert contents(tmp_path / "narrow/talk/aligned") == contents(run / "aligned")


def test_the_list(run, capsys):
    assert people(run) == 0
    said = capsys.readouterr().out.splitlines()
    assert said[1].split() == ["1", "8", "8", "2", "0:00.0", "0:00.4"]
    assert said[4].endswith("talk merge 1 3")


def test_a_merge_reaches_every_file_and_lasts(clip, run, capsys):
    before = contents(run)
    assert people(run, "merge", 1, 3) == 0
    assert ids_in(run) == FINAL_IDS[:12] + [[1]] * 4
    assert contents(run)["crops/0001/000012.jpg"] == before["crops/0003/000012.jpg"]
    assert contents(run)["annotated.mp4"] != before["annotated.mp4"]
    assert len(list(VideoFile(run / "aligned/0001.mp4").frames())) == 12
    assert [len(person["best"]) for person in summary_of(run)["people"]] == [6, 6]
    assert "Person 3" not in report_of(run)
    assert "notes.txt</li>" in report_of(run)
    assert process(clip, "--out", run.parent, *EVERYTHING) == 0
    assert "Skipped" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("merge", 1, 2), "1 and 2 are both in frame 8"),
        (("merge", 1, 1), "themselves"),
        (("remove", 9), "no person 9"),
        (("name", 1, "two\nlines"), "one line"),
    ],
)
def test_a_refused_change_leaves_everything(run, capsys, change, cause):
    before = contents(run.parent)
    assert people(run, *change) == 1
    assert cause in capsys.readouterr().err
    assert contents(run.parent) == before


def test_removing_deletes_every_picture_or_names_it(run, capsys):
    (run / "crops/0002/favourite.jpg").write_text("mine")
    assert people(run, "remove", 2) == 0
    warnings = capsys.readouterr().err
    assert "annotated.mp4" in warnings
    assert "favourite.jpg" in warnings
    assert [name for name in contents(run) if "/0002" in name] == ["crops/0002/favourite.jpg"]
    shutil.rmtree(run / "crops/0002")
    assert ids_in(run) == [[id_ for id_ in ids if id_ != 2] for ids in FINAL_IDS]
    assert "Person 2" not in report_of(run)


def test_a_name_stays_text_in_every_export(clip, run, capsys):
    name = '=HYPERLINK("x"), <b>[red]李雷'
    assert people(run, "name", 3, name) == 0
    assert name in capsys.readouterr().out
    assert people(run, "merge", 1, 3) == 0
    (run / "track.csv").unlink()
    assert process(clip, "--out", run.parent, "--csv", "--report") == 0
    with open(run / "track.csv", encoding="utf-8") as file:
        assert {(row["id"], row["name"]) for row in csv.DictReader(file)} == {("1", f"'{name}"), ("2", "")}
    assert "&lt;b&gt;[red]李雷" in report_of(run)
    assert people(run, "name", 1, "") == 0
    assert livefeat.load_run(run).names == {}


def test_without_the_input_a_change_says_what_it_cannot_do(run, capsys):
    summary = run / "summary.json"
    summary.write_text(summary.read_text().replace("talk.mp4", "gone.mp4"))
    assert people(run, "merge", 1, 3) == 1
    assert "delete aligned/" in capsys.readouterr().err
    assert ids_in(run) == FINAL_IDS
    shutil.rmtree(run / "aligned")
    assert people(run, "merge", 1, 3) == 0
    assert "annotated.mp4 keeps its old labels" in capsys.readouterr().err


@pytest.fixture
def crash_points(monkeypatch, tmp_path):
    """Copies a folder before each renaming or deleting in it: what a kill at that moment would leave."""

    def watch(out):
        copies = []

        def copying(operation):
            def wrapped(*arguments, **options):
                copies.append(shutil.copytree(out, tmp_path / f"crash{len(copies)}") / "talk")
                return operation(*arguments, **options)

            return wrapped

        for name in ("replace", "unlink"):
            monkeypatch.setattr(os, name, copying(getattr(os, name)))
        return copies

    return watch


def test_a_kill_while_regrouping_loses_nothing(clip, tmp_path, crash_points, monkeypatch):
    copies = crash_points(tmp_path / "out")
    assert process(clip, "--out", tmp_path / "out") == 0
    monkeypatch.undo()
    finished, outcomes = contents(tmp_path / "out/talk"), set()
    for copy in copies:
        if (copy / ".next").exists():
            records = list(livefeat.load_run(copy, unfinished=True))
            crops = [(copy / name).read_bytes() for record in records for name in record.crops.values()]
            assert sorted(crops) == sorted(data for name, data in finished.items() if name.startswith("crops/"))
            outcomes.add(records[-1].faces[0].id)
    assert outcomes == {4, 3}


@pytest.mark.parametrize("command", ["merge", "overwrite"])
def test_a_kill_while_changing_a_run_leaves_the_old_or_the_new(clip, tmp_path, crash_points, monkeypatch, command):
    def settled(run):
        livefeat.load_run(run)
        return {name: data for name, data in contents(run).items() if not name.startswith(".")}

    out = tmp_path / "out"
    assert process(clip, "--out", out, "--csv", "--crops", "2") == 0
    old, copies = settled(out / "talk"), crash_points(out)
    if command == "merge":
        assert people(out / "talk", "merge", 3, 1) == 0
    else:
        assert process(clip, "--out", out, "--overwrite", "--crops", "1", "--size", "32") == 0
    monkeypatch.undo()
    new = settled(out / "talk")
    states = [[old, new].index(settled(copy)) for copy in copies]
    assert states == sorted(states)
    assert set(states) == {0, 1}


def test_a_run_of_release_0_1_opens_whole_and_can_be_mended(tmp_path):
    folder = shutil.copytree(RELEASE_0_1_RUN, tmp_path / "talk")
    run = livefeat.load_run(folder)
    assert run.damage() is None
    for record, line in zip(run, lines_of(folder), strict=True):
        assert record.crops == {face["id"]: face["crop"] for face in line["faces"]}
        for face, stored in zip(record.faces, line["faces"], strict=True):
            assert stored.items() <= (face.to_dict() | {"crop": stored["crop"]}).items()
            assert (face.track, face.raw_points, face.openness, face.landmarks) == (face.id, None, None, None)
    old_rows = (folder / "track.csv").read_text().splitlines()
    assert people(folder, "name", 1, "Grace") == 0
    new_rows = (folder / "track.csv").read_text().splitlines()
    assert all(new.startswith(f"{old},") for old, new in zip(old_rows, new_rows, strict=True))
    assert people(folder, "remove", 2) == 0
    assert ids_in(folder) == [[1]] * 4 + [[]] + [[1]] * 3
