"""Fits the detectors that find each feature's candidates around a place."""

import numpy as np
import torch

from livefeat.training.augment import Augmenter, resample
from livefeat.training.context import Context, pack, unpack
from livefeat.training.gaussian import fit_detector, share
from livefeat.training.mining import near_miss, search_scene
from livefeat.training.tuning import Tuner, gaussian_targets
from livefeat.vision.detectors import STRIDE, Detectors, grid_patches, grid_positions
from livefeat.vision.face_space import PLACE
from livefeat.vision.landmarks import POINT_COUNT, Array
from livefeat.vision.search import place_pictures

_PATCH, _FILTERS, _RATE = 12, 5, 0.02
_POSITIONS = (PLACE.side - _PATCH) // STRIDE + 1
GRID = grid_positions(_POSITIONS) * STRIDE / PLACE.unit
_DRAWN = 116
_FACES, _OTHERS = 40, 24
"""In a batch."""


def view_patches(views: Array) -> Array:
    """Packed PLACE views (n, side, side) -> (pixels, n, positions)."""
    patches = grid_patches(unpack(views), _PATCH).reshape(_POSITIONS, _PATCH**2, len(views), _POSITIONS)
    return patches.transpose(1, 2, 0, 3).reshape(_PATCH**2, len(views), -1)


def draw_faces(context: Context, augmenter: Augmenter, count: int) -> tuple[Array, Array, Array]:
    """Packed PLACE views, their points in face space, and which of those are visible."""
    faces = np.empty((count, PLACE.side, PLACE.side), np.int8)
    points, visible = np.empty((count, POINT_COUNT, 2), np.float32), np.empty((count, POINT_COUNT), bool)
    for i in context.steps(count, 0, 0.25):
        picture, points[i], visible[i], _ = augmenter.draw(augmenter.search_error(0.3, 0.25), _DRAWN)
        faces[i] = pack(PLACE.normalise(resample(picture, PLACE)))
    return faces, points, visible


def examples(faces: Array, points: Array, visible: Array) -> tuple[list[Array], Array]:
    """Each feature's patches (n, pixels) where it is visible, and patches from anywhere in the faces."""
    patches = view_patches(faces)
    nearest = np.linalg.norm(points[:, :, None] - GRID, axis=-1).argmin(axis=-1)
    own = [patches[:, np.arange(len(faces)), at].T[seen] for at, seen in zip(nearest.T, visible.T, strict=True)]
    return own, patches[:, :, ::13].reshape(_PATCH**2, -1).T


def closed_form(own: list[Array], anything: Array) -> Detectors:
    return share([fit_detector(patches, anything, 80, _FILTERS) for patches in own])


def fit_place(context: Context) -> dict[str, Detectors]:
    augmenter = context.augmenter()
    rng, count = augmenter.arrays, context.scaled(90_000, 600)
    faces, points, visible = draw_faces(context, augmenter, count)

    found = []
    for _ in context.steps(context.scaled(4000, 10), 0.25, 0.4):
        pyramid, atlas = search_scene(augmenter)
        places = atlas.places(*atlas.peaks(context.parts["coarse"], -np.inf, 12)[:2])
        found += [*place_pictures(pyramid, places), PLACE.normalise(resample(near_miss(augmenter, _DRAWN), PLACE))]
    others = pack(np.array(found))

    own, anything = examples(faces[:3000], points[:3000], visible[:3000])
    tuner = Tuner(closed_form(own, anything), anything, _RATE)

    # A softmax over the positions and one more choice, "absent", whose score is zero.
    steps = context.scaled(7000, 150)
    for step in context.steps(steps, 0.4, 1):
        chosen = rng.integers(count, size=_FACES)
        batch = np.concatenate((faces[chosen], others[rng.integers(len(others), size=_OTHERS)]))
        scores = tuner.score(view_patches(batch).reshape(_PATCH**2, -1)).reshape(POINT_COUNT, len(batch), -1)
        targets = gaussian_targets(GRID, points[chosen].swapaxes(0, 1), 0.09)
        right = (targets * scores[:, :_FACES]).sum(dim=2) * torch.from_numpy(visible[chosen].T)
        loss = torch.nn.functional.softplus(scores.logsumexp(dim=2)).sum() - right.sum()
        tuner.step(loss / len(batch), step / steps)
    return {"place": tuner.result()}
