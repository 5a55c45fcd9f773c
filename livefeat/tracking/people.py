"""Which tracks show the same person."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from livefeat.model_file import load_model
from livefeat.vision.face import Face
from livefeat.vision.face_space import APPEARANCE
from livefeat.vision.geometry import invert, transform
from livefeat.vision.landmarks import Array
from livefeat.vision.picture import Picture, warp


class Grouping(NamedTuple):
    person_of_track: dict[int, int]
    """People count from 1, in the order of their first appearance."""
    lookalikes: list[tuple[int, int]]
    """Pairs of people who never share a frame and look alike, though not enough to be joined. The likest first."""


def describe(picture: Picture, face: Face, model: str | os.PathLike[str] | None = None) -> Array:
    """A unit vector that is alike for pictures of one person. Never save it."""
    parts = load_model(model)
    registration = parts.topology.register(face.points)
    view = warp(picture, APPEARANCE.to_frame(registration.tolist()), APPEARANCE.side, APPEARANCE.side)
    vector = parts.signature.describe(APPEARANCE.normalise(view), transform(invert(registration), face.points)).ravel()
    return vector / np.linalg.norm(vector)


def strangers(
    descriptors: Sequence[Array], *, trusted: int = 0, model: str | os.PathLike[str] | None = None
) -> list[int]:
    """The indices of the descriptors that show someone else than the rest do, or than the first `trusted` ones."""
    if len(descriptors) < 2:
        return []
    similarity = np.array(descriptors) @ np.array(descriptors).T
    centre = slice(trusted) if trusted else [similarity.sum(axis=1).argmax()]
    return [i for i in range(trusted, len(descriptors)) if similarity[i, centre].mean() < 0.2]
