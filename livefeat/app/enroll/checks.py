"""Every reason to leave a picture out: the quality checks, and those of who is in view."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from livefeat.app.enroll.manifest import Framing
from livefeat.crops.align import crop_matrix
from livefeat.crops.quality import SMALLEST_EYE_DISTANCE
from livefeat.vision.face import Face
from livefeat.vision.geometry import transform

BYSTANDER_SHARE = 0.5
"""A face under this share of the largest one's size is in the background."""


class Check(NamedTuple):
    reason: str
    """Why a picture that fails it is left out."""
    hint: str = ""
    """What the person at the camera can do about it."""


CHECKS = {
    "unreadable": Check("the file cannot be read"),
    "no_face": Check("no face was found", "Look at the camera"),
    "several": Check("several faces are in view", "Several people are in view: waiting until one is alone"),
    "other": Check("only someone else is in view", "Waiting for the chosen person"),
    "stranger": Check("it shows someone else than the other pictures do (--same-person overrules this)"),
    "crowded": Check("another face is inside the crop", "Move apart from the others"),
    "unsteady": Check("the face has only just appeared or is about to go"),
    "blended": Check("the picture is a double exposure, as in a cross-fade"),
    "size": Check(f"the face is too small (under {SMALLEST_EYE_DISTANCE:.0f} px between the eyes)", "Come closer"),
    "framing": Check("the face is too near the edge of the frame", "Move to the middle of the picture"),
    "dark": Check("the face is too dark", "More light on your face, please"),
    "bright": Check("the face is overexposed", "Too much light: move away from it"),
    "occlusion": Check("the face is partly covered", "Uncover your face and your eyes"),
    "pose": Check("the head is turned too far", "Turn back toward the camera a little"),
    "sharpness": Check("the face is blurred", "Hold still"),
    "eyes": Check("the eyes are shut or behind sunglasses", "Keep your eyes open"),
}


def lone_face(faces: Sequence[Face]) -> Face | None:
    """The only face that is not in the background, if there is just one."""
    if len(faces) < 2:
        return faces[0] if faces else None
    *_, second, largest = sorted(faces, key=attrgetter("size"))
    return largest if second.size < BYSTANDER_SHARE * largest.size else None


def is_crowded(face: Face, faces: Sequence[Face], framing: Framing) -> bool:
    """Whether some of another face would be in this one's crop."""
    others = [other.points for other in faces if other is not face]
    if not others:
        return False
    matrix, side = crop_matrix(face.points, framing.preset, framing.size, framing.margin)
    placed = transform(matrix, np.concatenate(others))
    return bool(((placed >= 0) & (placed < side)).all(axis=1).any())
