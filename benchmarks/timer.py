"""Times one system inside its own environment. Only livefeat's own timer imports livefeat."""

import time

import cv2
import numpy as np
from peers import make_peer


def timed(function, *arguments):
    """The milliseconds of a call, and its result."""
    start = time.perf_counter()
    result = function(*arguments)
    return 1000 * (time.perf_counter() - start), result


class Timer:
    """Pictures come in a .npy file. Each is copied just before its turn, as if it had just been decoded."""

    def __init__(self, name, models, model):
        self._name, self._models, self._model = name, models, model
        self._systems = {}

    def choose(self, expected_faces, min_face):
        """Take the system with these settings, warmed up. livefeat is never told how many faces to expect."""
        if (key := (expected_faces, min_face)) not in self._systems:
            if self._name == "livefeat":
                from livefeat.evaluation.system import Livefeat

                self._systems[key] = Livefeat(self._model, min_face=min_face)
            else:
                self._systems[key] = make_peer(self._name, self._models, expected_faces)
            self._systems[key].detect(np.zeros((480, 640, 3), np.uint8))
        self._system = self._systems[key]

    def start(self):
        self._update = self._system.tracker()

    def track(self, path, times, every):
        frames = zip(np.load(path, "r")[::every], times[::every], strict=True)
        return [timed(self._update, np.array(image), time)[0] for image, time in frames]

    def detect(self, path):
        return [timed(self._system.detect, np.array(image))[0] for image in np.load(path, "r")]

    def watch(self, path):
        """The share of a core that it takes to decode a video at its own speed and search every frame."""
        video = cv2.VideoCapture(str(path))
        used, started = time.process_time(), time.perf_counter()
        while (image := video.read()[1]) is not None:
            self._system.detect(image)
            time.sleep(max(started + video.get(cv2.CAP_PROP_POS_MSEC) / 1000 - time.perf_counter(), 0))
        return (time.process_time() - used) / (time.perf_counter() - started)
