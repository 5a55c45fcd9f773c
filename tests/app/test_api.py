"""A file's frames and faces from Python."""

import numpy as np
import pytest
from recordings import difference, lines_of, process, write_video

import livefeat


def test_track_gives_what_process_saves(sample_path, sample_frames, tmp_path):
    process(sample_path, "--out", tmp_path, "--start", "0.2", "--end", "1", "--every", "2", "--crops", "none")
    frames = list(livefeat.track(str(sample_path), start=0.2, end=1, every=2))
    assert len(frames) == 10
    for frame, line, record in zip(
        frames, lines_of(tmp_path / "sample"), livefeat.load_run(tmp_path / "sample"), strict=True
    ):
        assert (frame.index, frame.time) == (line["frame"], line["time"]) == (record.index, record.time)
        assert np.allclose(frame.faces[0].points, record.faces[0].points, atol=0.006)
    last = frames[-1]
    assert difference(last.image, sample_frames[last.index]) < 3
    assert difference(livefeat.align(last.picture, last.faces[0]), livefeat.align(last.image, last.faces[0])) < 2.5
    last.image[:] = 0
    assert livefeat.align(last.picture, last.faces[0]).any()


def test_faults_are_raised_at_the_call(sample_path, tmp_path):
    with pytest.raises(livefeat.LivefeatError, match="No such file"):
        livefeat.track(tmp_path / "gone.mp4")
    with pytest.raises(TypeError, match="use detect or Tracker"):
        livefeat.track(np.zeros((9, 9), np.uint8))
    with pytest.raises(ValueError, match="every"):
        livefeat.track(sample_path, every=0)


@pytest.mark.parametrize(
    ("image", "error", "cause"),
    [(np.zeros((99, 99, 3)), TypeError, "uint8"), (np.zeros((3, 99, 99), np.uint8), ValueError, "shape")],
)
def test_a_wrong_dtype_or_shape_is_named(image, error, cause):
    with pytest.raises(error, match=cause):
        livefeat.detect(image)
    with pytest.raises(error, match=cause):
        livefeat.Tracker().update(image, 0.0)


def test_damage_is_a_warning(sample_frames, tmp_path):
    path = write_video(tmp_path / "cut.mkv", sample_frames[:30], options={"g": "1"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.warns(UserWarning, match="cut off"):
        assert 12 <= len(list(livefeat.track(path))) <= 16


def test_every_public_name_loads():
    assert all(getattr(livefeat, name) for name in livefeat.__all__)
