"""Draws faces on BGR pictures: contours, points, pose axes, and a box with the id."""

import cmath
import math
from collections.abc import Iterable, Mapping
from functools import cache

import numpy as np

from livefeat.display import drawing
from livefeat.display.drawing import Colour, Viewport, draw_circles, draw_lines, draw_text, text_size
from livefeat.vision.face import Face, Pose
from livefeat.vision.geometry import to_points
from livefeat.vision.landmarks import LEFT_EYE, RIGHT_EYE, Array
from livefeat.vision.picture import Picture

# No red, which marks hidden points.
_PERSON_COLOURS = (drawing.GREEN, drawing.BLUE, drawing.YELLOW, (255, 160, 215), (215, 240, 90), (110, 175, 255))
_AXIS_COLOURS = ((60, 40, 255), (120, 255, 120), (255, 150, 60))
_AXIS_LENGTHS = np.array((0.35, 0.35, 0.7))[:, None]

_JAW, _BROWS, _NOSE = range(17), (range(17, 22), range(22, 27)), (range(27, 31), range(31, 36))
# Lids and lips are curves of their own, so that the corners stay sharp.
_LIDS = (range(36, 40), (39, 40, 41, 36), range(42, 46), (45, 46, 47, 42))
_LIPS = (range(48, 55), (*range(54, 60), 48), range(60, 65), (64, 65, 66, 67, 60))
CONTOURS = (_JAW, *_BROWS, *_NOSE, *_LIDS, *_LIPS)
"""The curves of iBUG's 68 landmarks."""
_SAMPLES_A_SEGMENT = 3
_FINEST_DETAIL = 20
"""The face size in the picture's pixels under which dots and axes would hide the face."""


def colour_of(person: int) -> Colour:
    return _PERSON_COLOURS[(person - 1) % len(_PERSON_COLOURS)]


def annotated(picture: Picture, faces: Iterable[Face], names: Mapping[int, str] | None = None) -> Array:
    """A copy of a whole frame with its faces drawn on it. `names` are by id."""
    image = picture.bgr(0, 0, picture.width, picture.height).copy()
    for face in faces:
        draw_face(image, face, Viewport(), names.get(face.id, "") if names else "")
    return image


def draw_face(image: Array, face: Face, viewport: Viewport, name: str = "") -> None:
    """A face from a record may lack the landmarks, and then has no contours."""
    colour, size = colour_of(face.id), face.size * viewport.scale
    width, landmarks = _line_width(size), face.landmarks
    points = viewport.place(image, face.points)
    if landmarks is not None:
        draw_lines(image, contours(viewport.place(image, landmarks)), colour, width)
    if size >= _FINEST_DETAIL:
        _draw_axes(image, face, viewport)
    if size >= _FINEST_DETAIL or landmarks is None:
        draw_circles(image, points[face.visible], max(0.8, math.sqrt(size) / 5), drawing.WHITE)
    if not face.visible.all():
        arms = max(2.0, size / 22) * np.array((((-1, -1), (1, 1)), ((-1, 1), (1, -1))))
        crosses = (points[~face.visible, None, None] + arms).reshape(-1, 2, 2)
        draw_lines(image, crosses, drawing.WHITE, width + 2)  # red alone is lost on a hand
        draw_lines(image, crosses, drawing.RED, width)
    _draw_box(image, face, viewport, name)


def _draw_box(image: Array, face: Face, viewport: Viewport, name: str) -> None:
    """Corners round the face's box and its contours, under its id, its name and any state but "tracked"."""
    colour, size = colour_of(face.id), face.size * viewport.scale
    outline = np.reshape(face.box, (2, 2))
    outline = viewport.place(image, outline if face.landmarks is None else np.vstack((outline, face.landmarks)))
    (x0, y0), (x1, y1) = outline.min(axis=0).round().tolist(), outline.max(axis=0).round().tolist()
    arm = 0.12 * (x1 - x0)
    corners = [
        ((x + across, y), (x, y), (x, y + down))
        for x, across in ((x0, arm), (x1, -arm))
        for y, down in ((y0, arm), (y1, -arm))
    ]
    draw_lines(image, np.array(corners), colour, _line_width(size))
    label = " ".join(filter(None, (str(face.id), name, "" if face.state == "tracked" else face.state)))
    text = max(0.4, min(size / 120, min(image.shape[:2]) / 1000))
    draw_text(image, label, int(x0), int(y0) - text_size(label, text)[1], drawing.DARK, text, plate=colour)


def _draw_axes(image: Array, face: Face, viewport: Viewport) -> None:
    """On the forehead, where they cover no contour. The one that points ahead is the longest."""
    size = face.size
    axes = size * pose_axes(face.pose)
    origin = face.points[[RIGHT_EYE, LEFT_EYE]].mean(axis=0) + 0.6 * axes[1] + 0.1 * axes[2]
    start, *tips = viewport.place(image, np.vstack((origin, origin + axes * _AXIS_LENGTHS)))
    for tip, colour in zip(tips, _AXIS_COLOURS, strict=True):
        draw_lines(image, [np.array((start, tip))], colour, _line_width(2 * size * viewport.scale))


def _line_width(face_size: float) -> int:
    return max(1, round(math.sqrt(face_size) / 5.9))


def pose_axes(pose: Pose) -> Array:
    """(3, 2): the head's unit vectors to its left, up and ahead, as a distant camera sees them."""
    yaw, pitch, roll = map(math.radians, pose)
    left = complex(math.cos(yaw), 0)
    up = complex(-math.sin(yaw) * math.sin(pitch), -math.cos(pitch))
    ahead = complex(math.sin(yaw) * math.cos(pitch), -math.sin(pitch))
    return to_points(np.array((left, up, ahead)) * cmath.exp(1j * roll))


def contours(landmarks: Array) -> list[Array]:
    """Smooth curves through the (68, 2) landmarks, one for each of `CONTOURS`."""
    return [_spline_weights(len(indices)) @ landmarks.take(indices, axis=0) for indices in CONTOURS]


@cache
def _spline_weights(count: int) -> Array:
    """The (samples, count) weights of the Catmull-Rom spline through `count` points.

    Each segment is the cubic that meets its two points, with the slopes of their central differences.
    """
    points = np.eye(count)
    slopes = np.gradient(points, axis=0, edge_order=2)
    along = np.linspace(0, count - 1, (count - 1) * _SAMPLES_A_SEGMENT + 1)
    first = np.minimum(along.astype(int), count - 2)
    t = (along - first)[:, None]
    from_first = (1 - t) ** 2 * ((1 + 2 * t) * points[first] + t * slopes[first])
    from_second = t**2 * ((3 - 2 * t) * points[first + 1] + (t - 1) * slopes[first + 1])
    return from_first + from_second
