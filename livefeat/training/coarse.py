"""Fits the coarse detectors of the four large features."""

import math

import numpy as np
import torch
from torch.nn.functional import softplus

from livefeat.training.augment import Augmenter, resample
from livefeat.training.context import Context, pack, unpack
from livefeat.training.gaussian import fit_detector, share
from livefeat.training.mining import search_scene
from livefeat.training.tuning import Tuner
from livefeat.vision.detectors import STRIDE, Detectors
from livefeat.vision.face_space import COARSE
from livefeat.vision.landmarks import LARGE_FEATURES, Array
from livefeat.vision.search import COARSE_CELLS, HIDDEN_SCORE, LEVEL_STEP

_PATCH = COARSE.side - 2 * STRIDE
_FILTERS, _RATE = 4, 0.02
_ROUNDS, _BATCH = 6, 256
_SURROUND = 2
"""Pixels drawn around a view, so that its contrast is normalised as it is inside a frame."""


def _patches(views: Array) -> Array:
    """Packed COARSE views (n, side, side) -> each feature's patches (4, pixels, n)."""
    cut = [views[:, STRIDE * y :, STRIDE * x :][:, :_PATCH, :_PATCH] for x, y in COARSE_CELLS]
    return unpack(np.stack(cut)).reshape(len(cut), len(views), -1).swapaxes(1, 2)


def draw_faces(context: Context, augmenter: Augmenter, count: int, slack: float, cover: float) -> tuple[Array, Array]:
    """Packed COARSE views, off by up to `slack` half steps of the search, and which large features they show."""
    wide, views, flags = COARSE._replace(side=COARSE.side + 2 * _SURROUND), [], []
    for _ in context.steps(count, 0, 0.4):
        sample = augmenter.draw(
            augmenter.search_error(0.21 * slack, math.log(LEVEL_STEP) / 2 * slack), 116, cover=cover
        )
        if sample.visible[LARGE_FEATURES].sum() >= 2:
            views.append(
                pack(wide.normalise(resample(sample.picture, wide))[_SURROUND:-_SURROUND, _SURROUND:-_SURROUND])
            )
            flags.append(sample.visible[LARGE_FEATURES])
    return np.array(views), np.array(flags)


def fit_coarse(context: Context) -> dict[str, Detectors]:
    augmenter = context.augmenter()
    rng = augmenter.arrays
    faces, visible = draw_faces(context, augmenter, context.scaled(140_000, 400), slack=1, cover=0.2)

    def mine(detectors: Detectors | None, scenes: int) -> Array:
        found = []
        for _ in range(scenes):
            atlas = search_scene(augmenter)[1]
            rows, columns = (rng.integers(n, size=60) for n in atlas.owner.shape)
            if detectors:
                rows, columns, _ = atlas.peaks(detectors, -np.inf, 60)
            found.append(pack(atlas.views(rows, columns)))
        return np.concatenate(found)

    others = mine(None, context.scaled(1000, 10))
    anything = _patches(others)[0].T
    own = zip(_patches(faces[:40_000]), visible[:40_000].T, strict=True)
    tuner = Tuner(share([fit_detector(p.T[seen], anything, 48, _FILTERS) for p, seen in own]), anything, _RATE)

    steps, each = context.scaled(4000, 40), range(len(LARGE_FEATURES))
    for turn in context.steps(_ROUNDS, 0.4, 1):
        if turn:
            others = np.concatenate((others, mine(tuner.result(), context.scaled(1500, 10))))
        for step in range(steps):
            chosen = rng.integers(len(faces), size=_BATCH)
            batch = np.concatenate((faces[chosen], others[rng.integers(len(others), size=_BATCH)]))
            scores = tuner.score(_patches(batch))[each, each]
            total = scores.clamp_min(HIDDEN_SCORE).sum(dim=0)
            alone = (softplus(-scores[:, :_BATCH]) * torch.from_numpy(visible[chosen].T)).mean()
            alone = alone + softplus(scores[:, _BATCH:]).mean()
            together = softplus(-total[:_BATCH] / 2).mean() + softplus(total[_BATCH:] / 2).mean()
            tuner.step(0.3 * alone + together, (turn * steps + step) / (_ROUNDS * steps))
    return {"coarse": tuner.result()}
