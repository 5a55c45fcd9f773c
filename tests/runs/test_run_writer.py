"""What a run leaves on disk, from faces whose truth is known."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from recordings import contents, difference, lines_of, summary_of

import livefeat
from livefeat.errors import InputError, OutputError
from livefeat.runs.settings import Settings
from livefeat.runs.writer import record_run
from livefeat.sources.frame import Frame
from livefeat.vision.picture import ArrayPicture


@pytest.fixture
def face(sample_truth):
    return sample_truth.faces(0)[0]


@pytest.fixture
def save(tmp_path, sample_frames):
    def save(faces_by_frame, images=None, *, overwrite=False, **settings):
        with record_run(tmp_path / "run", {"name": "test"}, Settings(**settings), overwrite=overwrite) as writer:
            for index, faces in enumerate(faces_by_frame):
                image = images[index] if images else sample_frames[0]
                writer.write(Frame(index, index / 25, ArrayPicture(image), 0.0), faces)
            writer.finish()
        return tmp_path / "run"

    return save


def crops_named(folder):
    return [[face["crop"] for face in line["faces"]] for line in lines_of(folder)]


def test_every_frame_has_a_line_and_a_run_loads_as_it_was_written(save, face, sample_frames):
    folder = save([[face], [], [face], [face]])
    assert crops_named(folder) == [[None], [], ["crops/0001/000002.jpg"], ["crops/0001/000003.jpg"]]
    assert difference(cv2.imread(str(folder / "crops/0001/000002.jpg")), livefeat.align(sample_frames[0], face)) < 3
    run = livefeat.load_run(folder)
    assert run.summary["people"] == [{"id": 1, "frames": 3, "crops": 2, "spans": [[0, 0], [0.08, 0.12]]}]
    assert run.summary["smallest_face"]["pixels"] == 26.7
    assert "--min-face" in run.summary["smallest_face"]["note"]
    records = list(run)
    assert [(record.index, record.time, len(record.faces)) for record in records[:2]] == [(0, 0, 1), (1, 0.04, 0)]
    assert records[3].crops == {1: "crops/0001/000003.jpg"}
    assert np.allclose(records[3].faces[0].points, face.points, atol=0.006)
    assert records[3].faces[0].pose == pytest.approx(face.pose, abs=0.06)


def test_a_false_alarm_makes_no_folder_and_a_person_loses_no_crop(save, face):
    ghost = replace(face, id=2)
    folder = save([[face], [face, ghost], [face, ghost], [face], [face]])
    assert [path.name for path in (folder / "crops").iterdir()] == ["0001"]
    assert [names[0] for names in crops_named(folder)] == [f"crops/0001/00000{index}.jpg" for index in range(5)]
    assert [person["id"] for person in summary_of(folder)["people"]] == [1]


def test_a_lone_frame_gets_its_crop(save, face):
    assert crops_named(save([[face]], crop_format="png")) == [["crops/0001/000000.png"]]


@pytest.mark.parametrize("keep_hidden", [False, True])
def test_crops_that_are_mostly_hidden_or_outside_are_left_out_by_default(save, face, keep_hidden):
    half, mostly = (replace(face, visible=np.arange(12) < count) for count in (6, 5))
    outside = replace(face, points=face.points - (face.points[:, 0].mean() + 10, 0))
    folder = save([[face], [half], [mostly], [outside]], keep_hidden=keep_hidden)
    assert [bool(names[0]) for names in crops_named(folder)] == [True, True, keep_hidden, keep_hidden]


def test_the_best_crops_are_the_sharp_ones(save, face, sample_frames):
    images = [sample_frames[0] if i in (3, 6) else cv2.GaussianBlur(sample_frames[0], (0, 0), 3) for i in range(8)]
    folder = save([[face]] * 8, images, crops=2)
    kept = ["crops/0001/000003.jpg", "crops/0001/000006.jpg"]
    assert sorted(name for name in contents(folder) if name.startswith("crops")) == kept
    assert [names[0] for names in crops_named(folder) if names[0]] == kept
    assert summary_of(folder)["crops"] == 2


def test_a_finished_run_is_replaced_only_when_asked_and_other_files_stay(save, face):
    folder = save([[face]] * 4)
    (folder / "notes.txt").write_text("mine")
    (folder / "crops/0001/favourite.jpg").write_text("mine")
    before = contents(folder)
    with pytest.raises(OutputError, match="--overwrite"):
        save([[]])
    assert contents(folder) == before
    save([[face]] * 4, overwrite=True, crops="none")
    assert sorted(contents(folder)) == [".lock", "crops/0001/favourite.jpg", "notes.txt", "summary.json", "track.jsonl"]


def test_a_folder_of_other_files_is_never_used(save, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "summary.json").write_text('{"mine": 1}')
    with pytest.raises(OutputError, match="not a livefeat run"):
        save([[]], overwrite=True)
    assert contents(tmp_path / "run") == {"summary.json": b'{"mine": 1}'}


def test_a_second_run_is_kept_out(save, tmp_path):
    with record_run(tmp_path / "run", {}, Settings()), pytest.raises(OutputError, match="another run"):
        save([[]], overwrite=True)


def test_an_unfinished_run_loads_only_when_asked(tmp_path, face, sample_frames):
    with pytest.raises(KeyboardInterrupt), record_run(tmp_path, {}, Settings()) as writer:
        writer.write(Frame(0, 0.0, ArrayPicture(sample_frames[0]), 0.0), [face])
        raise KeyboardInterrupt
    with open(tmp_path / "track.jsonl", "a") as track:
        track.write('{"frame": 1, "ti')
    with pytest.raises(InputError, match="did not finish"):
        livefeat.load_run(tmp_path)
    assert [record.index for record in livefeat.load_run(tmp_path, unfinished=True)] == [0]


def test_a_damaged_newer_or_missing_run_is_named_as_such(save, tmp_path):
    folder = save([[], []])
    (folder / "track.jsonl").write_text('{"frame": 0, "time": 0, "faces": []}\n{"frame"\n')
    with pytest.raises(InputError, match="line 2"):
        list(livefeat.load_run(folder))
    (folder / "track.jsonl").write_text("")
    with pytest.raises(InputError, match="lost lines"):
        livefeat.load_run(folder)
    (folder / "summary.json").write_text(json.dumps(summary_of(folder) | {"version": 2}))
    with pytest.raises(InputError, match="newer livefeat"):
        livefeat.load_run(folder)
    with pytest.raises(InputError, match="no livefeat run here"):
        livefeat.load_run(tmp_path)


def test_version_1_stays_readable(tmp_path):
    (tmp_path / "summary.json").write_text('{"format": "livefeat-run", "version": 1, "finished": true}')
    face = {"id": 3, "points": [[1.5, 2]] * 12, "visible": [True] * 12, "score": 0.5, "eye_openness": 0.1}
    face |= {"pose": {"yaw": 1, "pitch": 2, "roll": 3}, "state": "tracked", "crop": None, "a later key": 1}
    (tmp_path / "track.jsonl").write_text(json.dumps({"frame": 7, "time": 0.28, "faces": [face]}) + "\n")
    (record,) = livefeat.load_run(tmp_path)
    (face,) = record.faces
    assert (record.index, face.id, face.pose, face.eyes_open) == (7, 3, (1, 2, 3), False)
    assert face.points[11].tolist() == [1.5, 2]
