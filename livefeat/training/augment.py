"""Draws training faces in face space under the conditions that the photos lack."""

import cmath
import math
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from livefeat.training.covers import Covers, shut_eyes
from livefeat.training.dataset import Dataset
from livefeat.training.lettering import lettered
from livefeat.vision.face_space import FINE, View
from livefeat.vision.geometry import compose, invert, similarity_matrix, transform
from livefeat.vision.landmarks import MIRRORED, Array
from livefeat.vision.picture import Pyramid
from livefeat.vision.topology import Topology

_CANVAS = 128
_SHUT_OPENNESS = 0.06


class Jitter(NamedTuple):
    """The standard deviations by which a registration is wrong."""

    shift: float
    log_scale: float
    degrees: float
    skew: float = 0.0
    """Of shear and of squeeze."""


class Sample(NamedTuple):
    picture: Array
    """uint8, at FINE's resolution."""
    points: Array
    """(12, 2) in face space."""
    visible: Array
    traits: Array


def resample(picture: Array, view: View) -> Array:
    """A drawn picture as a coarser view, the way that the search takes it from a frame."""
    centre = (len(picture) - 1) / 2
    return view.sample(Pyramid(picture), ((FINE.unit, 0, centre), (0, FINE.unit, centre)))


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


class Augmenter:
    def __init__(self, data: Dataset, topology: Topology, seed: int, plain: float) -> None:
        """`plain` is the share of faces that keep their own light and sharpness."""
        self._plain = plain
        self.rng, self.arrays = Random(seed), np.random.default_rng(seed)
        self.covers = Covers(data.backgrounds, self.rng)
        self.backgrounds = data.backgrounds
        self.images, points, traits = list(data.images), list(data.points), list(data.traits)

        # Turned heads, shut eyes and open mouths are rare in photos, so they are drawn more often.
        yaw, pitch, openness = data.traits.T
        rarity = 1 + 1.5 * (abs(yaw) > 22) + 3 * (abs(yaw) > 36) + 1.5 * (abs(pitch + 3) > 17)
        weights = list(rarity + 2 * (openness < 0.16) + 2 * (data.mouth_openness > 0.4))
        for index in np.flatnonzero((openness > 0.2) & (abs(yaw) < 30))[::10]:
            image, moved = shut_eyes(data.images[index], data.points[index], openness[index], self.rng)
            self.images.append(image)
            points.append(moved)
            traits.append(np.array((yaw[index], pitch[index], _SHUT_OPENNESS)))
            weights.append(1.0)
        self._odds = np.cumsum(weights).tolist()
        self._traits = np.array(traits)
        self.registrations = topology.register(np.array(points))
        self._shapes = transform(invert(self.registrations), np.array(points))
        self._lights = [_light_field(self.arrays) for _ in range(300)]
        self._noise = self.arrays.standard_normal((512, 512), np.float32)
        self._noise[256:] = 2.2 * cv2.GaussianBlur(self._noise[256:], (0, 0), 0.7)

    def error(self, jitter: Jitter) -> Array:
        """A random affine map near the identity."""
        gauss = self.rng.gauss
        turn = cmath.rect(math.exp(gauss(0, jitter.log_scale)), math.radians(gauss(0, jitter.degrees)))
        skew = complex(gauss(0, jitter.skew), gauss(0, jitter.skew)) * turn
        first, second = turn + skew, 1j * (turn - skew)
        x, y = gauss(0, jitter.shift), gauss(0, jitter.shift)
        return np.array(((first.real, second.real, x), (first.imag, second.imag, y)))

    def draw(
        self, error: Array, side: int = FINE.side, *, cover: float = 0.3, whole: bool = False, index: int | None = None
    ) -> Sample:
        """A random face, or the one at `index`, seen through its registration composed with `error`.

        It is partly covered with probability `cover`, or always and wholly if `whole`.
        """
        rng = self.rng
        as_it_is = index is not None
        if index is None:
            index = rng.choices(range(len(self._odds)), cum_weights=self._odds)[0]
        view, image = FINE._replace(side=side), self.images[index]
        to_image = np.array(view.to_frame(compose(self.registrations[index], error).tolist()))
        points = (self._shapes[index] - error[:, 2]) @ cv2.invertAffineTransform(error)[:, :2].T
        pixels = view.to_pixels(points)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        picture = cv2.warpAffine(image, to_image, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE)

        plain, visible = rng.random() < self._plain, np.ones(len(points), bool)
        picture = picture.astype(np.float32) if plain else self.light(picture)
        if rng.random() < 0.1 and not as_it_is:
            self.covers.glasses(picture, pixels)
        if whole or rng.random() < cover:
            x, y = np.clip(pixels + 0.5, 0, side - 1).astype(int).T
            visible = self.covers.cover(picture, pixels, whole=whole)[y, x] < 0.5
        elif rng.random() < cover / 5:
            visible = self._cut(picture, pixels)
        picture, traits = cv2.convertScaleAbs(picture) if plain else self.camera(picture), self._traits[index]
        if rng.random() < 0.5:
            return Sample(cv2.flip(picture, 1), points[MIRRORED] * (-1, 1), visible[MIRRORED], traits * (-1, 1, 1))
        return Sample(picture, points, visible, traits)

    def _cut(self, picture: Array, pixels: Array) -> Array:
        """Let a frame's edge cross the picture, in place. Returns which points stay inside."""
        axis, side = self.rng.randrange(2), len(picture)
        lines, along = (picture.T if axis == 0 else picture), pixels[:, axis]
        if self.rng.random() < 0.5:
            lines, along = lines[::-1], side - 1 - along
        edge = min(max(int(along.mean() + self.rng.uniform(0.1, 1.1) * FINE.unit), 0), side - 1)
        lines[edge:] = lines[edge]
        return along <= edge

    def light(self, picture: Array) -> Array:
        """uint8 -> float32, with another tone curve and uneven light."""
        rng = self.rng
        lit: Array = picture.astype(np.float32)
        if rng.random() < 0.6:
            lit = cv2.pow(lit * (1 / 255), 2 ** rng.uniform(-0.7, 1.3)) * 255
        if rng.random() < 0.45:
            start = (_CANVAS - len(lit)) // 2
            lit *= rng.choice(self._lights)[start : start + len(lit), start : start + len(lit)]
        if rng.random() < 0.15:
            lit *= rng.uniform(0.15, 0.6)
        return lit

    def camera(self, picture: Array) -> Array:
        """float32 -> uint8, through blur, exposure, noise and compression."""
        rng, side = self.rng, len(picture)
        kind = rng.random()
        if kind < 0.3:
            picture = cv2.GaussianBlur(picture, (7, 7), 0.4 + 1.4 * rng.random() ** 2)
        elif kind < 0.4:
            kernel, reach = np.zeros((9, 9), np.float32), cmath.rect(rng.uniform(1, 4), rng.uniform(0, 3.2))
            x, y = round(reach.real), round(reach.imag)
            cv2.line(kernel, (4 - x, 4 - y), (4 + x, 4 + y), 1)
            picture = cv2.filter2D(picture, -1, kernel / kernel.sum())
        elif kind < 0.55:
            picture = cv2.addWeighted(picture, 1.8, cv2.GaussianBlur(picture, (3, 3), 0), -0.8, 0)
        exposure = rng.random()
        gain = rng.uniform(0.1, 0.5) if exposure < 0.12 else rng.uniform(1.1, 1.7) if exposure < 0.24 else 1.0
        level = cv2.mean(picture)[0]
        gain = min(max(gain, 7 / (level + 1)), max(190 / (level + 1), 1.0))
        noise = min(8 * rng.random() ** 3, 0.08 * level * gain)
        x, y = rng.randrange(512 - side), rng.randrange(512 - side)
        picture = cv2.addWeighted(picture, gain, self._noise[y : y + side, x : x + side], noise, 0, dtype=cv2.CV_8U)
        if rng.random() < 0.15:
            small = round(side * rng.uniform(0.55, 1))
            picture = cv2.resize(picture, (small, small))
            quality = rng.randint(15 if level * gain > 50 else 70, 80)
            decoded = cv2.imdecode(cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, quality))[1], 0)
            assert decoded is not None
            picture = cv2.resize(decoded, (side, side))
        return picture

    def scene(self) -> Array:
        """A background, sometimes with lettering, turned, mirrored and exposed at random."""
        rng = self.rng
        scene = rng.choice(self.backgrounds)
        if rng.random() < 0.15:
            scene = lettered(scene, rng)
        height, width = scene.shape
        angle = rng.choice((0, 0, 90, 180, 270)) + (rng.uniform(-45, 45) if rng.random() < 0.5 else 0)
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), angle, rng.uniform(1, 1.5))
        scene = cv2.warpAffine(scene[:, :: rng.choice((1, -1))], matrix, (width, height), borderMode=cv2.BORDER_REFLECT)
        curve = (np.arange(256) / 255) ** 2 ** rng.uniform(-0.8, 1) * rng.choice((255, 255, 120, 40))
        return cv2.LUT(scene, np.rint(curve[:: rng.choice((1, 1, 1, -1))]).astype(np.uint8))

    def search_error(self, shift: float, log_scale: float) -> Array:
        """How a face lies in a place from the search: evenly off within a step, and rolled up to 35 degrees."""
        rng = self.rng
        degrees = rng.uniform(-35, 35) if rng.random() < 0.45 else rng.gauss(0, 7)
        factor = cmath.rect(math.exp(rng.uniform(-log_scale, log_scale)), math.radians(degrees))
        return similarity_matrix(factor, factor * complex(rng.uniform(-shift, shift), rng.uniform(-shift, shift)))
