"""Things to put over a training face: hands, books, masks, glasses, sunglasses, and its own eyelids."""

import cmath
from random import Random

import cv2
import numpy as np

from livefeat.vision import landmarks as lm
from livefeat.vision.face_space import FINE
from livefeat.vision.geometry import similarity_matrix, to_complex
from livefeat.vision.landmarks import Array

_UNIT = FINE.unit
_HAND_SIDE = 128
_FLAGS = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


def _pixel(point: complex) -> tuple[int, int]:
    return round(point.real), round(point.imag)


def _draw_hand(rng: Random) -> Array:
    """(side, side, 2) a shaded palm with fingers pointing up, and its opacity."""
    hand = np.zeros((_HAND_SIDE, _HAND_SIDE, 2), np.float32)
    fan, width, edge = rng.uniform(0, 0.22), rng.uniform(9, 13), rng.uniform(0.35, 0.85)
    limbs = [(64 + 140j, 64 + 92j, 4.3 * width)]
    for finger in rng.sample(range(5), 5):
        base = complex(64 + (finger - 2) * width * 0.95, 84)
        direction = -1j * cmath.exp(1j * ((finger - 2) * fan + rng.gauss(0, 0.04)))
        limbs.append((base, base + direction * rng.choice((rng.uniform(45, 68),) * 3 + (22.0,)), width))
    for start, end, thickness in limbs:
        tone = rng.uniform(0.9, 1.1)
        for share, shade in ((1.0, edge), (0.8, (1 + edge) / 2 + 0.05), (0.55, 1.0)):
            cv2.line(hand, _pixel(start), _pixel(end), (shade * tone, 1), round(thickness * share))
    cv2.circle(hand, (64, 100), round(1.9 * width), (1, 1), -1)
    return cv2.GaussianBlur(hand, (0, 0), 0.9)


class Covers:
    def __init__(self, backgrounds: list[Array], rng: Random) -> None:
        self._backgrounds, self._rng = backgrounds, rng
        self._hands = [_draw_hand(rng) for _ in range(200)]

    def texture(self, side: int) -> Array:
        """A float32 piece of a background, at any angle and a wide range of scales."""
        rng = self._rng
        scene = rng.choice(self._backgrounds)
        angle = rng.uniform(0, 6.3) if rng.random() < 0.5 else 0.0
        factor = cmath.rect(2 ** rng.uniform(-3, 1), angle)
        centre = complex(rng.uniform(0.1, 0.9) * scene.shape[1], rng.uniform(0.1, 0.9) * scene.shape[0])
        matrix = similarity_matrix(factor, centre - factor * (1 + 1j) * side / 2)
        piece = cv2.warpAffine(scene, matrix, (side, side), flags=_FLAGS, borderMode=cv2.BORDER_REFLECT)
        return piece.astype(np.float32)

    def cover(self, picture: Array, points: Array, *, whole: bool = False) -> Array:
        """Hide part of a float32 picture in place, or the whole face. Returns the cover's opacity."""
        rng, side, z = self._rng, len(picture), to_complex(points)
        x, y = np.clip(points[lm.NOSE_TIP], 8, side - 9).astype(int)
        skin = cv2.mean(picture[y - 8 : y + 8, x - 8 : x + 8])[0]
        paint = self.texture(side)
        kind = 1.0 if whole else rng.random()
        if kind < 0.1:
            opacity = self._mask(side, z)
            pleats = np.sin(np.arange(side, dtype=np.float32)[:, None] / rng.uniform(1, 4)) * rng.uniform(0, 0.06)
            cloth = rng.choice((rng.uniform(10, 60), rng.uniform(120, 250))) * (1 + pleats)
            paint = ((paint - cv2.mean(paint)[0]) * rng.uniform(0.1, 0.5) + cloth) * opacity
        elif kind < 0.24:
            opacity = self._lenses(side, z)
            paint = (paint * rng.uniform(0, 0.7) ** 2 + skin * rng.uniform(0, 0.3)) * opacity
        elif kind < 0.5:
            factor = cmath.rect(rng.uniform(0.8, 1.3), rng.gauss(0, 0.9))
            target = complex(z[rng.choice((1, 4, 6, 10, 10, 10))]) + complex(rng.gauss(0, 10), rng.gauss(6, 10))
            matrix = similarity_matrix(factor, 64 + 55j - factor * target)
            shade, opacity = cv2.split(cv2.warpAffine(rng.choice(self._hands), matrix, (side, side), flags=_FLAGS))
            paint = shade * (skin * rng.uniform(0.75, 1.3)) * (1 + (paint - cv2.mean(paint)[0]) / 500)
        else:
            opacity = self._outline(side, z, whole)
            if rng.random() < 0.3:
                tone = skin * rng.uniform(0.7, 1.3) if rng.random() < 0.5 else rng.uniform(0, 255)
                paint = (paint - cv2.mean(paint)[0]) * rng.uniform(0, 0.3) + tone
            paint *= opacity
        picture *= 1 - opacity
        picture += paint
        return opacity

    def _mask(self, side: int, z: Array) -> Array:
        """A cloth mask, from the bridge of the nose to the cheeks and under the chin."""
        rng = self._rng
        eyes, down = complex(z[lm.RIGHT_EYE] + z[lm.LEFT_EYE]) / 2, complex(z[lm.MOUTH_CENTER])
        down -= eyes
        bridge = eyes + (z[lm.NOSE_TIP] - eyes) * rng.uniform(0.1, 0.6)
        rim, half = rng.uniform(0.25, 0.5), rng.uniform(0.85, 1.1)
        right = [complex(rim, half), complex(1.3, 0.85 * half), complex(rng.uniform(1.6, 2), 0.35)]
        outline = [bridge, *(eyes + down * c for c in right + [c.conjugate() for c in reversed(right)])]
        return cv2.blur(
            cv2.fillPoly(np.zeros((side, side), np.float32), [np.array([*map(_pixel, outline)])], 1), (3, 3)
        )

    def _lenses(self, side: int, z: Array) -> Array:
        """Sunglasses: two lenses, a bridge and the arms."""
        rng, mask = self._rng, np.zeros((side, side), np.float32)
        right, left = complex(z[lm.RIGHT_EYE]), complex(z[lm.LEFT_EYE])
        across, drop = left - right, 1j * _UNIT * rng.uniform(0, 0.12)
        axes = round(max(abs(across), 0.5 * _UNIT) * rng.uniform(0.38, 0.5)), round(_UNIT * rng.uniform(0.22, 0.42))
        for lens in (right - 0.04 * across, left + 0.04 * across):
            cv2.ellipse(mask, _pixel(lens + drop), axes, np.degrees(cmath.phase(across)), 0, 360, 1, -1)
        arm = _UNIT * 0.6 * cmath.exp(1j * cmath.phase(across))
        cv2.line(mask, _pixel(right - arm - 3j), _pixel(left + arm - 3j), 1, rng.randint(1, 5))
        return cv2.blur(mask, (3, 3)) * rng.uniform(0.88, 1)

    def _outline(self, side: int, z: Array, whole: bool) -> Array:
        """A straight-edged sheet over a side, the mouth or the eyes, or a blob anywhere."""
        rng = self._rng
        mask = np.zeros((side, side), np.float32)
        centre, kind = complex(z.mean()), rng.random()
        eyes = complex(z[lm.RIGHT_EYE] + z[lm.LEFT_EYE]) / 2
        left, right, top, bottom = (sign * rng.uniform(0.9, 2.2) for sign in (-1, 1, -1, 1))
        if whole:
            pass
        elif kind < 0.3:
            top = rng.uniform(-0.25, 0.5)
        elif kind < 0.58:
            edge = rng.uniform(-0.25, 0.45)
            left, right = (edge, right) if rng.random() < 0.5 else (left, -edge)
        elif kind < 0.78:
            centre, bottom = eyes, rng.uniform(0.15, 0.55)
            top = rng.choice((top, -rng.uniform(0.2, 0.6)))
        else:
            spot = complex(rng.choice(z)) + complex(rng.gauss(0, 14), rng.gauss(0, 14))
            axes = (rng.randint(6, 36), rng.randint(5, 24))
            cv2.ellipse(mask, _pixel(spot), axes, rng.uniform(0, 180), 0, 360, 1, -1)
            return cv2.blur(mask, (3, 3))
        turn = cmath.rect(_UNIT, rng.gauss(0, 0.2))
        corners = [centre + turn * complex(*c) for c in ((left, top), (right, top), (right, bottom), (left, bottom))]
        cv2.fillConvexPoly(mask, np.array([_pixel(c) for c in corners]), 1)
        return cv2.blur(mask, (3, 3)) if rng.random() < 0.5 else mask

    def glasses(self, picture: Array, points: Array) -> None:
        """Draw frames and reflections around the eyes, which stay visible."""
        rng, z = self._rng, to_complex(points)
        lenses = complex(z[0] + z[2]) / 2, complex(z[3] + z[5]) / 2
        across = lenses[1] - lenses[0]
        shift = across * complex(rng.gauss(0, 0.03), rng.uniform(-0.02, 0.16))
        axes = round(abs(across) * rng.uniform(0.34, 0.45)), round(_UNIT * rng.uniform(0.19, 0.36))
        tone, thickness = rng.choice((10, 30, 60, 200)), rng.choice((1, 1, 2, 3))
        drawn, angle, glare = picture.copy(), np.degrees(cmath.phase(across)), rng.random() < 0.4
        for lens in lenses:
            cv2.ellipse(drawn, _pixel(lens + shift), axes, angle, 0, 360, tone, thickness)
            if glare:
                spot = _pixel(lens + complex(rng.gauss(0, 5), rng.gauss(0, 4)))
                cv2.ellipse(drawn, spot, (rng.randint(1, 4), rng.randint(1, 2)), rng.uniform(0, 180), 0, 360, 250, -1)
        bridge = lenses[0] + shift + across * (0.38 - 0.08j), lenses[1] + shift - across * (0.38 + 0.08j)
        cv2.line(drawn, _pixel(bridge[0]), _pixel(bridge[1]), tone, thickness)
        picture += cv2.GaussianBlur(drawn - picture, (3, 3), 0.6) * rng.uniform(0.4, 1)


def shut_eyes(image: Array, points: Array, openness: float, eyes: list[int], rng: Random) -> tuple[Array, Array]:
    """A copy of a face with the upper lids of these `eyes` stretched down to the lower ones, and its points."""
    grid = np.arange(image.shape[1])[None] + 1j * np.arange(image.shape[0])[:, None]
    source, z, points = grid.copy(), to_complex(points), points.copy()
    lashes, darkness = np.ones(image.shape), rng.uniform(0.1, 0.5)
    for iris in eyes:
        middle, width = (z[iris - 1] + z[iris + 1]) / 2, z[iris + 1] - z[iris - 1]
        local = (grid - middle) / width
        gap = (openness + 0.1) * np.maximum(1 - (local.real / 0.6) ** 2, 0)
        top, line = -0.68 * gap - 0.3, 0.2 * gap
        # The skin above the eye is stretched to reach the line, and the eye is squeezed into it.
        lid = np.clip((local.imag - top) / (line - top), 0, None)
        lift = np.where(lid <= 1, lid * -0.92 * gap, 0.12 * gap * np.exp(-(local.imag - line) / 0.15))
        source += 1j * width * lift
        lashes *= 1 - darkness * (gap > 0) * np.exp(-(((local.imag - line) / 0.06) ** 2))
        centre = middle + 0.03j * width
        points[iris] = centre.real, centre.imag
    x, y = source.real.astype(np.float32), source.imag.astype(np.float32)
    shut = cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return (cv2.GaussianBlur(shut, (3, 3), 0.4) * lashes).astype(np.uint8), points
