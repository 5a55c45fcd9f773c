"""Inputs of any size with any number of faces: FairFace photos that drift over a hand-held clip without a face."""

import math
from itertools import islice

from data import TestData
from media import filled
from systems import reported

from livefeat import align
from livefeat.app.evaluate import decode

SHOT = 50
"""The frames after which a collage repeats, without a cut."""


class Collage:
    def __init__(self, data):
        data = TestData(data)
        self._photos = data.photos("fairface")
        backdrop = [image for image, _ in islice(decode(data.folder("no_face") / "cockatoo.mp4"), SHOT // 2)]
        self._backdrop = backdrop + backdrop[::-1]

    def _portrait(self, person, side):
        labels = self._photos.labels
        row = 27 * person % len(labels.images)
        return align(self._photos.read(labels.images[row]), reported(labels.points[row]), "portrait", size=side)

    def frames(self, size, faces, first=0, count=SHOT):
        """Yield BGR pictures of a size (width, height). The people are numbered from `first`."""
        width, height = size
        columns, rows = (4, 2) if faces <= 8 else (7, 4)
        across, down = width / columns, height / rows
        side = int(0.8 * min(across, down))
        portraits = [self._portrait(first + number, side) for number in range(faces)]
        for index, backdrop in enumerate(self._backdrop[:count]):
            image = filled(backdrop, width, height)
            for number, portrait in enumerate(portraits):
                angle = 2 * math.pi * index / SHOT + number
                x = round(number % columns * across + (across - side) * (1 + math.cos(angle)) / 2)
                y = round(number // columns * down + (down - side) * (1 + math.sin(angle)) / 2)
                image[y : y + side, x : x + side] = portrait
            yield image
