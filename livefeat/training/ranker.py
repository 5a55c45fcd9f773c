"""Fits the networks that rank the places of a pyramid level."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import smooth_l1_loss, softplus

from livefeat.training.context import Context, Weights
from livefeat.training.layers import Conv, Optimiser, Trunk, weights_of
from livefeat.training.tiles import TILE, UNITS, Tile, Tiles
from livefeat.vision.acquire.ranking import CELL, RANKED_UNIT
from livefeat.vision.face_space import local_contrast
from livefeat.vision.landmarks import Array

RANKER = (Conv(4, 4, 32), Conv(4, 2, 48), Conv(3, 1, 64), Conv(3, 1, 64), Conv(1, 1, 96))
SCOUT = (Conv(4, 4, 16), Conv(4, 2, 24), Conv(3, 1, 32), Conv(1, 1, 32))
_BATCH, _ROUND_TILES, _USES = 24, 8000, 5
_CENTRES = (np.arange(TILE // CELL) + 0.5) * CELL - 0.5
_CELLS = _CENTRES + 1j * _CENTRES[:, None]


class RankerNetwork(nn.Module):
    def __init__(self, layout: tuple[Conv, ...] = RANKER) -> None:
        super().__init__()
        self.trunk = Trunk(layout)
        self.head = nn.Conv2d(self.trunk.width, 4, 1)
        nn.init.zeros_(self.head.weight)
        self.head.bias = nn.Parameter(torch.tensor((-4.0, 0, 0, 0)))

    def forward(self, level: Tensor) -> Tensor:
        """Normalised pictures (n, 1, height, width) -> (n, 4, rows, columns), as `ranking.rank_levels` reads it."""
        return self.head(self.trunk(level))


def _targets(tile: Tile) -> Array:
    """(5, rows, columns): 1 for a face, 0 for none and -1 for either; x, y and log scale; and whether those count."""
    targets = np.zeros((5, *_CELLS.shape), np.float32)
    for centre, unit, _ in tile.faces:
        if unit < 1.6 * UNITS[1]:
            targets[0, abs(centre - _CELLS) < max(1.2 * unit, CELL)] = -1
    for centre, unit, exact in tile.faces:
        offsets = (centre - _CELLS) / CELL
        if UNITS[0] <= unit <= UNITS[1]:
            near = np.maximum(abs(offsets.real), abs(offsets.imag)) <= 0.55
            targets[0, near] = 1
            near = abs(offsets) < 1.2
            targets[1:3, near] = offsets.real[near], offsets.imag[near]
            targets[3:, near] = [[math.log(unit / RANKED_UNIT)], [1.0 if exact else 0.5]]
    return targets


def _turned(pictures: Tensor, targets: Tensor, flips: list[bool]) -> tuple[Tensor, Tensor]:
    """Mirrored left to right, top to bottom and about the diagonal, as `flips` says."""
    for flip, axis, offset in zip(flips, (3, 2), (1, 2), strict=False):
        if flip:
            pictures, targets = pictures.flip(axis), targets.flip(axis)
            targets[:, offset] *= -1
    return (pictures.mT, targets.mT[:, [0, 2, 1, 3, 4]]) if flips[2] else (pictures, targets)


def _loss(outputs: Tensor, targets: Tensor) -> Tensor:
    """The cross-entropy, with easy non-faces weighted down as in the focal loss, and the error of the placing."""
    odds, wanted = outputs[:, 0], targets[:, 0]
    misses = (softplus(-odds) * (wanted == 1)).sum() + (softplus(odds) * odds.detach().sigmoid() * (wanted == 0)).sum()
    errors = smooth_l1_loss(outputs[:, 1:], targets[:, 1:4], reduction="none", beta=0.1) * targets[:, 4:]
    return (misses + 0.4 * errors.sum() + 0.4 * errors[:, 2].sum()) / len(odds)


def _fit(context: Context, layout: tuple[Conv, ...], whole_rounds: int) -> Weights:
    augmenter = context.augmenter(plain=0.5)
    tiles, network, rng = Tiles(augmenter), RankerNetwork(layout), augmenter.rng
    optimiser = Optimiser(network, network.trunk)
    rounds, size = context.rounds(whole_rounds)
    count = max(round(_ROUND_TILES * size), _BATCH)
    for turn in range(rounds):
        drawn = [tiles.draw(rows) for rows in np.reshape(augmenter.rows(10 * count), (count, -1)).tolist()]
        pictures = torch.from_numpy(np.array([local_contrast(tile.picture) for tile in drawn]))[:, None]
        targets = torch.from_numpy(np.array([_targets(tile) for tile in drawn]))
        for _, share in context.steps(_USES * count // _BATCH, turn / rounds, (turn + 1) / rounds):
            batch, outputs = torch.randint(count, (2, _BATCH // 2)), []
            for half, mirror in zip(batch, (False, True), strict=True):
                outputs.append(
                    _turned(pictures[half], targets[half], [mirror, rng.random() < 0.15, rng.random() < 0.2])
                )
            inputs, wanted = (torch.cat(column) for column in zip(*outputs, strict=True))
            optimiser.step(_loss(network(inputs), wanted), share)
    return weights_of(network)


def fit_ranker(context: Context) -> Weights:
    return _fit(context, RANKER, 30)


def fit_scout(context: Context) -> Weights:
    return _fit(context, SCOUT, 21)
