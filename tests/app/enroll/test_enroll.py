"""Enrollment as users ask for it, with the real tracker."""

import json
import os
import shutil
import stat
import sys
import unicodedata
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import pytest
from mjpeg_server import PASSWORD, MjpegServer

import livefeat
from livefeat import load_enrollment
from livefeat.app.enroll.manifest import Framing
from livefeat.app.enroll.store import EnrollmentFolder, checked_name
from livefeat.cli.main import main
from livefeat.errors import InputError, OutputError
from livefeat.exports.video_writer import VideoWriter

FRAMING = Framing("arcface", 112, 0.0, "jpg", 95)
STORED = Path(__file__).parents[2] / "data" / "enrollment_v1"


@pytest.fixture
def photos(sample_frames, tmp_path):
    folder = tmp_path / "photos"
    folder.mkdir()
    for index in (0, 10, 30, 50, 70, 90, 110, 130):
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
    assert len(load_enrollment(folder).crops) == 2
    assert enroll("Ada", "--add", "-n", "3", "--preset", "dlib") == 0
    crops = load_enrollment(folder).crops
    assert [crop.file for crop in crops] == ["crops/001.jpg", "crops/003.jpg", "crops/004.jpg"]
    assert crops[0].data == first["crops/001.jpg"] and crops[2].image.shape == (112, 112, 3)
    assert crops[2].source != deleted.source

    assert enroll("Ada", "--replace", "-n", "3", "--crop-format", "png") == 0
    assert sorted(os.listdir(folder / "crops")) == ["001.png", "002.png", "003.png"]
    assert (folder / "notes.txt").read_text() == "mine"


def test_the_first_format_still_opens():
    enrollment = load_enrollment(STORED)
    assert (enrollment.name, enrollment.framing) == ("Grace Hopper", FRAMING)
    assert [crop.image.shape for crop in enrollment.crops] == [(112, 112, 3)] * 3


def test_an_enrollment_of_the_first_format_can_be_added_to(enroll, tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "out" / "Grace Hopper")
    assert enroll("Grace Hopper", "--add") == 0
    before, after = (json.loads((each / "manifest.json").read_text()) for each in (STORED, folder))
    assert len(after["crops"]) > 3 and after["crops"][:3] == before["crops"] and after["created"] == before["created"]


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
                patch.setattr(EnrollmentFolder, "_tidy", lambda _: None)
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
    with EnrollmentFolder(tmp_path, "Ada").claim(), EnrollmentFolder(tmp_path, "Bob").claim():  # noqa: SIM117
        with (
            pytest.raises(OutputError, match="another run is enrolling Ada"),
            EnrollmentFolder(tmp_path, "Ada").claim(),
        ):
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
        source = ("--source", server.url(), "--no-window", "--timeout", "3", "-n", "1")
        assert main(["enroll", "Grace", *source, "--out", str(tmp_path)]) == 0
    assert PASSWORD not in "".join(capfd.readouterr()) + (tmp_path / "Grace" / "manifest.json").read_text()


@pytest.fixture(scope="module")
def second_person(sample_frames, sample_truth):
    """Frames of the sample in which the first person is painted over."""
    frames = []
    for index in range(250, 300):
        first, second = (face.box for face in sample_truth.faces(index))
        frames.append(sample_frames[index].copy())
        frames[-1][:, : round((first[2] + second[0]) / 2)] = 90
    return frames


def test_a_photo_of_someone_else_is_left_out_and_named(enroll, photos, second_person, tmp_path, capsys):
    cv2.imwrite(str(photos / "other.png"), second_person[-1])
    assert enroll() == 0
    printed = capsys.readouterr().err
    assert "Skipped other.png: it shows someone else" in printed and printed.count("someone else") == 1
    assert "other.png" not in [crop.source for crop in load_enrollment(tmp_path / "out" / "Ada").crops]
    assert enroll("Ada", "--replace", "--same-person") == 0
    assert "other.png" in [crop.source for crop in load_enrollment(tmp_path / "out" / "Ada").crops]


def test_of_two_photos_of_two_people_neither_is_taken(photos, second_person, tmp_path):
    cv2.imwrite(str(photos / "other.png"), second_person[-1])
    with pytest.raises(livefeat.EnrollmentError) as caught:
        livefeat.enroll("Ada", [photos / "0.png", photos / "other.png"], tmp_path / "out")
    assert caught.value.report.left_out == {"0.png": ("stranger",), "other.png": ("stranger",)}


@pytest.mark.parametrize("source", ["other.png", "other.mp4"])
def test_add_refuses_a_stranger_unless_overruled(second_person, source, tmp_path, capsys):
    cv2.imwrite(str(tmp_path / "other.png"), second_person[-1])
    with VideoWriter(tmp_path / "other.mp4", 25) as video:
        for index, image in enumerate(second_person[-20:]):
            video.add(image, index / 25)
    folder = shutil.copytree(STORED, tmp_path / "out" / "Grace Hopper")
    arguments = ["enroll", folder.name, "--source", str(tmp_path / source), "--out", str(folder.parent), "--add"]
    assert main(arguments) == 1
    assert "it shows someone else" in capsys.readouterr().err
    assert contents(folder) == contents(STORED)
    assert main([*arguments, "--same-person"]) == 0


def test_one_photo_is_enough_with_a_note(photos, tmp_path, capsys):
    with pytest.warns(UserWarning, match="More crops are better"):
        enrollment = livefeat.enroll("Ada", photos / "0.png", tmp_path)
    assert capsys.readouterr() == ("", "")
    (crop,) = load_enrollment(str(enrollment.folder)).crops
    quality = livefeat.assess(photos / "0.png", livefeat.detect(photos / "0.png")[0])
    assert list(crop.scores) == list(quality.measures) and crop.score == pytest.approx(quality.score, abs=0.05)


def test_photos_of_one_name_in_two_folders_are_both_seen(photos, tmp_path):
    other = tmp_path / "more" / "0.png"
    other.parent.mkdir()
    (photos / "70.png").rename(other)
    with pytest.warns(UserWarning):
        assert len(livefeat.enroll("Ada", [photos / "0.png", other], tmp_path / "out").crops) == 2


@pytest.mark.parametrize(
    "options", [{"count": 0}, {"add": True, "replace": True}, {"preset": "x"}, {"crop_format": "gif"}, {"size": 0}]
)
def test_a_bad_keyword_is_named(options, tmp_path):
    with pytest.raises(ValueError, match=next(iter(options))):
        livefeat.enroll("Ada", "photos", tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["CON", "nul.txt", "Com1", "Ada.", "a:b"])
def test_names_that_windows_reserves_are_refused_there(name, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert checked_name("Conrad") == "Conrad"
    with pytest.raises(InputError):
        checked_name(name)
