"""A recording can be played at any moment; an export appears only when it is whole."""

import shutil

import numpy as np
import pytest

from livefeat.exports.video_writer import VideoWriter
from livefeat.sources.video import VideoFile

IMAGE = np.full((480, 64, 3), 99, np.uint8)


def test_a_recording_that_is_never_closed_lacks_at_most_its_last_second(tmp_path):
    with VideoWriter(tmp_path / "live.mp4", 25, recording=True) as video:
        for index in range(90):
            video.add(IMAGE, index / 25)
        shutil.copy(tmp_path / "live.mp4", tmp_path / "killed.mp4")
    assert len(list(VideoFile(tmp_path / "killed.mp4").frames())) >= 90 - 26
    assert [frame.time for frame in VideoFile(tmp_path / "live.mp4").frames()] == [index / 25 for index in range(90)]


def test_an_interrupted_export_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), VideoWriter(tmp_path / "export.mp4") as video:
        video.add(IMAGE, 0)
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []
