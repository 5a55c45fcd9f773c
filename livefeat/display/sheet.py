"""Many crops in one picture."""

from collections.abc import Sequence

import cv2
import numpy as np

from livefeat.display.drawing import DARK, draw_text
from livefeat.vision.landmarks import Array

_GAP = 6
_LABEL_HEIGHT = 20
_THUMBNAIL_SIDE = 256


def thumbnail(crop: Array) -> Array:
    """A square picture, small enough to show among many."""
    side = min(len(crop), _THUMBNAIL_SIDE)
    return cv2.resize(crop, (side, side), interpolation=cv2.INTER_AREA)


def contact_sheet(images: Sequence[Array], labels: Sequence[str] | None = None, columns: int = 5) -> Array:
    """Square BGR pictures in rows, at the size of the first, each with its ASCII label under it."""
    side = len(images[0])
    columns = min(columns, len(images))
    across, down = side + _GAP, side + _GAP + (_LABEL_HEIGHT if labels else 0)
    sheet = np.full((-(-len(images) // columns) * down + _GAP, columns * across + _GAP, 3), DARK, np.uint8)
    for index, image in enumerate(images):
        x, y = _GAP + index % columns * across, _GAP + index // columns * down
        sheet[y : y + side, x : x + side] = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
        if labels:
            draw_text(sheet[y + side : y + side + _LABEL_HEIGHT, x : x + side], labels[index], 0, 2, size=0.4)
    return sheet
