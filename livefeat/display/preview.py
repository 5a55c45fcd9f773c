"""The picture in the window: the frame with its overlay, a side panel, and a bar of text below."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from livefeat.crops.align import align
from livefeat.display import overlay
from livefeat.display.overlay import DARK, STATE_COLOURS, draw_text, text_size
from livefeat.vision import landmarks as lm
from livefeat.vision.face import Face
from livefeat.vision.landmarks import Array
from livefeat.vision.picture import Picture

LARGEST = (1280, 720)
SMALLEST = (640, 480)
PANEL_WIDTH = 176
BAR_HEIGHT = 26

_GAP = 8
_GREY = (170, 170, 170)
# The likelihood maps are laid out like a face: two rows of eyes, the nose, the mouth.
_MAP_ROWS = (
    ("right eye", (lm.RIGHT_EYE_OUTER, lm.RIGHT_EYE, lm.RIGHT_EYE_INNER)),
    ("left eye", (lm.LEFT_EYE_INNER, lm.LEFT_EYE, lm.LEFT_EYE_OUTER)),
    ("nose", (lm.RIGHT_NOSTRIL, lm.NOSE_TIP, lm.LEFT_NOSTRIL)),
    ("mouth", (lm.MOUTH_RIGHT, lm.MOUTH_CENTER, lm.MOUTH_LEFT)),
)


@dataclass
class Preview:
    """How the window's picture is drawn. It never writes to the frame."""

    preset: str = "arcface"
    margin: float = 0.0
    mirrored: bool = True
    method: bool = False
    """Show the method at work in place of the points."""

    def draw(
        self,
        picture: Picture,
        faces: Sequence[Face],
        *,
        bar: str = "",
        banner: str = "",
        progress: float | None = None,
        kept: Sequence[Array] | None = None,
    ) -> Array:
        """`banner` is written large at the top. `kept` are crops to show in the panel in place of the faces'."""
        scale = min(LARGEST[0] / picture.width, LARGEST[1] / picture.height, 1.0)
        scale = max(scale, min(SMALLEST[0] / picture.width, SMALLEST[1] / picture.height))
        width, height = max(round(picture.width * scale), 1), max(round(picture.height * scale), 1)
        bottom = max(height, SMALLEST[1])
        canvas = np.empty((bottom + BAR_HEIGHT, max(width, SMALLEST[0]) + PANEL_WIDTH, 3), np.uint8)
        x, y = (canvas.shape[1] - PANEL_WIDTH - width) // 2, (bottom - height) // 2
        view, panel = canvas[y : y + height, x : x + width], canvas[:bottom, -PANEL_WIDTH:]
        for rest in (canvas[:y], canvas[y + height :], canvas[:, :x], canvas[:, x + width :]):
            if rest.size:
                cv2.rectangle(rest, (0, 0), rest.shape[1::-1], DARK, cv2.FILLED)
        image = picture.bgr(0, 0, picture.width, picture.height)
        self._put(view, image if scale == 1 else cv2.resize(image, (width, height)))

        if self.method:
            for face in faces:
                overlay.draw_method(view, face, scale=scale, mirrored=self.mirrored)
        overlay.draw_faces(view, faces, scale=scale, mirrored=self.mirrored, points=not self.method)
        if kept is not None:
            self._draw_crops(panel, kept, [], max(len(kept), 3))
        elif self.method and faces:
            self._draw_maps(panel, max(faces, key=lambda face: face.size))
        else:
            crops = [align(picture, face, self.preset, margin=self.margin) for face in faces]
            self._draw_crops(panel, crops, faces, len(faces))

        if banner:
            size = min(0.8, 0.8 * (canvas.shape[1] - PANEL_WIDTH - 2 * _GAP) / text_size(banner, 0.8)[0])
            draw_text(
                canvas, banner, (canvas.shape[1] - PANEL_WIDTH - text_size(banner, size)[0]) // 2, _GAP, size=size
            )
        if progress is not None:
            canvas[bottom - 8 : bottom, : round(progress * (canvas.shape[1] - PANEL_WIDTH))] = STATE_COLOURS["tracked"]
        draw_text(canvas[bottom:], bar, 4, 3, _GREY, 0.45)
        return canvas

    def _put(self, place: Array, image: Array) -> None:
        if self.mirrored:
            cv2.flip(image, 1, place)
        else:
            place[:] = image

    def _draw_crops(self, panel: Array, crops: Sequence[Array], faces: Sequence[Face], room: int) -> None:
        """As large as leaves room for `room` of them."""
        columns = 1
        while columns * (len(panel) // (step := (PANEL_WIDTH - _GAP) // columns)) < room and step > 2 * _GAP:
            columns += 1
        for index, crop in enumerate(crops[: columns * (len(panel) // step)]):
            x, y, side = _GAP + index % columns * step, _GAP + index // columns * step, step - _GAP
            place = panel[y : y + side, x : x + side]
            self._put(place, cv2.resize(crop, (side, side), interpolation=cv2.INTER_LINEAR))
            if faces:
                draw_text(place, str(faces[index].id), 0, 0, STATE_COLOURS[faces[index].state], 0.45)

    def _draw_maps(self, panel: Array, face: Face) -> None:
        if face.evidence is None:
            return
        maps = overlay.likelihood_pictures(face.evidence().likelihoods)
        step = (PANEL_WIDTH - _GAP) // 3
        draw_text(panel, f"likelihoods, face {face.id}", 4, _GAP, size=0.45)
        y = 36
        for name, points in _MAP_ROWS:
            draw_text(panel, name, 4, y, _GREY, 0.4)
            for column, point in enumerate(points[::-1] if self.mirrored else points):
                place = panel[y + 20 :, _GAP + column * step :][: step - 4, : step - 4]
                self._put(place, cv2.resize(maps[point], place.shape[:2], interpolation=cv2.INTER_NEAREST))
            y += step + 24
        draw_text(panel, "confidence regions", 4, y + 8, overlay.REGION, 0.45)
        draw_text(panel, "acquiring triplet", 4, y + 30, STATE_COLOURS["reacquired"], 0.45)
