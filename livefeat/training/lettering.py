"""Pages, slides and signs. Photos of rooms hold few, and round letters look like the half of a face that shows."""

import string
from random import Random

import cv2
import numpy as np

from livefeat.vision.landmarks import Array

_ALPHABETS = (
    string.ascii_lowercase + "aeeoo    ",
    string.ascii_uppercase + "OOD   ",
    string.digits + "0689.,- ",
    string.ascii_letters + string.digits + string.punctuation + " " * 12,
)


def lettered(scene: Array, rng: Random) -> Array:
    """A picture of a scene's size with lines of random characters, on the scene itself or on plain paper."""
    height, width = scene.shape
    strokes = np.zeros((2 * height, 2 * width), np.uint8)
    size, alphabet, font = 2 ** rng.uniform(-0.6, 2.2), rng.choice(_ALPHABETS), rng.randrange(8)
    for y in range(0, 2 * height + 40, round(size * rng.uniform(26, 55))):
        line = "".join(rng.choices(alphabet, k=rng.randint(3, 80)))
        cv2.putText(strokes, line, (rng.randint(-30, 60), y), font, size, 255, 1, cv2.LINE_AA)
    # OpenCV 4 draws hairlines and OpenCV 5 a book weight.
    pen = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (1 + round(3 * size * rng.random() ** 2),) * 2)
    opacity = cv2.resize(cv2.dilate(strokes, pen), (width, height), interpolation=cv2.INTER_AREA) / 255
    paper, ink = rng.sample((rng.randint(0, 90), rng.randint(150, 255)), 2)
    return ((scene if rng.random() < 0.2 else paper) * (1 - opacity) + ink * opacity).astype(np.uint8)
