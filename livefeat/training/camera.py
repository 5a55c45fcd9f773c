"""The light and the cameras that training photos lack."""

import cmath
from random import Random

import cv2
import numpy as np

from livefeat.vision.face_space import FINE
from livefeat.vision.landmarks import Array

_CANVAS = 128


def _light_field(rng: np.random.Generator) -> Array:
    """Log brightness over a canvas: side light, a cast shadow or blotches, and a face darker than its surround."""
    y, x = (np.indices((_CANVAS, _CANVAS)) - _CANVAS / 2) / FINE.unit
    angle = rng.normal(0, 0.7) + rng.choice((0, np.pi))
    across = x * np.cos(angle) + y * np.sin(angle) - rng.normal(0, 0.3)
    field = np.tanh(across / rng.uniform(0.08, 1.2)) * rng.normal(0, 0.45)
    field += cv2.resize(rng.normal(0, 0.15, (7, 7)), (_CANVAS, _CANVAS), interpolation=cv2.INTER_CUBIC)
    if rng.random() < 0.4:
        radius = np.hypot(x / rng.uniform(1.0, 1.3), y / rng.uniform(1.4, 1.9))
        field += np.tanh((radius - 1) / 0.07) * rng.uniform(0, 0.8)
    return np.exp(field - np.percentile(field, 75)).astype(np.float32)


class Camera:
    def __init__(self, rng: Random, arrays: np.random.Generator) -> None:
        self.rng = rng
        self._lights = [_light_field(arrays) for _ in range(300)]
        self._noise = arrays.standard_normal((512, 512), np.float32)
        self._noise[256:] = 2.2 * cv2.GaussianBlur(self._noise[256:], (0, 0), 0.7)

    def light(self, picture: Array) -> Array:
        """uint8 -> float32, with another tone curve and uneven light."""
        rng = self.rng
        lit: Array = picture.astype(np.float32)
        if rng.random() < 0.6:
            lit = cv2.pow(lit * (1 / 255), 2 ** rng.uniform(-0.7, 1.0)) * 255
        if rng.random() < 0.45:
            start = (_CANVAS - len(lit)) // 2
            lit *= rng.choice(self._lights)[start : start + len(lit), start : start + len(lit)]
        if rng.random() < 0.08:
            lit *= rng.uniform(0.2, 0.6)
        return lit

    def take(self, picture: Array, blur: float = 1.0) -> Array:
        """A float32 square as uint8, through blur, exposure, noise and compression. `blur` scales the first."""
        rng, side = self.rng, len(picture)
        kind = rng.random()
        if kind < 0.33:
            picture = cv2.GaussianBlur(picture, (0, 0), blur * (0.4 + 2 * rng.random() ** 2))
        elif kind < 0.43:
            kernel, reach = np.zeros((9, 9), np.float32), cmath.rect(blur * rng.uniform(1, 4), rng.uniform(0, 3.2))
            x, y = round(reach.real), round(reach.imag)
            cv2.line(kernel, (4 - x, 4 - y), (4 + x, 4 + y), 1)
            picture = cv2.filter2D(picture, -1, kernel / kernel.sum())
        elif kind < 0.55:
            picture = cv2.addWeighted(picture, 1.8, cv2.GaussianBlur(picture, (3, 3), 0), -0.8, 0)
        exposure = rng.random()
        gain = rng.uniform(0.1, 0.5) if exposure < 0.1 else rng.uniform(1.1, 1.7) if exposure < 0.24 else 1.0
        level = cv2.mean(picture)[0]
        gain = min(max(gain, 7 / (level + 1)), max(190 / (level + 1), 1.0))
        noise = min(8 * rng.random() ** 3, 0.06 * level * gain)
        x, y = rng.randrange(512 - side), rng.randrange(512 - side)
        picture = cv2.addWeighted(picture, gain, self._noise[y : y + side, x : x + side], noise, 0, dtype=cv2.CV_8U)
        if rng.random() < 0.15:
            small = round(side * (1 - blur * rng.uniform(0, 0.65)))
            picture = cv2.resize(picture, (small, small))
            quality = rng.randint(25 if level * gain > 50 else 70, 80)
            decoded = cv2.imdecode(cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, quality))[1], 0)
            assert decoded is not None
            picture = cv2.resize(decoded, (side, side))
        return picture
