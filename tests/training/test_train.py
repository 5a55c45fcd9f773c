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
        scene = sample_frames[170 + 4 * number] if number % 2 else blotches  # the face is hidden in these frames
        cv2.imwrite(str(tmp_path / "scenes" / f"{number}.png"), cv2.resize(scene, (200, 160)))
    return tmp_path


def test_a_tiny_model_finds_its_face_and_a_stage_can_be_redone_alone(folder, sample_frames, sample_truth):
    result = train(folder)
    assert result.returncode == 0, result.stderr
    assert "careful: 100%" in result.stderr
    face, truth = (
        livefeat.detect(sample_frames[31], model=folder / "tiny.npz", min_face=48)[0],
        sample_truth.faces(31)[0],
    )
    assert np.linalg.norm(face.points - truth.points, axis=1).mean() < 0.1 * truth.size

    def stamps():
        return {path.name.split("-")[0]: path.stat().st_mtime_ns for path in folder.glob("tiny.npz.stages/*.npz")}

    before, first = stamps(), dict(np.load(folder / "tiny.npz"))
    assert "--overwrite" in train(folder).stderr
    assert train(folder, "--overwrite", "--redo", "light").returncode == 0
    assert {name for name, stamp in stamps().items() if stamp != before[name]} == {"light", "graphs", "calibration"}
    assert all((array == first[key]).all() for key, array in np.load(folder / "tiny.npz").items())


def test_a_bad_photo_or_stage_gets_one_line(folder):
    assert "the stages are shape, ranker" in train(folder, "--redo", "everything").stderr
    (folder / "faces" / "4.jpg").write_text("not a photo")
    result = train(folder)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "4.jpg" in result.stderr and "memory" not in result.stderr
    assert not (folder / "tiny.npz").exists()


def test_the_exported_networks_are_the_trained_ones(monkeypatch):
    from livefeat.training.appearance import QUICK, AppearanceNetwork
    from livefeat.training.export import export, quantise
    from livefeat.training.ranker import RankerNetwork

    monkeypatch.setattr("livefeat.training.layers._HAS_BFLOAT16", False)
    torch.manual_seed(0)
    views, levels = torch.randint(256, (16, 48, 48), dtype=torch.uint8), torch.randn(16, 1, 24, 40)
    for network, pictures in ((AppearanceNetwork(QUICK, np.zeros((12, 2))), views), (RankerNetwork(), levels)):
        for parameter in network.parameters():
            parameter.data += 0.03 * torch.randn_like(parameter)
        for _ in range(40):  # for the statistics of batch normalisation
            network(pictures)
        expected, inputs = network.eval()(pictures).detach().numpy(), pictures.numpy()
        network.trunk.fold()
        graph = export(network, {"input": inputs[:1]})
        for each, tolerance in ((graph, 1e-4), (quantise(graph, [inputs], first=True), 0.1)):
            assert abs(each(inputs) - expected).mean() < tolerance * expected.std(axis=0).mean()


def test_optional_labels_are_read_and_missing_ones_estimated(folder):
    from livefeat.training.dataset import Sources, load_dataset

    sources = Sources(folder / "faces", folder / "scenes", folder / "scenes")
    (folder / "scenes" / "faces.csv").write_text("image,x0,y0,x1,y1\n0.png,1,2,30,40\n0.png,50,2,80,40\n")
    header, *rows = (folder / "faces" / "labels.csv").read_text().splitlines()
    extra = [",70,", ",,eyes", ",0,mouth", ",0,unsure"] + [",,"] * (len(rows) - 4)
    (folder / "faces" / "labels.csv").write_text("\n".join([header + ",yaw,cover", *map(str.__add__, rows, extra)]))
    faces, scenes = load_dataset(sources)
    assert np.flatnonzero(faces.visible[0] == 0).tolist() == [3, 4, 5, 8, 11]
    assert (faces.visible[1].tolist(), faces.visible[2].tolist()) == ([0] * 6 + [1] * 6, [1] * 6 + [0] * 6)
    assert np.isnan(faces.visible[3]).all() and (faces.visible[4:] == 1).all()
    assert abs(faces.pose[4:, 0]).max() < 15
    assert [len(scene.boxes) for scene in scenes] == [2, 0, 0, 0, 0, 0]
    np.save(folder / "faces" / "embeddings.npy", np.ones((3, 128)))
    with pytest.raises(livefeat.LivefeatError, match="each of 65 faces"):
        load_dataset(sources)


def test_only_a_kill_or_a_failed_allocation_is_blamed_on_memory():
    from livefeat.app.pool import WorkerDied
    from livefeat.app.training import _explained

    errors = WorkerDied(-9), MemoryError(), WorkerDied(-11), ValueError("a fault")
    assert ["memory" in str(_explained("quick", error)) for error in errors] == [True, True, False, False]
