"""The picture in the window: the frame with its overlay, a side panel, and a bar of keys below."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np

from livefeat.crops.align import align
from livefeat.display.acquisitions import Acquisitions
from livefeat.display.cards import CARD_SHAPE, Traces, draw_card, grid
from livefeat.display.drawing import (
    DARK,
    GREEN,
    GREY,
    SLATE,
    WHITE,
    Viewport,
    draw_text,
    fill,
    fit_inside,
    fitting_size,
    paste,
    text_size,
)
from livefeat.display.method_view import draw_method
from livefeat.display.overlay import draw_face
from livefeat.vision.face import Face
from livefeat.vision.landmarks import Array
from livefeat.vision.picture import Picture

SMALLEST, LARGEST = (640, 480), (1280, 720)
"""Of the frame in a window that is not full screen."""
# In pixels of the smallest window. In a larger one they are multiplied by its zoom.
PANEL_WIDTH, BAR_HEIGHT, _HEADER_HEIGHT, _SPEED_WIDTH, _GAP = 200, 26, 54, 160, 8


@dataclass
class Scene:
    """What the window shows at one moment."""

    picture: Picture
    faces: Sequence[Face] = ()
    fps: float = 0.0
    tracking_ms: float = 0.0
    banner: str = ""
    keys: Sequence[tuple[str, str]] = ()
    """Each with what it does."""
    progress: float | None = None
    crops: Sequence[Array] | None = None
    """To show in the panel in place of the faces' cards."""


@dataclass
class Preview:
    """How a scene is drawn. It never writes to the frame."""

    preset: str = "arcface"
    margin: float = 0.0
    mirrored: bool = False
    method: bool = False
    """Show the method at work in place of the large frame and the panel."""
    traces: Traces = field(default_factory=Traces)
    acquisitions: Acquisitions = field(default_factory=Acquisitions)

    def note(self, time: float, picture: Picture, faces: Sequence[Face]) -> None:
        """Take in a frame, whether or not it will be drawn."""
        self.traces.add(time, faces)
        self.acquisitions.add(time, picture, faces)

    def draw(self, scene: Scene, screen: tuple[int, int] | None = None) -> Array:
        """`screen` is the width and height to fill; by default they suit the frame."""
        width, height = screen or _window_size(scene.picture)
        zoom = min(width / (SMALLEST[0] + PANEL_WIDTH), height / (SMALLEST[1] + BAR_HEIGHT))
        right, bottom, gap = width - round(PANEL_WIDTH * zoom), height - round(BAR_HEIGHT * zoom), round(_GAP * zoom)
        canvas = np.empty((height, width, 3), np.uint8)
        fill(canvas, DARK)
        if self.method:
            rest = draw_method(canvas[:bottom], scene.picture, scene.faces, self.acquisitions, self.mirrored, zoom)
            stage, header = np.hsplit(rest, [-round(_SPEED_WIDTH * zoom)])
            guidance = rest[-round(_HEADER_HEIGHT * zoom) :]
        else:
            stage = guidance = canvas[:bottom, :right]
            header, panel = np.split(canvas[gap:bottom, right + gap : -gap], [round(_HEADER_HEIGHT * zoom)])
            self._draw_panel(panel, scene, zoom)
        self._draw_frame(stage, scene)
        _draw_guidance(guidance, scene, zoom, centred=not self.method)
        _draw_speed(header, scene, zoom)
        _draw_keys(canvas[bottom:], scene.keys, zoom)
        return canvas

    def _draw_frame(self, stage: Array, scene: Scene) -> None:
        picture = scene.picture
        image, scale = fit_inside(stage, picture.width, picture.height)
        paste(image, picture.bgr(0, 0, picture.width, picture.height), self.mirrored)
        for face in scene.faces:
            draw_face(image, face, Viewport(scale, self.mirrored))

    def _draw_panel(self, panel: Array, scene: Scene, zoom: float) -> None:
        gap, largest = round(4 * zoom), sorted(scene.faces, key=attrgetter("size"), reverse=True)
        if scene.crops is not None:
            for cell, crop in zip(grid(panel, max(len(scene.crops), 3), 1.0, gap), scene.crops, strict=False):
                paste(cell, crop, self.mirrored)
        else:
            cards = grid(panel, len(largest), CARD_SHAPE, gap)
            for card, face in zip(cards, sorted(largest[: len(cards)], key=attrgetter("id")), strict=True):
                crop = align(scene.picture, face, self.preset, size=card.shape[1], margin=self.margin)
                draw_card(card, face.id, crop, self.traces.of(face.id), self.mirrored, zoom)


def _window_size(picture: Picture) -> tuple[int, int]:
    """Room for the frame at its own size, if that lies between `SMALLEST` and `LARGEST`."""
    scale = min(LARGEST[0] / picture.width, LARGEST[1] / picture.height, 1.0)
    scale = max(scale, min(SMALLEST[0] / picture.width, SMALLEST[1] / picture.height))
    width, height = max(picture.width * scale, SMALLEST[0]), max(picture.height * scale, SMALLEST[1])
    zoom = min(width / SMALLEST[0], height / SMALLEST[1])
    return round(width + PANEL_WIDTH * zoom), round(height + BAR_HEIGHT * zoom)


def _draw_speed(header: Array, scene: Scene, zoom: float) -> None:
    count, time = len(scene.faces), f"{scene.tracking_ms:.2f} ms"
    draw_text(header, time, 0, 0, WHITE, 0.68 * zoom)
    draw_text(header, "a frame", text_size(time, 0.68 * zoom)[0], round(7 * zoom), GREY, 0.42 * zoom)
    rate = f" {scene.fps:.0f} fps    {count} face{'s' * (count != 1)}"
    draw_text(header, rate, 0, round(28 * zoom), GREY, 0.45 * zoom)


def _draw_guidance(stage: Array, scene: Scene, zoom: float, centred: bool) -> None:
    """The banner, in the middle or on the right, and the progress."""
    gap, width = round(_GAP * zoom), stage.shape[1]
    if scene.banner:
        size = fitting_size(scene.banner, 0.8 * zoom, width - 2 * gap)
        spare = width - text_size(scene.banner, size)[0]
        draw_text(stage, scene.banner, spare // 2 if centred else spare, gap, WHITE, size)
    if scene.progress is not None:
        fill(stage[-gap:, : round(scene.progress * width)], GREEN)


def _draw_keys(bar: Array, keys: Sequence[tuple[str, str]], zoom: float) -> None:
    size = fitting_size("      ".join(map("  ".join, keys)), 0.42 * zoom, bar.shape[1])
    x, y = round(6 * zoom), (len(bar) - text_size("", size)[1]) // 2
    for key, action in keys:
        draw_text(bar, key, x, y, WHITE, size, plate=SLATE)
        x += text_size(key, size)[0]
        draw_text(bar, action, x, y, GREY, size)
        x += text_size(f"{action} ", size)[0]
