"""The model file: what it holds, and what happens when it is wrong."""

import numpy as np
import pytest

import livefeat
from livefeat import bundled
from livefeat.errors import ModelError
from livefeat.model_file import FORMAT, encode_parts, load_model, read_parts


def changed(path, **changes):
    with np.load(bundled.MODEL) as arrays:
        np.savez(path, **{key: value for key, value in {**arrays, **changes}.items() if value is not None})
    return path


def test_the_bundled_model_is_small_and_holds_only_numbers():
    assert bundled.MODEL.stat().st_size < 5_000_000
    with np.load(bundled.MODEL, allow_pickle=False) as arrays:
        assert {array.dtype.kind for array in arrays.values()} == {"i", "f"}
        assert arrays["format"] == FORMAT


def test_a_copy_finds_the_same_face(tmp_path, sample_frames):
    (tmp_path / "mine").write_bytes(encode_parts(read_parts(bundled.MODEL)))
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
        {"quick.parameters": np.zeros(10, np.float32)},
        {"topology.mean": np.full((12, 2), np.nan)},
        {"prior.regions": np.array([{"pickled": 1}])},
        {"prior.regions": np.zeros(3)},
        {"place.bias": np.array("text")},
    ],
)
def test_wrong_arrays_are_refused(tmp_path, changes):
    with pytest.raises(ModelError, match="damaged"):
        load_model(changed(tmp_path / "m.npz", **changes))


def test_cut_off_and_corrupted_files_are_refused(tmp_path):
    whole = bundled.MODEL.read_bytes()
    middle = len(whole) // 2
    for number, data in enumerate((b"", b"text", whole[:middle], whole[:middle] + bytes(64) + whole[middle + 64 :])):
        (tmp_path / f"{number}.npz").write_bytes(data)
        with pytest.raises(ModelError, match="damaged"):
            load_model(tmp_path / f"{number}.npz")
    for path in (tmp_path, tmp_path / "missing.npz"):
        with pytest.raises(ModelError, match="cannot read"):
            load_model(path)


def test_a_replaced_file_is_read_again(tmp_path):
    assert load_model(changed(tmp_path / "m.npz")) is load_model(tmp_path / "m.npz")
    assert load_model(changed(tmp_path / "m.npz", **{"prior.spread": np.ones(3, np.float32)})).prior.spread[0] == 1
