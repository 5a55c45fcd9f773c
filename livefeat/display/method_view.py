"""The window's view of the method at work."""

import cv2
import numpy as np

from livefeat.display.drawing import BLUE, GREY, MAGENTA, Viewport, draw_circles, draw_lines, draw_text, paste
from livefeat.vision import landmarks as lm
from livefeat.vision.face import Face
from livefeat.vision.landmarks import Array

# The likelihood maps are laid out like a face: two rows of eyes, the nose, the mouth.
_MAP_ROWS = (
    ("right eye", (lm.RIGHT_EYE_OUTER, lm.RIGHT_EYE, lm.RIGHT_EYE_INNER)),
    ("left eye", (lm.LEFT_EYE_INNER, lm.LEFT_EYE, lm.LEFT_EYE_OUTER)),
    ("nose", (lm.RIGHT_NOSTRIL, lm.NOSE_TIP, lm.LEFT_NOSTRIL)),
    ("mouth", (lm.MOUTH_RIGHT, lm.MOUTH_CENTER, lm.MOUTH_LEFT)),
)


def draw_method(image: Array, face: Face, viewport: Viewport) -> None:
    """Draw each feature's confidence region with its likelihood map in it, and the triplet that acquired the face."""
    if face.evidence is None:
        return
    evidence = face.evidence()
    regions = viewport.place(image, evidence.regions)
    for corners, heat in zip(regions, _heat_maps(evidence.likelihoods), strict=True):
        x0, y0 = np.maximum(corners.min(axis=0), 0).astype(int).tolist()
        x1, y1 = np.maximum(corners.max(axis=0) + 2, 0).astype(int).tolist()
        part = image[y0:y1, x0:x1]
        if part.size:
            edges = np.array(((0, 0), (1, 0), (1, 1)), np.float32) * len(heat) - np.float32(0.5)
            matrix = cv2.getAffineTransform(edges, (corners[:3] - (x0, y0)).astype(np.float32))
            cv2.warpAffine(heat, matrix, part.shape[1::-1], part, cv2.INTER_NEAREST, cv2.BORDER_TRANSPARENT)
    draw_lines(image, regions, BLUE, closed=True)
    triplet = viewport.place(image, evidence.triplet)
    draw_lines(image, [triplet], MAGENTA, closed=True)
    draw_circles(image, triplet, max(4.0, face.size * viewport.scale / 8), MAGENTA, filled=False)


def draw_method_panel(panel: Array, face: Face, mirrored: bool, zoom: float) -> None:
    """One face's twelve likelihood maps."""
    if face.evidence is None:
        return
    maps = _heat_maps(face.evidence().likelihoods)
    line, step, text = round(20 * zoom), round(56 * zoom), 0.42 * zoom
    draw_text(panel, f"likelihoods, face {face.id}", 0, 0, size=text)
    y = line
    for name, points in _MAP_ROWS:
        draw_text(panel, name, 0, y, GREY, text)
        for column, point in enumerate(points[::-1] if mirrored else points):
            paste(panel[y + line :, column * step :][: step - 4, : step - 4], maps[point], mirrored, cv2.INTER_NEAREST)
        y += step + line
    draw_text(panel, "confidence regions", 0, y, BLUE, text)
    draw_text(panel, "acquiring triplet", 0, y + line, MAGENTA, text)


def _heat_maps(likelihoods: Array) -> Array:
    """Maps (k, n, n) as (k, n, n, 3) heat pictures, each scaled to its own peak."""
    count, side, _ = likelihoods.shape
    levels = 255 * np.sqrt(likelihoods / np.maximum(likelihoods.max(axis=(1, 2), keepdims=True), 1e-12))
    heat = cv2.applyColorMap(levels.astype(np.uint8).reshape(-1, side), cv2.COLORMAP_INFERNO)
    return heat.reshape(count, side, side, 3)
