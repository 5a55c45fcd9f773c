"""The model file: what it holds, and what happens when it is wrong."""

from pathlib import Path

import numpy as np
import pytest

import livefeat
from livefeat import bundled
from livefeat.errors import ModelError
from livefeat.model_file import FORMAT, encode_model, load_model


def changed(path, **changes):
    with np.load(bundled.MODEL) as arrays:
        np.savez(path, **{key: value for key, value in {**arrays, **changes}.items() if value is not None})
    return path


def test_the_bundled_model_is_small_and_holds_only_numbers():
    assert bundled.MODEL.stat().st_size < 10_000_000
    with np.load(bundled.MODEL, allow_pickle=False) as arrays:
        assert {array.dtype.kind for array in arrays.values()} == {"i", "u", "f"}
        assert arrays["format"] == FORMAT


def test_a_copy_finds_the_same_face(tmp_path, sample_frames):
    (tmp_path / "mine").write_bytes(encode_model(load_model()))
    (ours,), (theirs,) = (livefeat.detect(sample_frames[0], model=model) for model in (None, tmp_path / "mine"))
    assert (ours.points == theirs.points).all()


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    with pytest.raises(ModelError, match="newer than this release"):
        livefeat.Tracker(model=changed(tmp_path / "m.npz", format=FORMAT + 1))


@pytest.mark.parametrize(
    "changes",
    [
        {"format": None},
        {"fine.filters": None},
        {"fine.filters": np.zeros((12, 3, 7), np.float32)},
        {"quick.graph": np.zeros(10, np.uint8)},
        {"careful.graph": load_model().features.graph},
        {"topology.means": np.full((12, 2), np.nan)},
        {"prior.regions": np.array([{"pickled": 1}])},
        {"prior.regions": np.zeros(3)},
        {"fine.bias": np.array("text")},
    ],
)
def test_wrong_arrays_are_refused(tmp_path, changes):
    with pytest.raises(ModelError, match="damaged"):
        load_model(changed(tmp_path / "m.npz", **changes))


def test_cut_off_and_corrupted_files_are_refused(tmp_path):
    whole = bundled.MODEL.read_bytes()
    middle = len(whole) // 2
    for number, data in enumerate(
        (b"", b"text", whole[:middle], whole[:middle] + b"corrupt!" * 8 + whole[middle + 64 :])
    ):
        (tmp_path / f"{number}.npz").write_bytes(data)
        with pytest.raises(ModelError, match="damaged"):
            load_model(tmp_path / f"{number}.npz")
    for path in (tmp_path, tmp_path / "missing.npz"):
        with pytest.raises(ModelError, match="cannot read"):
            load_model(path)


def test_a_replaced_file_is_read_again(tmp_path):
    assert load_model(changed(tmp_path / "m.npz")) is load_model(tmp_path / "m.npz")
    assert load_model(changed(tmp_path / "m.npz", **{"prior.spread": np.ones(3, np.float32)})).prior.spread[0] == 1


def test_a_format_1_model_keeps_its_topology_and_detectors_and_tracks(sample_frames, sample_truth):
    path = Path(__file__).parent / "data" / "model_v1.npz"
    model, old = load_model(path), np.load(path)
    assert (model.fine.filters == old["fine.filters"]).all() and (model.light.weights == old["light.weights"]).all()
    assert (model.fine_trust.detector_gains == old["fine_trust.detector_gains"]).all()
    frontal = model.topology.mean(0.0)
    assert frontal - frontal.mean(axis=0) == pytest.approx(old["topology.mean"])
    tracker = livefeat.Tracker(model=path)
    for index, frame in enumerate(sample_frames[:40]):
        (face,), (truth,) = tracker.update(frame, index / 25), sample_truth.faces(index)
        assert np.linalg.norm(face.points - truth.points, axis=1).mean() < 0.04 * truth.size


@pytest.mark.parametrize("absolute", [False, True])
def test_a_graph_cannot_read_another_file(tmp_path, monkeypatch, absolute):
    onnx = pytest.importorskip("onnx")
    monkeypatch.chdir(tmp_path)
    graph = onnx.load_from_string(load_model().ranker.graph.tobytes())
    onnx.save(graph, tmp_path / "ranker.onnx", save_as_external_data=True, location="weights")
    for tensor in graph.graph.initializer if absolute else ():
        for entry in tensor.external_data:
            entry.value = str(tmp_path / "weights") if entry.key == "location" else entry.value
    assert (tmp_path / "weights").stat().st_size > 10_000
    with pytest.raises(ModelError, match="damaged"):
        load_model(changed(tmp_path / "m.npz", **{"ranker.graph": np.frombuffer(graph.SerializeToString(), np.uint8)}))
