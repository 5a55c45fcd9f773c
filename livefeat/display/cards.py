"""The window's cards: a person's aligned crop over traces of their eyes and mouth."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from livefeat.display import drawing
from livefeat.display.drawing import draw_lines, draw_text, fill, paste, text_size
from livefeat.display.overlay import colour_of
from livefeat.vision.face import Face
from livefeat.vision.landmarks import Array

CARD_SHAPE = 1.45
"""A card's height over its width."""
TRACE_SECONDS = 4.0
_MOST_COLUMNS = 4
_TRACES = (("eyes", 0.45, drawing.BLUE), ("mouth", 0.7, drawing.YELLOW))
"""Each one's name, the openness at its top, and its colour."""


class Traces:
    """How open each person's eyes and mouth have been lately."""

    def __init__(self) -> None:
        self._samples: dict[int, deque[tuple[float, float, float]]] = {}

    def add(self, time: float, faces: Iterable[Face]) -> None:
        for face in faces:
            mouth = face.openness.mouth if face.openness else 0.0
            self._samples.setdefault(face.id, deque()).append((time, face.eye_openness, mouth))
        for person, samples in list(self._samples.items()):
            while samples and samples[0][0] < time - TRACE_SECONDS:
                samples.popleft()
            if not samples:
                del self._samples[person]

    def of(self, person: int) -> Array:
        """(n, 3): the time, the eyes' openness and the mouth's."""
        return np.array(self._samples.get(person, ())).reshape(-1, 3)


def grid(panel: Array, count: int, shape: float, gap: int) -> list[Array]:
    """Up to `count` cells of a panel, as large as fit. `shape` is a cell's height over its width."""
    for columns in range(1, _MOST_COLUMNS + 1):
        width = (panel.shape[1] + gap) // columns - gap
        height = round(shape * width)
        room = columns * ((len(panel) + gap) // (height + gap))
        if room >= count:
            break
    cells = (divmod(index, columns) for index in range(min(count, room)))
    return [panel[row * (height + gap) :, column * (width + gap) :][:height, :width] for row, column in cells]


def draw_card(card: Array, person: int, crop: Array, samples: Array, mirrored: bool, zoom: float) -> None:
    """`samples` are as `Traces.of` gives them."""
    side = card.shape[1]
    roomy = side >= 80 * zoom
    paste(card[:side], crop, mirrored)
    draw_text(card, str(person), 0, 0, drawing.DARK, (0.45 if roomy else 0.35) * zoom, plate=colour_of(person))
    for index, strip in enumerate(np.array_split(card[side:], len(_TRACES))):
        name, top, colour = _TRACES[index]
        strip = strip[1:]
        fill(strip, drawing.SLATE)
        if roomy:
            draw_text(strip, name, 0, 0, drawing.GREY, 0.33 * zoom, plate=drawing.SLATE)
            strip = strip[:, text_size("mouth", 0.33 * zoom)[0] :]
        if len(samples):
            x = (1 + (samples[:, 0] - samples[-1, 0]) / TRACE_SECONDS) * (strip.shape[1] - 1)
            y = np.interp(samples[:, 1 + index], (0, top), (len(strip) - 1.5 * zoom, zoom))
            draw_lines(strip, [np.column_stack((x, y))], colour, max(1, int(zoom)))
