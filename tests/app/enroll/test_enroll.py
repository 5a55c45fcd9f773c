"""Enrollment. A scripted tracker makes the cases exact; the last tests use the real one."""

import json
import os
import stat
import sys
import unicodedata
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import pytest
from mjpeg_server import PASSWORD, MjpegServer

from livefeat.app.enroll import collect as collector
from livefeat.app.enroll import guide
from livefeat.app.enroll.collect import Collector
from livefeat.app.enroll.files import Goal, harvest_of
from livefeat.app.enroll.guide import HINTS, STEPS, Guide
from livefeat.app.enroll.guided import GuidedEnrollment
from livefeat.app.enroll.store import Framing, Place, load_enrollment
from livefeat.app.loop import Result
from livefeat.cli.main import main
from livefeat.errors import OutputError
from livefeat.exports.video_writer import VideoWriter
from livefeat.sources.frame import Frame
from livefeat.sources.source import Source
from livefeat.vision.face import Pose
from livefeat.vision.picture import ArrayPicture

FRAMING = Framing("arcface", 112, 0.0, "jpg", 95)
STORED = Path(__file__).parents[2] / "data" / "enrollment_v1"


@pytest.fixture
def script(sample_frames, sample_truth):
    """Frames at 25 fps in which a face turns its head; `change(index, face)` gives each frame's faces."""

    def frames(count, change=lambda _, face: [face]):
        for index in range(count):
            face = replace(
                sample_truth.faces(index % 12)[0], pose=Pose(25 * np.sin(index / 9), 15 * np.cos(index / 13), 0)
            )
            yield Frame(index, index / 25, ArrayPicture(sample_frames[index % 12]), 0.0), change(index, face)

    return frames


def collect(frames, picked=None, count=10):
    gathered = Collector("clip", FRAMING, picked)
    for frame, faces in frames:
        gathered.see(frame, faces)
    return harvest_of(gathered, gathered.longest, Goal(FRAMING, count))


def beside(face, face_id):
    return replace(face, id=face_id, points=face.points - (200, 0))


def test_crops_are_spread_in_time_and_pose(script):
    crops = collect(script(150), count=6).crops
    assert len(crops) == 6
    assert min(np.diff([crop.time for crop in crops])) >= 0.2
    assert crops[-1].time - crops[0].time > 3
    assert np.ptp([crop.pose.yaw for crop in crops]) > 35


def test_a_frozen_picture_gives_one_crop(script):
    assert len(collect(script(100, lambda _, face: [replace(face, pose=Pose(0, 0, 0))])).crops) == 1


def test_frames_near_a_cover_or_a_blink_are_refused_too(script):
    def change(index, face):
        visible = np.arange(12) != 9 if 40 <= index < 50 else face.visible
        return [replace(face, visible=visible, eye_openness=0.1 if index == 80 else 0.3)]

    gathered = Collector("clip", FRAMING)
    for frame, faces in script(100, change):
        gathered.see(frame, faces)
    gathered.finish()
    kept = {candidate.crop.frame for candidate in gathered.longest.pool}
    assert kept and not kept & {*range(31, 59), *range(78, 83)}


def test_two_people_in_turn_are_not_mixed(script):
    harvest = collect(script(140, lambda index, face: [replace(face, id=1 if index < 50 else 2)]))
    assert len(harvest.crops) >= 3 and all(crop.frame > 50 for crop in harvest.crops)
    assert (harvest.person.id, [other.id for other in harvest.others]) == (2, [1])


def test_with_two_in_view_it_waits_or_takes_the_picked_one(script):
    def both(_, face):
        return [beside(face, 2), face]

    waiting = collect(script(60, both))
    assert (waiting.crops, waiting.failures["several"]) == ([], 60)
    assert len(collect(script(60, both), picked=1).crops) >= 3
    close = collect(script(20, lambda _, face: [face, replace(face, id=2, points=face.points + 70)]), picked=1)
    assert (close.crops, close.failures["crowded"] > 15) == ([], True)


def test_few_crops_are_held_however_long_the_video(script, monkeypatch):
    monkeypatch.setattr(collector, "POOL_SIZE", 8)
    monkeypatch.setattr(collector, "GONE_SECONDS", 1.0)
    gathered = Collector("clip", FRAMING)
    for frame, faces in script(400, lambda index, face: [replace(face, id=1 + index // 40)]):
        gathered.see(frame, faces)
    assert sum(len(person.pool) for person in gathered.people.values()) <= 3 * 8
    assert len(gathered.longest.pool) == 8


def test_the_guide_leads_through_the_poses(sample_truth):
    face = replace(sample_truth.faces(0)[0], points=sample_truth.faces(0)[0].points * 2)
    obey = {"Turn a little left": (18, -8), "Turn a little right": (-14, -8)}
    obey |= {"Lift your chin a little": (2, 1), "Lower your chin a little": (2, -17)}
    leader, prompts, index = Guide(), [], 0
    while not leader.done:
        leader.see(index / 25, replace(face, pose=Pose(*obey.get(leader.prompt, (2, -8)), 0)), ())
        prompts.append(leader.prompt)
        index += 1
    assert list(dict.fromkeys(prompts))[:-1] == [step.prompt for step in STEPS[1:]]
    assert index / 25 < 5 * guide.HOLD_SECONDS + 0.5


@pytest.mark.parametrize("check", ["size", "dark", "sharpness", "several"])
def test_the_guide_hints_at_a_lasting_fault_only(sample_truth, check):
    face, leader = replace(sample_truth.faces(0)[0], points=sample_truth.faces(0)[0].points * 0.8), Guide()
    prompts = []
    for index in range(60):
        leader.see(index / 25, face, (check,) if index in (20, 21) or index >= 40 else ())
        prompts.append(leader.prompt)
    assert set(prompts[:40]) == {"Come a little closer"}
    assert prompts[-1] == HINTS[check]


def guided(frames, monkeypatch, keys=None):
    """Run at a camera that shows the scripted frames one at a time; `keys` are pressed after the frames named."""
    monkeypatch.setattr("livefeat.app.enroll.guided.face_finder", lambda _: None)
    camera = type("Camera", (Source,), {"_read": None})("camera")
    session, notes = GuidedEnrollment(camera, Goal(FRAMING, 10), None), []

    def run(write):
        for frame, faces in frames:
            session.shown = Result(frame, faces)
            write(frame, faces)
            notes.append(session.note())
            if keys and frame.index in keys:
                session.press(keys[frame.index])
            if session.stop.is_set():
                break

    monkeypatch.setattr(session, "run", run)
    return session.harvest(), notes


def test_at_a_camera_it_stops_when_done(script, monkeypatch):
    harvest, notes = guided(script(1500), monkeypatch)
    assert len(harvest.crops) == 10 and harvest.seen < 600
    assert "Turn a little left" in notes


def test_at_a_camera_a_new_person_starts_it_again(script, monkeypatch):
    harvest, notes = guided(script(1500, lambda index, face: [replace(face, id=1 if index < 80 else 2)]), monkeypatch)
    assert "Someone new is in view: starting again" in notes
    assert min(crop.frame for crop in harvest.crops) > 80


def test_at_a_camera_a_key_picks_one_of_several_and_enter_finishes(script, monkeypatch):
    harvest, notes = guided(
        script(200, lambda _, face: [face, beside(face, 2)]), monkeypatch, {5: "\r", 30: "n", 120: "\r"}
    )
    assert notes[3] == HINTS["several"]
    assert (harvest.person.id, harvest.seen) == (1, 121)
    assert len(harvest.crops) >= 3 and min(crop.frame for crop in harvest.crops) > 30


@pytest.fixture
def photos(sample_frames, tmp_path):
    folder = tmp_path / "photos"
    folder.mkdir()
    for index in range(0, 140, 10):
        cv2.imwrite(str(folder / f"{index}.png"), sample_frames[index])
    return folder


@pytest.fixture
def enroll(photos, tmp_path):
    return lambda name="Ada", *more: main(
        ["enroll", name, "--source", str(photos), "--out", str(tmp_path / "out"), *more]
    )


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_photos_are_enrolled_and_the_unfit_are_listed(enroll, photos, sample_frames, tmp_path, capsys):
    cv2.imwrite(str(photos / "two [bold].png"), sample_frames[290])
    cv2.imwrite(str(photos / "copy.jpg"), sample_frames[0])
    (photos / "broken.jpg").write_text("no photo")
    assert enroll("Ada", "--crop-format", "png") == 0
    printed = capsys.readouterr().err
    assert "two [bold].png: several faces" in printed and "broken.jpg" in printed
    folder = tmp_path / "out" / "Ada"
    assert os.listdir(folder.parent) == ["Ada"]
    manifest = json.loads((folder / "manifest.json").read_text())
    assert (manifest["format"], manifest["version"]) == ("livefeat-enrollment", 1)
    assert len({crop["source"] for crop in manifest["crops"]} & {"0.png", "10.png", "copy.jpg"}) <= 1
    assert set(contents(folder)) == {"manifest.json", "contact_sheet.jpg", *(c["file"] for c in manifest["crops"])}
    for crop in manifest["crops"]:
        again = cv2.warpAffine(cv2.imread(str(photos / crop["source"])), np.array(crop["matrix"]), (112, 112))
        assert np.abs(again.astype(int) - cv2.imread(str(folder / crop["file"]))).mean() < 6
        assert crop["scores"]["eye_distance"] >= 40 and len(crop["points"]) == 12
    if sys.platform != "win32":
        assert {stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.rglob("*"))} == {0o700, 0o600}


@pytest.mark.parametrize("name", ["José Núñez", unicodedata.normalize("NFD", "José"), "李雷", "[bold]", "O'Neil 100%"])
def test_names_are_kept_as_typed(enroll, name, tmp_path, capsys):
    assert enroll(name) == 0
    name = unicodedata.normalize("NFC", name)
    assert f"Enrolled {name} with" in capsys.readouterr().out
    assert load_enrollment(tmp_path / "out" / name).name == name


@pytest.mark.parametrize("name", ["../x", "..", ".", "a/b", "a\\b", "", " ", "a\nb", "李" * 70])
def test_a_name_cannot_leave_the_folder(enroll, name, tmp_path, capsys):
    assert enroll(name) == 1
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert os.listdir(tmp_path) == ["photos"]


def test_an_enrollment_is_kept_topped_up_or_replaced_as_asked(enroll, tmp_path, capsys):
    folder = tmp_path / "out" / "Ada"
    assert enroll("Ada", "-n", "3") == 0
    (folder / "notes.txt").write_text("mine")
    first = contents(folder)
    assert enroll() == enroll("Ada", "--add", "-n", "3") == 1
    assert "--add or --replace" in capsys.readouterr().err
    assert contents(folder) == first

    deleted = load_enrollment(folder).crops[1]
    (folder / deleted.file).unlink()
    assert enroll("Ada", "--add", "-n", "3", "--preset", "dlib") == 0
    crops = load_enrollment(folder).crops
    assert [crop.file for crop in crops] == ["crops/001.jpg", "crops/003.jpg", "crops/004.jpg"]
    assert crops[0].data == first["crops/001.jpg"] and crops[2].image().shape == (112, 112, 3)
    assert crops[2].source != deleted.source

    assert enroll("Ada", "--replace", "-n", "3", "--crop-format", "png") == 0
    assert sorted(os.listdir(folder / "crops")) == ["001.png", "002.png", "003.png"]
    assert (folder / "notes.txt").read_text() == "mine"


def test_the_first_format_still_opens():
    enrollment = load_enrollment(STORED)
    assert (enrollment.name, enrollment.framing) == ("Grace Hopper", FRAMING)
    assert [crop.image().shape for crop in enrollment.crops] == [(112, 112, 3)] * 3


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text.replace('"version": 1', '"version": 2'), "newer livefeat"),
        (lambda text: text[:200], "damaged"),
        (lambda text: text.replace('"size": 112', '"size": "large"'), "damaged"),
        (lambda text: text.replace("crops/001.jpg", "../other.jpg"), "damaged"),
        (lambda text: '{"name": "a web app"}', "not an enrollment"),
    ],
)
def test_a_folder_that_cannot_be_understood_is_left_alone(enroll, spoil, cause, tmp_path, capsys):
    folder = tmp_path / "out" / "Ada"
    folder.mkdir(parents=True)
    (folder / "manifest.json").write_text(spoil((STORED / "manifest.json").read_text()))
    before = contents(folder)
    assert enroll("Ada", "--replace") == 1
    assert cause in capsys.readouterr().err
    assert contents(folder) == before


@pytest.mark.parametrize("renames", [0, 1])
@pytest.mark.parametrize("killed", [False, True])
def test_a_replacement_that_breaks_off_loses_nothing(enroll, tmp_path, monkeypatch, renames, killed):
    assert enroll("Ada", "-n", "3") == 0
    before, rename, calls = contents(tmp_path / "out"), Path.rename, []

    def failing(path, target):
        calls.append(path)
        if len(calls) == renames + 1:
            if killed:  # nothing more runs in a killed process
                patch.setattr(Place, "_tidy", lambda _: None)
                patch.setattr("shutil.rmtree", lambda *_, **__: None)
            raise OSError(28, "No space left on device")
        return rename(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", failing)
        assert enroll("Ada", "--replace") == 1
    if killed:
        assert enroll() == 1
    assert contents(tmp_path / "out") == before


def test_two_runs_cannot_enroll_one_name_at_once(tmp_path):
    with Place(tmp_path, "Ada").claim(), Place(tmp_path, "Bob").claim():  # noqa: SIM117
        with pytest.raises(OutputError, match="another run is enrolling Ada"), Place(tmp_path, "Ada").claim():
            pass


def test_too_few_good_frames_are_refused_with_the_counts(sample_frames, tmp_path, capsys):
    with VideoWriter(tmp_path / "clip.mp4", 25) as video:
        for index in range(20):
            video.add(
                cv2.resize(sample_frames[index], (320, 240), interpolation=cv2.INTER_AREA) * (index < 15), index / 25
            )
    assert main(["enroll", "Ada", "--source", str(tmp_path / "clip.mp4"), "--out", str(tmp_path / "out")]) == 1
    printed = capsys.readouterr().err
    assert "15 of 20: the face is too small" in printed and "5 of 20: no face was found" in printed
    assert not (tmp_path / "out").exists()


def test_the_sample_gives_its_first_person_only_and_never_the_notebook(sample_path, sample_truth, tmp_path, capsys):
    assert main(["enroll", "Grace", "--source", str(sample_path), "--out", str(tmp_path)]) == 0
    assert "--face ID" in capsys.readouterr().err
    crops = load_enrollment(tmp_path / "Grace").crops
    assert all(later.time - earlier.time >= 0.199 for earlier, later in pairwise(crops))
    for crop in crops:
        truth = sample_truth.faces(crop.frame)[0]
        assert truth.id == 1 and truth.visible.all()
        assert np.abs(crop.points - truth.points).mean() < 0.1 * truth.size


def test_a_streams_password_stays_out_of_the_enrollment(sample_frames, tmp_path, capfd):
    with MjpegServer(sample_frames[:140:2]) as server:
        source = ("--source", server.url(), "--no-window", "--timeout", "4")
        assert main(["enroll", "Grace", *source, "--out", str(tmp_path)]) == 0
    assert PASSWORD not in "".join(capfd.readouterr()) + (tmp_path / "Grace" / "manifest.json").read_text()
