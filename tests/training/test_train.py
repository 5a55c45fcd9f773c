"""`livefeat train`, on a tiny set cut from the sample video."""

import csv
import subprocess
import sys

import cv2
import numpy as np
import pytest

import livefeat
from livefeat.vision.landmarks import POINT_NAMES

torch = pytest.importorskip("torch")


def train(folder, *options):
    command = [sys.executable, "-m", "livefeat", "train", folder / "faces", folder / "scenes", "--effort", "0.004"]
    return subprocess.run([*command, "--out", folder / "tiny.npz", *options], capture_output=True, text=True)


@pytest.fixture
def folder(tmp_path, sample_frames, sample_truth):
    (tmp_path / "faces").mkdir()
    (tmp_path / "scenes").mkdir()
    with open(tmp_path / "faces" / "labels.csv", "w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["image", *(f"{name}_{axis}" for name in POINT_NAMES for axis in "xy")])
        for frame in range(0, 130, 2):
            cv2.imwrite(str(tmp_path / "faces" / f"{frame}.jpg"), sample_frames[frame])
            table.writerow([f"{frame}.jpg", *sample_truth.faces(frame)[0].points.ravel()])
    rng = np.random.default_rng(0)
    for number in range(6):
        blotches = rng.integers(0, 256, (10 + 8 * number,) * 2, np.uint8)
        cv2.imwrite(str(tmp_path / "scenes" / f"{number}.png"), cv2.resize(blotches, (200, 160)))
    return tmp_path


def test_a_tiny_model_finds_its_face_and_a_stage_can_be_redone_alone(folder, sample_frames, sample_truth):
    result = train(folder)
    assert result.returncode == 0, result.stderr
    assert "careful: 100%" in result.stderr
    face, truth = livefeat.detect(sample_frames[31], model=folder / "tiny.npz")[0], sample_truth.faces(31)[0]
    assert np.linalg.norm(face.points - truth.points, axis=1).mean() < 0.1 * truth.size

    def stamps():
        return {path.name.split("-")[0]: path.stat().st_mtime_ns for path in folder.glob("tiny.npz.stages/*.npz")}

    before, first = stamps(), dict(np.load(folder / "tiny.npz"))
    assert "--overwrite" in train(folder).stderr
    assert train(folder, "--overwrite", "--redo", "fine").returncode == 0
    assert {name for name, stamp in stamps().items() if stamp != before[name]} == {"fine", "refinement"}
    assert all((array == first[key]).all() for key, array in np.load(folder / "tiny.npz").items())


def test_a_bad_photo_or_stage_gets_one_line(folder):
    assert "the stages are shape, coarse" in train(folder, "--redo", "everything").stderr
    (folder / "faces" / "4.jpg").write_text("not a photo")
    result = train(folder)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "4.jpg: not a readable picture" in result.stderr
    assert not (folder / "tiny.npz").exists()


def test_the_exported_network_equals_the_trained_one():
    from livefeat.training.network import appearance_network

    from livefeat.training.appearance import CAREFUL, QUICK

    torch.manual_seed(0)
    pictures = torch.randn(3, 40, 40)
    for layout in (QUICK, CAREFUL):
        network = appearance_network(layout, np.zeros((12, 2)))
        for parameter in network.parameters():
            parameter.data += 0.03 * torch.randn_like(parameter)
        network(torch.randn(16, 40, 40))
        expected = network.eval()(pictures).detach().numpy()
        np.testing.assert_allclose(network.export().judge(pictures.numpy()), expected, rtol=1e-3, atol=1e-3)
