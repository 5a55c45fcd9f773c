"""The systems that livefeat is compared with. They run in environments of their own, so this imports no livefeat.

`detect` and a tracker's function give a peer's own result, and are what is timed. `faces` turns that into `Found`s.
"""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

RIGHT_EYE, LEFT_EYE, NOSE_TIP, MOUTH_RIGHT, MOUTH_CENTER, MOUTH_LEFT = 1, 4, 6, 9, 10, 11


class Found(NamedTuple):
    points: np.ndarray
    """livefeat's twelve points; NaN where the peer lacks one."""
    box: np.ndarray
    score: float = 1.0
    landmarks: np.ndarray | None = None


def make_peer(name, models, max_faces):
    """`models` is the folder of the peers' weights."""
    return {
        "Mesh": lambda: Mesh(iris=False, max_faces=max_faces),
        "Mesh+iris": lambda: Mesh(iris=True, max_faces=max_faces),
        "Landmarker": lambda: Landmarker(models / "face_landmarker.task", max_faces),
        "YuNet": lambda: YuNet(models / "yunet_2023mar.onnx", side=640, threshold=0.7, enlarge=False),
        "YuNet-320": lambda: YuNet(models / "yunet_2023mar.onnx", side=320, threshold=0.9, enlarge=True),
        "SCRFD": lambda: Scrfd(models / "scrfd_500m_kps.onnx"),
        "BlazeFace": BlazeFace,
        "dlib": Dlib,
    }[name]()


class Server:
    """A peer in a worker, with one tracker at a time."""

    def __init__(self, *arguments):
        self._peer = make_peer(*arguments)

    def detect(self, image):
        return self._peer.faces(self._peer.detect(image), image)

    def start(self):
        self._update = self._peer.tracker()

    def update(self, image, time):
        return self._peer.faces(self._update(image, time), image)


def _rgb(image):
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


def _bounds(points):
    return np.concatenate([points.min(axis=0), points.max(axis=0)])


def _some_points(indices, known):
    points = np.full((12, 2), np.nan)
    points[indices] = known
    return points


def _from_five(five, box, score):
    """From the eyes, the nose tip and the mouth corners."""
    points = _some_points([RIGHT_EYE, LEFT_EYE, NOSE_TIP, MOUTH_RIGHT, MOUTH_LEFT], five)
    points[MOUTH_CENTER] = five[3:].mean(axis=0)
    return Found(points, box, float(score))


def _resized(image, side):
    """The picture with `side` pixels on its long side, and the size (x, y) of one of them in the original."""
    size = np.array(image.shape[1::-1])
    new = (size * side / size.max()).round().astype(int)
    method = cv2.INTER_AREA if side < size.max() else cv2.INTER_LINEAR
    return cv2.resize(image, new.tolist(), interpolation=method), size / new


def mesh_vertices(iris):
    """For each of the twelve points, the vertices of MediaPipe's mesh whose mean best matches the labels."""
    right, left = ((468,), (473,)) if iris else ((33, 133, 159, 145), (362, 263, 386, 374))
    eyes = (33, 7), right, (133, 155), (362, 382), left, (263, 249)
    return *eyes, (1, 4), (79, 99), (309, 328), (61,), (13, 14), (291,)


def _from_mesh(mesh, image, iris):
    vertices = np.array([(vertex.x, vertex.y) for vertex in mesh]) * image.shape[1::-1] - 0.5
    return Found(np.array([vertices[list(group)].mean(axis=0) for group in mesh_vertices(iris)]), _bounds(vertices))


class Mesh:
    """MediaPipe 0.10.21's Face Mesh."""

    def __init__(self, iris, max_faces):
        from mediapipe.python.solutions.face_mesh import FaceMesh

        self._iris = iris
        self._graph = lambda still: FaceMesh(still, max_faces, refine_landmarks=iris)
        self._still = self._video = None

    def detect(self, image):
        self._still = self._still or self._graph(True)
        return self._still.process(_rgb(image)).multi_face_landmarks or ()

    def tracker(self):
        if self._video:
            self._video.close()
        self._video = graph = self._graph(False)
        return lambda image, time: graph.process(_rgb(image)).multi_face_landmarks or ()

    def faces(self, meshes, image):
        return [_from_mesh(mesh.landmark, image, self._iris) for mesh in meshes]


class Landmarker:
    """MediaPipe 1.5's Face Landmarker. It sends usage metrics to Google, so it runs only where there is no network."""

    def __init__(self, weights, max_faces):
        if Path("/proc/net/fib_trie").read_text().strip():  # the addresses and routes that this process has
            sys.exit("MediaPipe 1.5 sends usage metrics: run it under `unshare --map-root-user --net`")
        import mediapipe
        from mediapipe.tasks.python import BaseOptions, vision

        def task(mode):
            options = vision.FaceLandmarkerOptions(BaseOptions(str(weights)), vision.RunningMode[mode], max_faces)
            return vision.FaceLandmarker.create_from_options(options)

        self._task, self._still, self._video = task, task("IMAGE"), None
        self._image = lambda image: mediapipe.Image(mediapipe.ImageFormat.SRGB, _rgb(image))

    def detect(self, image):
        return self._still.detect(self._image(image)).face_landmarks

    def tracker(self):
        if self._video:
            self._video.close()
        self._video = task = self._task("VIDEO")
        return lambda image, time: task.detect_for_video(self._image(image), round(1000 * time)).face_landmarks

    def faces(self, meshes, image):
        return [_from_mesh(mesh, image, iris=True) for mesh in meshes]


class FrameByFrame:
    def tracker(self):
        return lambda image, time: self.detect(image)


class BlazeFace(FrameByFrame):
    """MediaPipe 0.10.21's short-range detector."""

    def __init__(self):
        from mediapipe.python.solutions.face_detection import FaceDetection

        self._graph = FaceDetection(model_selection=0)

    def detect(self, image):
        return self._graph.process(_rgb(image)).detections or ()

    def faces(self, detections, image):
        faces = []
        for face in detections:
            box, keypoints = face.location_data.relative_bounding_box, face.location_data.relative_keypoints[:4]
            corners = [(box.xmin, box.ymin), (box.xmin + box.width, box.ymin + box.height)]
            places = np.array(corners + [(point.x, point.y) for point in keypoints]) * image.shape[1::-1] - 0.5
            points = _some_points([RIGHT_EYE, LEFT_EYE, NOSE_TIP, MOUTH_CENTER], places[2:])
            faces.append(Found(points, places[:2].ravel(), face.score[0]))
        return faces


class YuNet(FrameByFrame):
    """OpenCV's detector."""

    def __init__(self, weights, side, threshold, enlarge):
        self._enlarge = enlarge
        self._net, self._side = cv2.FaceDetectorYN.create(str(weights), "", (side, side), threshold), side

    def detect(self, image):
        small, pixel = _resized(image, self._side if self._enlarge else min(self._side, max(image.shape)))
        self._net.setInputSize(small.shape[1::-1])
        return self._net.detect(small)[1], pixel

    def faces(self, result, image):
        rows, pixel = result
        faces = []
        for row in () if rows is None else rows:
            corner, size, *five = row[:14].reshape(7, 2)
            places = (np.array([corner, corner + size, *five]) + 0.5) * pixel - 0.5
            faces.append(_from_five(places[2:], places[:2].ravel(), row[14]))
        return faces


class Scrfd(FrameByFrame):
    """InsightFace's SCRFD-500M, whose input is always 640x640."""

    SIDE, STRIDES, THRESHOLD, SUPPRESS_FROM = 640, (8, 16, 32), 0.5, 0.4

    def __init__(self, weights):
        import onnxruntime  # A worker's environment has switched its telemetry off.

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(str(weights), options)
        cells = [(x, y, step) for step in self.STRIDES for y, x in np.ndindex(self.SIDE // step, self.SIDE // step)]
        anchors = np.repeat(cells, 2, axis=0)
        self._strides, self._centres = anchors[:, 2:], anchors[:, :2] * anchors[:, 2:]

    def detect(self, image):
        small, pixel = _resized(image, self.SIDE)
        square = np.zeros((self.SIDE, self.SIDE, 3), np.uint8)
        square[: small.shape[0], : small.shape[1]] = small
        blob = cv2.dnn.blobFromImage(square, 1 / 128, mean=(127.5,) * 3, swapRB=True)
        outputs = self._session.run(None, {"images": blob})
        scores, margins, offsets = (np.concatenate(outputs[first : first + 3], axis=1)[0] for first in (0, 3, 6))
        kept = scores[:, 0] >= self.THRESHOLD
        steps = np.hstack([margins[kept] * (-1, -1, 1, 1), offsets[kept]]) * self._strides[kept]
        places = (self._centres[kept, None] + steps.reshape(-1, 7, 2)) * pixel
        boxes, scores = np.hstack([places[:, 0], places[:, 1] - places[:, 0]]), scores[kept, 0]
        best = cv2.dnn.NMSBoxes(boxes.tolist(), scores.tolist(), 0, self.SUPPRESS_FROM)
        return [(places[index], scores[index]) for index in best]

    def faces(self, detections, image):
        return [_from_five(places[2:], places[:2].ravel(), score) for places, score in detections]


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
        return [self._shape(grey, box) for box in self._detector(grey)]

    def faces(self, shapes, image):
        faces = []
        for shape in shapes:
            landmarks = np.array([(point.x, point.y) for point in shape.parts()], float)
            points = np.array([landmarks[list(marks)].mean(axis=0) for marks in self.MARKS])
            faces.append(Found(points, _bounds(landmarks), landmarks=landmarks))
        return faces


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
