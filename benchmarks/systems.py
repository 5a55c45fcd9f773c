"""livefeat and its peers behind one interface, and the way to run each in its own environment."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from livefeat.evaluation.system import Livefeat
from livefeat.vision import landmarks as lm
from livefeat.vision.face import Face, Pose

ROOT = Path(__file__).resolve().parent.parent
NAMES = ("livefeat", "Mesh", "Mesh+iris", "YuNet", "BlazeFace", "dlib")
_ALL_VISIBLE = np.ones(lm.POINT_COUNT, bool)
_NO_POSE = Pose(np.nan, np.nan, np.nan)


def make_system(name, data, *, model=None, max_faces=8):
    """`data` is the folder that holds peers/yunet_2023mar.onnx."""
    return {
        "livefeat": lambda: Livefeat(model, max_faces),
        "Mesh": lambda: Mesh(iris=False, max_faces=max_faces),
        "Mesh+iris": lambda: Mesh(iris=True, max_faces=max_faces),
        "YuNet": lambda: YuNet(data / "peers" / "yunet_2023mar.onnx"),
        "BlazeFace": BlazeFace,
        "dlib": Dlib,
    }[name]()


def reported(points, score=1.0):
    """A peer's face. Peers have no ids, visibility or pose."""
    return Face(id=0, track=0, points=points, visible=_ALL_VISIBLE, score=score, pose=_NO_POSE, eye_openness=np.nan)


def some_points(known):
    points = np.full((lm.POINT_COUNT, 2), np.nan)
    points[list(known)] = list(known.values())
    return points


class Mesh:
    """MediaPipe Face Mesh. Each of the twelve points is the mean of the vertices that best match the labels."""

    VERTICES = (
        (33, 7), (33, 133, 159, 145), (133, 155), (362, 382), (362, 263, 386, 374), (263, 249),
        (1, 4), (79, 99), (309, 328), (61,), (13, 14), (291,),
    )  # fmt: skip

    def __init__(self, iris, max_faces):
        from mediapipe.python.solutions.face_mesh import FaceMesh

        self._vertices = list(self.VERTICES)
        if iris:
            self._vertices[lm.RIGHT_EYE], self._vertices[lm.LEFT_EYE] = (468,), (473,)
        self._graph = lambda still: FaceMesh(still, max_faces, refine_landmarks=iris)
        self._still = self._video = None

    def detect(self, image):
        self._still = self._still or self._graph(True)
        return self._faces(self._still, image)

    def tracker(self):
        if self._video:
            self._video.close()
        self._video = graph = self._graph(False)
        return lambda image, time: self._faces(graph, image)

    def _faces(self, graph, image):
        faces = []
        for mesh in graph.process(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)).multi_face_landmarks or ():
            groups = [[mesh.landmark[index] for index in group] for group in self._vertices]
            points = [(sum(v.x for v in group) / len(group), sum(v.y for v in group) / len(group)) for group in groups]
            faces.append(reported(np.array(points) * image.shape[1::-1] - 0.5))
        return faces


class FrameByFrame:
    def tracker(self):
        return lambda image, time: self.detect(image)


class BlazeFace(FrameByFrame):
    """MediaPipe's short-range detector."""

    def __init__(self):
        from mediapipe.python.solutions.face_detection import FaceDetection

        self._graph = FaceDetection(model_selection=0)

    def detect(self, image):
        faces = []
        for face in self._graph.process(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)).detections or ():
            keypoints = [(point.x, point.y) for point in face.location_data.relative_keypoints[:4]]
            points = some_points(dict(zip(lm.LARGE_FEATURES, keypoints, strict=True)))
            faces.append(reported(points * image.shape[1::-1] - 0.5, face.score[0]))
        return faces


class YuNet(FrameByFrame):
    """OpenCV's detector, on the picture scaled to 320 px on its long side."""

    def __init__(self, weights):
        self._net = cv2.FaceDetectorYN.create(str(weights), "", (320, 320))

    def detect(self, image):
        size = np.array(image.shape[1::-1])
        small = (size * 320 / size.max()).round().astype(int)
        self._net.setInputSize(small.tolist())
        rows = self._net.detect(cv2.resize(image, small.tolist(), interpolation=cv2.INTER_AREA))[1]
        faces = []
        for row in () if rows is None else rows:
            right, left, nose, mouth_right, mouth_left = (row[4:14].reshape(5, 2) + 0.5) * size / small - 0.5
            known = {lm.RIGHT_EYE: right, lm.LEFT_EYE: left, lm.NOSE_TIP: nose}
            mouth = {
                lm.MOUTH_RIGHT: mouth_right,
                lm.MOUTH_CENTER: (mouth_right + mouth_left) / 2,
                lm.MOUTH_LEFT: mouth_left,
            }
            faces.append(reported(some_points(known | mouth), float(row[14])))
        return faces


def dlib_model(name):
    # Importing the package needs pkg_resources, which setuptools no longer has.
    return str(Path(find_spec("face_recognition_models").origin).parent / "models" / name)


class Dlib(FrameByFrame):
    """dlib's HOG detector and 68 points."""

    MARKS = ((36,), range(36, 42), (39,), (42,), range(42, 48), (45,), (30,), (32,), (34,), (48,), (62, 66), (54,))

    def __init__(self):
        import dlib

        self._detector = dlib.get_frontal_face_detector()
        self._shape = dlib.shape_predictor(dlib_model("shape_predictor_68_face_landmarks.dat"))

    def detect(self, image):
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        shapes = [np.array([(p.x, p.y) for p in self._shape(grey, box).parts()]) for box in self._detector(grey)]
        return [reported(np.array([shape[list(marks)].mean(axis=0) for marks in self.MARKS])) for shape in shapes]


class Recogniser:
    """dlib's face recogniser. Embeddings less than 0.6 apart are taken for one person."""

    def __init__(self):
        import dlib

        self._dlib = dlib
        self._detector = dlib.get_frontal_face_detector()
        self._shape = dlib.shape_predictor(dlib_model("shape_predictor_5_face_landmarks.dat"))
        self._net = dlib.face_recognition_model_v1(dlib_model("dlib_face_recognition_resnet_model_v1.dat"))

    def chip(self, image):
        """dlib's own 150x150 BGR crop of the largest face, or None."""
        rgb = cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
        box = max(self._detector(rgb), key=lambda box: box.area(), default=None)
        return box and cv2.cvtColor(self._dlib.get_face_chip(rgb, self._shape(rgb, box)), cv2.COLOR_RGB2BGR)

    def embed(self, chip):
        return np.array(self._net.compute_face_descriptor(cv2.cvtColor(chip, cv2.COLOR_BGR2RGB)))


def add_common_options(parser):
    parser.add_argument("data", type=Path, help="the folder that holds test/ and peers/")
    parser.add_argument("--peers", default=sys.executable, metavar="PYTHON", help="the peers' environment's python")
    parser.add_argument("--model", type=Path, help="a livefeat model other than the bundled one")


def add_system_options(parser, default):
    add_common_options(parser)
    parser.add_argument("--systems", nargs="+", choices=NAMES, default=default, metavar="NAME", help=" ".join(NAMES))


def environment():
    """For a child: this checkout importable, and one thread for each numerical library."""
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
    return os.environ | threads | {"PYTHONPATH": os.pathsep.join((str(ROOT), str(ROOT / "benchmarks")))}


class Worker:
    """An object that lives in another Python. `factory` is "module:name"; arguments and results are JSON."""

    def __init__(self, python, factory, *arguments):
        command = [python, __file__, factory, json.dumps(arguments, default=str)]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment())

    def call(self, method, *arguments):
        print(json.dumps([method, *arguments], default=str), file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline()):
            sys.exit("a worker stopped; its error is above. Does --peers name the peers' environment?")
        return json.loads(answer)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate()


def worker_for(name, args, factory):
    python = sys.executable if name == "livefeat" else args.peers
    return Worker(python, factory, name, args.data, args.model)


def _serve(factory, arguments):
    from pkgutil import resolve_name

    served = resolve_name(factory)(*json.loads(arguments))
    for line in sys.stdin:
        method, *values = json.loads(line)
        print(json.dumps(getattr(served, method)(*values)), flush=True)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
