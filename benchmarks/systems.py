"""livefeat and its peers behind one interface, and the options that choose among them."""

import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from worker import Worker

from livefeat.evaluation.system import Livefeat
from livefeat.vision.face import Face, Pose
from livefeat.vision.landmarks import POINT_COUNT

NAMES = ("livefeat", "Mesh", "Mesh+iris", "Landmarker", "YuNet", "YuNet-320", "SCRFD", "BlazeFace", "dlib")
FRAME_BY_FRAME = {"YuNet", "YuNet-320", "SCRFD", "BlazeFace", "dlib"}
"""The peers that remember nothing from one frame to the next."""
EXPECTED_FACES = 16
"""How many faces MediaPipe is told to expect, where there may be more than one."""


@dataclass(kw_only=True, eq=False)
class PeerFace(Face):
    bounds: tuple

    @property
    def box(self):
        return self.bounds


def reported(points, box=(0, 0, 0, 0), score=1.0, landmarks=None):
    """A peer's face. Peers have no ids, visibility or pose."""
    return PeerFace(
        id=0,
        track=0,
        points=points,
        visible=np.ones(POINT_COUNT, bool),
        score=score,
        pose=Pose(np.nan, np.nan, np.nan),
        eye_openness=np.nan,
        landmark_source=landmarks,
        bounds=tuple(box),
    )


class Peer:
    """The `System` of a worker that holds a `peers.Server`."""

    def __init__(self, worker):
        self._worker = worker

    def detect(self, image):
        return [reported(*found) for found in self._worker.call("detect", image)]

    def tracker(self):
        self._worker.call("start")
        return lambda image, time: [reported(*found) for found in self._worker.call("update", image, time)]


def python_for(name, args):
    """The command that starts a system's interpreter."""
    if name == "Landmarker":
        return ["unshare", "--map-root-user", "--net", args.landmarker]  # It sends usage metrics where it can.
    return [sys.executable if name in ("livefeat", "SCRFD") else args.peers]


@contextmanager
def open_system(name, args):
    if name == "livefeat":
        yield Livefeat(args.model)
    else:
        with Worker(python_for(name, args), "peers:Server", name, args.data / "peers", EXPECTED_FACES) as worker:
            yield Peer(worker)


def add_common_options(parser):
    parser.add_argument("data", type=Path, help="the folder that holds test/ and peers/")
    parser.add_argument("--peers", default=sys.executable, metavar="PYTHON", help="the peers' environment's python")
    parser.add_argument("--model", type=Path, help="a livefeat model other than the bundled one")
    parser.add_argument("--save", action="store_true", help="keep the figures in results/, for the docs")


def add_measure_option(parser, names):
    parser.add_argument(
        "--measures", nargs="+", choices=names, default=list(names), metavar="NAME", help=" ".join(names)
    )


def add_system_options(parser, default):
    add_common_options(parser)
    parser.add_argument("--landmarker", default=sys.executable, metavar="PYTHON", help="the one with MediaPipe 1.5")
    parser.add_argument("--systems", nargs="+", choices=NAMES, default=default, metavar="NAME", help=" ".join(NAMES))
