"""Makes a sample.mp4 and its ground truth, sample.csv, from public-domain portraits.

    pip install -e ".[bench]"
    python sample_videos/make_sample.py demo     # in sample_videos/
    python sample_videos/make_sample.py tests    # in tests/data/sample/

The portraits' points are model-labelled, as README.md says. The truth is those points moved by the known motion.
"""

import argparse
import cmath
import csv
import math
from dataclasses import dataclass
from pathlib import Path

import cv2  # isort: skip

import av
import numpy as np
from matplotlib.cbook import get_sample_data
from scipy.interpolate import PchipInterpolator
from skimage.data import astronaut, camera

from livefeat.labels import POINT_COLUMNS
from livefeat.vision.geometry import similarity_matrix, transform
from livefeat.vision.landmarks import POINT_NAMES

WIDTH, HEIGHT, RATE, FRAMES = 640, 480, 25, 300
ROOT = Path(__file__).parent.parent

# fmt: off
HOPPER_POINTS = [
    (204.8, 194.5), (221.8, 191.1), (240.6, 193.8), (287.8, 191.3), (305.5, 187.0), (321.3, 188.5),
    (267.8, 241.7), (253.0, 247.6), (282.2, 246.1), (232.0, 280.3), (266.2, 278.5), (301.5, 276.8),
]
COLLINS_POINTS = [
    (195.7, 101.0), (203.2, 100.6), (212.6, 103.2), (236.9, 104.4), (246.2, 103.0), (254.4, 104.1),
    (222.8, 127.3), (214.9, 128.9), (230.8, 129.7), (201.3, 138.7), (222.9, 146.0), (244.2, 140.5),
]
CAMERAMAN_POINTS = [
    (224.3, 143.9), (233.8, 146.8), (239.6, 148.3), (248.8, 147.1), (252.0, 146.3), (253.0, 145.4),
    (252.4, 165.8), (243.8, 169.9), (249.3, 170.4), (229.9, 180.4), (240.9, 180.1), (241.6, 180.4),
]
CAMERAMAN_FAR_SIDE = (3, 4, 5, 8, 11)


@dataclass
class Script:
    folder: Path
    paths: dict[str, list[tuple]]
    """By card, the key frames of its centre: (frame, x, y, scale, degrees clockwise)."""
    light: list[tuple]
    """Key frames: (frame, brightness at the left edge, at the right edge)."""


DEMO = Script(
    ROOT / "sample_videos",
    paths={
        "hopper": [
            (0, 320, 240, 0.80, 0), (10, 320, 240, 0.80, 0), (50, 320, 240, 0.70, 180), (90, 320, 240, 0.78, 360),
            (116, 112, 240, 0.50, 356), (150, 110, 236, 0.50, 362), (168, -150, 250, 0.50, 340),
            (190, -150, -200, 0.50, 200), (212, 530, -200, 0.50, 180), (232, 526, 220, 0.50, 180),
            (240, 526, 236, 0.50, 190), (274, 530, 240, 0.50, 363), (299, 528, 240, 0.50, 360),
        ],
        "collins": [
            (0, 800, 260, 0.88, 14), (94, 800, 260, 0.88, 14), (122, 322, 240, 0.88, 3), (152, 320, 236, 0.88, -2),
            (174, 176, 226, 1.20, -3), (206, 172, 224, 1.20, 2), (228, 110, 240, 0.88, -4), (299, 112, 238, 0.88, 2),
        ],
        "cameraman": [
            (0, 800, 270, 1.14, 12), (110, 800, 270, 1.14, 12), (130, 530, 240, 1.14, -3), (152, 528, 242, 1.14, 0),
            (174, 470, 236, 1.50, 2), (206, 466, 240, 1.50, -3), (228, 318, 240, 1.14, 2), (299, 320, 242, 1.14, -2),
        ],
        "book": [
            (0, 170, 660, 0.8, 8), (168, 170, 660, 0.8, 8), (184, 168, 376, 0.8, 1), (200, 166, 374, 0.8, -2),
            (214, 120, 680, 0.8, -14), (299, 120, 680, 0.8, -14),
        ],
    },
    light=[(0, 1, 1), (299, 1, 1)],
)
TESTS = Script(
    ROOT / "tests" / "data" / "sample",
    paths={
        "hopper": [
            (0, 320, 240, 0.80, 0), (12, 320, 240, 0.80, 0), (35, 240, 236, 0.76, -9), (62, 400, 240, 0.72, 22),
            (86, 310, 250, 0.58, -18), (112, 320, 244, 1.00, 0), (135, 300, 240, 0.80, -3), (176, 306, 240, 0.80, 2),
            (190, 350, 232, 0.76, 6), (208, 346, 236, 0.76, 4), (240, 176, 240, 0.66, -5), (270, 166, 232, 0.68, 3),
            (299, 172, 240, 0.67, -2),
        ],
        "collins": [
            (0, 840, 290, 1.15, 18), (218, 840, 290, 1.15, 18), (246, 470, 240, 1.17, -4), (274, 478, 246, 1.20, 5),
            (299, 472, 240, 1.19, 1),
        ],
        "book": [
            (0, 330, 720, 1, 10), (126, 330, 720, 1, 10), (144, 312, 414, 1, 2), (162, 316, 412, 1, -1),
            (173, 326, 250, 1, -3), (192, 330, 246, 1, 1), (208, 200, 760, 1, -20), (299, 200, 760, 1, -20),
        ],
    },
    light=[(0, 1, 1), (70, 1, 1), (90, 0.4, 0.45), (104, 0.35, 1.2), (122, 1.15, 1), (135, 1, 1), (299, 1, 1)],
)
# fmt: on


@dataclass
class Card:
    picture: np.ndarray
    points: np.ndarray | None
    path: list[tuple]
    far_side: tuple[int, ...] = ()
    """The points that the head itself hides."""

    def matrix(self, frame):
        x, y, scale, degrees = between(self.path, frame)
        factor = cmath.rect(scale, math.radians(degrees))
        rows, columns = self.picture.shape[:2]
        return similarity_matrix(factor, complex(x, y) - factor * complex(columns - 1, rows - 1) / 2)

    def draw(self, canvas, frame):
        """Lay the card and its shadow on the canvas, and return its opacity at each pixel."""
        matrix = self.matrix(frame)
        layer = cv2.warpAffine(self.picture, matrix, (WIDTH, HEIGHT), flags=cv2.INTER_CUBIC)
        alpha = layer[..., 3].clip(0, 1)
        shadow = cv2.blur(
            cv2.blur(cv2.warpAffine(alpha, similarity_matrix(1 + 0j, 5 + 8j), (WIDTH, HEIGHT)), (15, 15)), (15, 15)
        )
        canvas *= ((1 - 0.45 * shadow) * (1 - alpha))[..., None]
        canvas += layer[..., :3]
        return alpha


def between(keys, frame):
    keys = np.array(keys, float)
    return PchipInterpolator(keys[:, 0], keys[:, 1:])(frame).tolist()


def rounded(image, radius):
    """The image with round corners, as premultiplied BGRA."""
    rows, columns = image.shape[:2]
    y, x = np.abs(np.indices((rows, columns)) - np.array((rows - 1, columns - 1))[:, None, None] / 2)
    distance = np.hypot((x - columns / 2 + radius + 2).clip(0), (y - rows / 2 + radius + 2).clip(0))
    alpha = (radius - distance).clip(0, 1)[..., None]
    return np.dstack((image * alpha, alpha)).astype(np.float32)


def photo(image, points, box, border, path, far_side=()):
    x0, y0, x1, y1 = box
    framed = cv2.copyMakeBorder(image[y0:y1, x0:x1], *[border] * 4, cv2.BORDER_CONSTANT, value=(240, 246, 248))
    return Card(rounded(framed, border), np.array(points) - (x0 - border, y0 - border), path, far_side)


def hopper(path):
    image = cv2.imread(str(get_sample_data("grace_hopper.jpg", asfileobj=False)))
    return photo(cv2.GaussianBlur(image, (0, 0), 0.5), HOPPER_POINTS, (76, 8, 452, 468), 14, path)


def collins(path):
    return photo(astronaut()[..., ::-1], COLLINS_POINTS, (120, 4, 332, 264), 8, path)


def cameraman(path):
    image = cv2.cvtColor(camera(), cv2.COLOR_GRAY2BGR)
    return photo(image, CAMERAMAN_POINTS, (146, 48, 310, 250), 6, path, CAMERAMAN_FAR_SIDE)


def book(path):
    cover = np.full((380, 340, 3), (70, 112, 214), np.uint8)
    cover[:, :34] = (48, 78, 160)
    cover[:, 296:306] = (60, 56, 54)
    cv2.rectangle(cover, (74, 60), (262, 130), (226, 240, 246), cv2.FILLED)
    cv2.putText(cover, "livefeat", (100, 106), cv2.FONT_HERSHEY_DUPLEX, 1.1, (70, 60, 56), 2, cv2.LINE_AA)
    return Card(rounded(cover, 16), None, path)


def backdrop():
    """A dusk gradient with out-of-focus lights."""
    random = np.random.default_rng(3)
    image = np.linspace((126, 84, 44), (150, 150, 120), HEIGHT)[:, None].repeat(WIDTH, axis=1).astype(np.float32)
    for _ in range(26):
        light = np.zeros_like(image)
        centre = random.integers((WIDTH, HEIGHT)).tolist()
        cv2.circle(
            light, centre, int(random.integers(16, 52)), (random.uniform(8, 26) * np.array((0.6, 1, 1.3))).tolist(), -1
        )
        image += light
    return cv2.GaussianBlur(image, (0, 0), 3)


def render(script):
    """Yield each frame, and the truth's rows for it."""
    paths = script.paths
    people = [card(paths[card.__name__]) for card in (hopper, collins, cameraman) if card.__name__ in paths]
    wall, cover = backdrop(), book(paths["book"])
    for frame in range(FRAMES):
        canvas = wall.copy()
        opacities = [card.draw(canvas, frame) for card in (*people, cover)]
        canvas *= np.linspace(*between(script.light, frame), WIDTH, dtype=np.float32)[:, None]
        rows = []
        for person, card in enumerate(people, 1):
            points = transform(card.matrix(frame), card.points)
            x, y = points.round().astype(int).T
            inside = (x >= 0) & (x < WIDTH) & (y >= 0) & (y < HEIGHT)
            if inside.any():
                covered = np.max(opacities[person:], axis=0)[y.clip(0, HEIGHT - 1), x.clip(0, WIDTH - 1)] > 0.5
                covered[list(card.far_side)] = True
                rows.append([frame, person, *(f"{v:.2f}" for v in points.ravel()), *(inside & ~covered).astype(int)])
        yield canvas.round().clip(0, 255).astype(np.uint8), rows


def main():
    scripts = {"demo": DEMO, "tests": TESTS}
    parser = argparse.ArgumentParser()
    parser.add_argument("clip", choices=scripts)
    script = scripts[parser.parse_args().clip]
    folder = script.folder
    with av.open(folder / "sample.mp4", "w") as video, (folder / "sample.csv").open("w", newline="") as file:
        stream = video.add_stream("libx264", RATE, {"crf": "22", "preset": "slow", "g": "50"})
        stream.width, stream.height, stream.pix_fmt = WIDTH, HEIGHT, "yuv420p"
        truth = csv.writer(file, lineterminator="\n")
        truth.writerow(["frame", "person", *POINT_COLUMNS, *(f"{name}_visible" for name in POINT_NAMES)])
        for image, rows in render(script):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
            truth.writerows(rows)
        video.mux(stream.encode())


if __name__ == "__main__":
    main()
