"""Non-faces, found where the real search goes wrong."""

import numpy as np

from livefeat.training.augment import Augmenter, Jitter
from livefeat.training.context import unpack
from livefeat.vision.appearance import FACE, Appearance
from livefeat.vision.face_space import FINE
from livefeat.vision.geometry import transform
from livefeat.vision.landmarks import Array
from livefeat.vision.picture import Pyramid
from livefeat.vision.search import Area, Atlas, level_count

_PORTRAIT = FINE._replace(side=120)
_WRONG = 0.65
"""How far from a face's points, on average in face-space units, a hypothesis must be to count as no face."""


def search_scene(augmenter: Augmenter) -> tuple[Pyramid, Atlas]:
    """A random background, prepared for the coarse search."""
    return _prepare(augmenter.scene(), augmenter.rng.uniform(12, 24))


def search_portrait(augmenter: Augmenter) -> tuple[Pyramid, Atlas, Array]:
    """A random face with its surroundings, prepared for the coarse search, and its points."""
    sample = augmenter.draw(augmenter.search_error(0, 0), _PORTRAIT.side, cover=0.15)
    return *_prepare(sample.picture, augmenter.rng.uniform(12, 24)), _PORTRAIT.to_pixels(sample.points)


def _prepare(scene: Array, smallest: float) -> tuple[Pyramid, Atlas]:
    height, width = scene.shape
    levels = max(level_count(smallest, min(width, height) / 2), 1)
    pyramid = Pyramid(scene)
    return pyramid, Atlas(pyramid, Area(complex(width - 1, height - 1) / 2, width, height, smallest, levels))


def misses(registrations: Array, mean: Array, face: Array) -> Array:
    """(n,) which registrations in a portrait are too far from its points to count as its face."""
    return np.linalg.norm(transform(registrations, mean) - face, axis=2).mean(axis=1) > _WRONG * FINE.unit


def odds_of_drawing(network: Appearance, views: Array) -> tuple[Array, Array]:
    """A network's scores for packed non-faces, and the probability with which each is to be drawn for a batch.

    Face-like ones are drawn more often, but no one of them very often: a few backgrounds do hold a face.
    """
    batches = np.array_split(views, max(views.size // 25_000, 1))
    scores = np.concatenate([network.judge(unpack(batch))[:, FACE] for batch in batches])
    odds = np.clip(np.exp(np.minimum(scores, 0) / 2), 0.02, 0.5).astype(np.float64)
    return scores, odds / odds.sum()


def near_miss(augmenter: Augmenter, side: int = FINE.side) -> Array:
    """A picture, at FINE's resolution, of something that belongs to a person and is no face.

    It is a wholly covered face, or a piece of a head at the wrong scale or place, or a face far from upright.
    """
    rng = augmenter.rng
    kind = rng.random()
    if kind < 0.4:
        return augmenter.draw(augmenter.error(Jitter(0.15, 0.12, 10)), side, whole=True).picture
    error = augmenter.error(Jitter(0.0, 0.0, 30))
    if kind < 0.75:
        error[:, :2] *= rng.uniform(0.18, 0.45)
        error[:, 2] = rng.uniform(-1.2, 1.2), rng.uniform(-1.2, 1.4)
    elif kind < 0.92:
        angle = rng.uniform(0, 2 * np.pi)
        error[:, :2] *= rng.uniform(0.45, 0.9)
        error[:, 2] = rng.uniform(1.05, 1.6) * np.array((np.cos(angle), np.sin(angle)))
    else:
        error = augmenter.error(Jitter(0.2, 0.2, 30)) * -1
    return augmenter.draw(error, side).picture
