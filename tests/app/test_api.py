"""The public functions."""

import pickle
import threading

import cv2
import numpy as np
import PIL.Image
import pytest
from live_helpers import wait_until
from mjpeg_server import MjpegServer
from recordings import difference, lines_of, process, write_video

import livefeat
from livefeat.sources.realtime import ReconnectingSource
from livefeat.vision.picture import ArrayPicture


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


@pytest.mark.parametrize("form", ["path", "str", "PIL", "PIL with alpha", "BGRA"])
def test_every_form_of_a_picture_gives_the_same(sample_frames, tmp_path, form):
    bgr, path = sample_frames[290], tmp_path / "two.png"
    cv2.imwrite(str(path), bgr)
    rgb, bgra = PIL.Image.fromarray(bgr[..., ::-1]), cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA)
    image = {"path": path, "str": str(path), "PIL": rgb, "PIL with alpha": rgb.convert("RGBA"), "BGRA": bgra}[form]
    faces = livefeat.detect(bgr)
    assert len(faces) == 2
    np.testing.assert_allclose([face.points for face in livefeat.detect(image)], [f.points for f in faces], atol=0.05)
    assert difference(livefeat.align(image, faces[0]), livefeat.align(bgr, faces[0])) < 0.01
    assert livefeat.assess(image, faces[0]).score == pytest.approx(livefeat.assess(bgr, faces[0]).score, abs=0.01)
    assert (livefeat.draw(image, faces) == livefeat.draw(bgr, faces)).all()


def test_draw_marks_a_copy(sample_frames, sample_truth):
    grey = cv2.cvtColor(sample_frames[0], cv2.COLOR_BGR2GRAY)
    for image in (sample_frames[0].copy(), grey):
        before = image.copy()
        drawn = livefeat.draw(image, sample_truth.faces(0))
        assert drawn.shape == (480, 640, 3) and (drawn != livefeat.draw(image, [])).any()
        assert (image == before).all()


def test_a_frame_can_be_pickled(sample_path):
    *_, frame = livefeat.track(sample_path, end=0.2)
    copy = pickle.loads(pickle.dumps(frame))
    assert (copy.index, copy.time) == (frame.index, frame.time)
    assert (copy.image == frame.image).all()
    assert [face.to_dict(landmarks=True) for face in copy.faces] == [frame.faces[0].to_dict(landmarks=True)]
    assert difference(livefeat.align(copy.picture, copy.faces[0]), livefeat.align(frame.picture, frame.faces[0])) < 2.5


def test_a_camera_is_released_when_the_loop_is_left(sample_frames, monkeypatch):
    released = threading.Event()

    class Camera(ReconnectingSource):
        def __init__(self, number, *_):
            super().__init__(f"camera {number}")

        def connect(self, stop):
            try:
                while not stop.wait(0.01):
                    yield ArrayPicture(sample_frames[0]), None
            finally:
                released.set()

    monkeypatch.setattr("livefeat.sources.camera.Camera", Camera)
    for frame in livefeat.track(0):
        assert not released.is_set()
        if frame.faces:
            break
    wait_until(released.is_set)


def test_a_stream_is_tracked(sample_frames):
    with MjpegServer(sample_frames[:10]) as server:
        assert next(frame for frame in livefeat.track(server.url()) if frame.faces).faces[0].id == 1


def test_a_folder_named_like_a_camera_is_still_a_folder(sample_frames, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "0001").mkdir()
    cv2.imwrite("0001/1.jpg", sample_frames[0])
    assert len(list(livefeat.track("0001", sequence_fps=25))) == 1
