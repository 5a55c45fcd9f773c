"""What a run leaves on disk, from faces whose truth is known."""

import csv
import json
import os
from dataclasses import replace

import cv2
import numpy as np
import pytest
from recordings import contents, difference, lines_of, summary_of
from scripted import ids_in

import livefeat
from livefeat.errors import InputError, OutputError
from livefeat.exports.tables import write_csv
from livefeat.runs.settings import Settings
from livefeat.runs.writer import record_run
from livefeat.sources.frame import Frame
from livefeat.tracking.people import Grouping
from livefeat.vision.landmarks import default_min_face
from livefeat.vision.picture import ArrayPicture


@pytest.fixture
def face(sample_truth):
    return sample_truth.faces(0)[0]


@pytest.fixture
def save(tmp_path, sample_frames):
    def save(faces_by_frame, images=None, *, overwrite=False, grouping=None, **settings):
        with record_run(tmp_path / "run", {"name": "test"}, Settings(**settings), overwrite=overwrite) as writer:
            for index, faces in enumerate(faces_by_frame):
                image = images[index] if images else sample_frames[0]
                writer.write(Frame(index, index / 25, ArrayPicture(image), 0.0), faces)
            writer.close(grouping)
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
    spans = [[0, 0], [0.08, 0.12]]
    assert run.summary["people"] == [{"id": 1, "frames": 3, "crops": 2, "blinks": 0, "tracks": [1], "spans": spans}]
    assert run.summary["smallest_face"]["pixels"] == round(default_min_face(640, 480, still=False), 1)
    assert "--min-face" in run.summary["smallest_face"]["note"]
    records = list(run)
    assert [(record.index, record.time, len(record.faces)) for record in records[:2]] == [(0, 0, 1), (1, 0.04, 0)]
    assert records[3].crops == {1: "crops/0001/000003.jpg"}
    assert np.allclose(records[3].faces[0].points, face.points, atol=0.006)
    assert records[3].faces[0].pose == pytest.approx(face.pose, abs=0.06)


def test_a_false_alarm_makes_no_folder_and_a_person_loses_no_crop(save, face):
    ghost = replace(face, id=2, track=2)
    folder = save([[face], [face, ghost], [face, ghost], [face], [face]])
    assert [path.name for path in (folder / "crops").iterdir()] == ["0001"]
    assert [names[0] for names in crops_named(folder)] == [f"crops/0001/00000{index}.jpg" for index in range(5)]
    assert [person["id"] for person in summary_of(folder)["people"]] == [1]


def test_a_record_carries_openness_blinks_and_on_request_landmarks(save, face, tmp_path):
    landmarks = np.arange(136.0).reshape(68, 2)
    face = replace(face, landmark_source=lambda: landmarks)
    frames = [[face], [replace(face, eye_openness=0.02)], [face]]
    assert "landmarks" not in lines_of(save(frames))[0]["faces"][0]
    run = livefeat.load_run(save(frames, overwrite=True, landmarks=True))
    assert [record.blinks for record in run] == [set(), set(), {1}]
    assert run.people[1]["blinks"] == 1
    (loaded,) = next(iter(run)).faces
    assert (loaded.openness, loaded.raw_points) == (face.openness, None)
    assert np.array_equal(loaded.landmarks, landmarks)
    assert json.loads(json.dumps(face.to_dict(landmarks=True))).items() < lines_of(run.folder)[0]["faces"][0].items()
    write_csv(run, tmp_path / "track.csv")
    row = list(csv.DictReader((tmp_path / "track.csv").read_text().splitlines()))[2]
    assert [row[name] for name in ("blink", "left_eye_openness", "p0_y", "p67_x")] == ["1", "0.3", "1.0", "134.0"]


def test_a_double_exposure_gives_no_crop(save, face):
    folder = save([[face], [replace(face, blended=True)], [face]], keep_hidden=True)
    assert [bool(names[0]) for names in crops_named(folder)] == [True, False, True]


def test_regrouping_can_swap_ids_and_split_off_a_false_alarm(save, face):
    other = replace(face, id=2, track=2, points=face.points + 40)
    frames = [[face, other]] * 3 + [[replace(face, track=3)]]
    before = contents(save(frames))
    folder = save(frames, overwrite=True, grouping=Grouping({1: 2, 2: 1, 3: 3}, [(1, 3)]))
    assert ids_in(folder) == [[1, 2]] * 3 + [[3]]
    assert contents(folder)["crops/0001/000000.jpg"] == before["crops/0002/000000.jpg"]
    assert (summary_of(folder)["crops"], summary_of(folder)["lookalikes"]) == (6, [])


@pytest.mark.parametrize("crop_format", ["jpg", "png", "webp"])
def test_crops_that_a_power_cut_spoiled_are_noticed(save, face, crop_format):
    run = livefeat.load_run(save([[face]] * 5, crop_format=crop_format))
    assert run.damage() is None
    gone, empty, short, zeros, _ = sorted(run.folder.glob("crops/*/*"))
    gone.unlink()
    os.truncate(empty, 0)
    os.truncate(short, 100)
    zeros.write_bytes(bytes(zeros.stat().st_size))
    assert run.damage() == "it has lost 4 of its 5 crops"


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
