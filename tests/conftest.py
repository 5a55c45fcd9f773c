"""Fixtures that the tests share: the sample video, its ground truth, and the real data where it is at hand."""

import math
import os
import signal
from dataclasses import dataclass
from pathlib import Path

# As the command sets them, before NumPy loads: a threaded product rounds differently, and tests compare runs by bytes.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", VECLIB_MAXIMUM_THREADS="1")

import cv2  # noqa: F401 (before av, or cv2.imshow hangs on Linux)
import numpy as np
import pytest

from livefeat.labels import read_table
from livefeat.vision.face import Face, Openness, Pose
from livefeat.vision.landmarks import LEFT_EYE, POINT_NAMES, RIGHT_EYE

ROOT = Path(__file__).parent.parent
SAMPLE_VIDEO = ROOT / "tests" / "data" / "sample" / "sample.mp4"

# A shell starts background jobs with Ctrl-C ignored, and the commands that the tests launch would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@dataclass
class Truth:
    """The sample's faces, one to a row. data/sample/README.md says what happens when."""

    frame: np.ndarray
    person: np.ndarray
    points: np.ndarray
    visible: np.ndarray

    def faces(self, frame):
        """What a perfect tracker reports on a frame: the faces that have a point showing."""
        faces = []
        for row in np.flatnonzero((self.frame == frame) & self.visible.any(axis=1)):
            points = self.points[row]
            x, y = points[LEFT_EYE] - points[RIGHT_EYE]
            pose = Pose(0.0, 0.0, math.degrees(math.atan2(y, x)))
            faces.append(
                Face(
                    id=int(self.person[row]),
                    track=int(self.person[row]),
                    points=points.copy(),
                    visible=self.visible[row].copy(),
                    score=1.0,
                    pose=pose,
                    eye_openness=0.3,
                    openness=Openness(0.3, 0.3, 0.0),
                    raw_points=points.copy(),
                )
            )
        return faces


@pytest.fixture(scope="session")
def sample_path():
    return SAMPLE_VIDEO


@pytest.fixture(scope="session")
def sample_frames():
    """The sample's 300 frames as read-only BGR arrays, 640x480 at 25 fps."""
    import av

    with av.open(str(SAMPLE_VIDEO)) as video:
        frames = [frame.to_ndarray(format="bgr24") for frame in video.decode(video=0)]
    for frame in frames:
        frame.flags.writeable = False
    return frames


@pytest.fixture(scope="session")
def sample_truth():
    table = read_table(SAMPLE_VIDEO.with_suffix(".csv"), key="frame")
    visible = np.stack([table.numbers(f"{name}_visible") == 1 for name in POINT_NAMES], axis=1)
    return Truth(table.numbers("frame").astype(int), table.numbers("person").astype(int), table.points, visible)


@pytest.fixture(scope="session")
def shared_data():
    """The folder with train/ and test/: $LIVEFEAT_DATA, or ../shared/data beside the checkout."""
    folder = Path(os.environ.get("LIVEFEAT_DATA", ROOT.parent / "shared" / "data"))
    if not (folder / "test").is_dir():
        pytest.skip("needs the real data: set LIVEFEAT_DATA")
    return folder


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if any test is skipped")


def pytest_sessionfinish(session):
    terminal = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and terminal.stats.get("skipped"):
        terminal.write_line("\n--no-skips: a skipped test is a failure")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
