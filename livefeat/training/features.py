"""Fits the likelihood-ratio detectors of the large features, and the network whose feature maps they score."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad, pixel_shuffle, softplus

from livefeat.training.augment import PROPOSED, RANKED, Augmenter, shrink
from livefeat.training.context import Context, Weights
from livefeat.training.layers import Conv, LocalContrast, Optimiser, Trunk, weights_of
from livefeat.training.mining import Clutter, near_miss
from livefeat.training.tuning import gaussian_targets
from livefeat.vision.acquire.candidates import MAP_SIDE, MAP_UNIT
from livefeat.vision.face_space import FINE, PLACE
from livefeat.vision.landmarks import LARGE_FEATURES, Array
from livefeat.vision.model.detectors import grid_positions

_LAYOUT = (Conv(4, 2, 32), Conv(3, 2, 48), Conv(3, 1, 48), Conv(3, 1, 48), Conv(3, 1, 64))
_FILTERS = 48
_DRAWN_SIDE = round(PLACE.side * FINE.unit / PLACE.unit)
_FACES, _OTHERS, _ROUNDS, _ROUND_FACES, _USES = 128, 64, 20, 30_000, 3
_HIDDEN_WEIGHT = 0.4


class FeatureNetwork(nn.Module):
    """Each feature's log likelihood ratio at a position is sum_k weight_k (filter_k . x + offset_k)^2 + bias.

    That is the form of `Detectors`, with the network's feature vector x in place of a patch of pixels.
    """

    def __init__(self) -> None:
        super().__init__()
        self.contrast = LocalContrast(PLACE.side, 3.0)
        self.trunk = Trunk(_LAYOUT)
        self.filters = nn.Conv2d(self.trunk.width, _FILTERS, 1)
        self.weights = nn.Conv2d(_FILTERS, 4 * len(LARGE_FEATURES), 1)
        self.head = nn.Linear(self.trunk.width, 2)

    def forward(self, views: Tensor) -> Tensor:
        """PLACE views (n, side, side) -> the log odds of a face, its yaw, and the detectors' maps end to end."""
        features = self.trunk(self.contrast(views[:, None].float()))
        responses = self.filters(features)
        maps = pixel_shuffle(self.weights(responses * responses), 2)
        return torch.cat((self.head(features.mean(dim=(2, 3))) * torch.tensor((8.0, 60.0)), maps.flatten(1)), dim=1)


def draw_places(augmenter: Augmenter, count: int) -> tuple[Array, Array, Array, Array]:
    """Views of faces as the ranker would give them; with their twelve points, which of those show, and the yaw."""
    samples = []
    for row in augmenter.rows(count):
        jitter = RANKED if augmenter.rng.random() < 0.25 + abs(augmenter.faces.pose[row, 0]) / 150 else PROPOSED
        error = augmenter.error(jitter._replace(degrees=0), augmenter.roll())
        sample = augmenter.face(row, error, _DRAWN_SIDE, cover=0.18)
        samples.append(sample._replace(picture=shrink(sample.picture, PLACE.side)))
    targets = augmenter.targets(samples)
    return np.array([sample.picture for sample in samples]), targets.points, targets.visible != 0, targets.pose[:, 0]


def _loss(outputs: Tensor, points: Array, visible: Array, yaw: Array) -> Tensor:
    """Each map competes with a score of 0 for "nowhere", which makes its values ratios against the background."""
    faces, others = outputs[:_FACES], outputs[_FACES:]
    log_shares = pad(outputs[:, 2:].view(len(outputs), len(LARGE_FEATURES), -1), (0, 1)).log_softmax(dim=2)
    wanted = gaussian_targets(grid_positions(MAP_SIDE), points[:, LARGE_FEATURES] * MAP_UNIT, 0.55)
    weights = torch.from_numpy(np.where(visible[:, LARGE_FEATURES], 1, _HIDDEN_WEIGHT))
    placing = (
        -((wanted * log_shares[:_FACES, :, :-1]).sum(dim=2) * weights).mean() - 0.2 * log_shares[_FACES:, :, -1].mean()
    )
    finding = (softplus(-faces[:, 0]).sum() + softplus(others[:, 0]).sum()) / len(outputs)
    return placing + 1.5 * finding + (faces[:, 1] - torch.from_numpy(yaw)).abs().mean() / 50


def fit_features(context: Context) -> Weights:
    augmenter = context.augmenter(plain=0.3)
    rng, network, clutter = augmenter.arrays, FeatureNetwork(), Clutter(context, augmenter)
    optimiser = Optimiser(network, network.trunk)
    rounds, size = context.rounds(_ROUNDS)
    count = max(round(_ROUND_FACES * size), _FACES)
    for turn in range(rounds):
        views, points, visible, yaw = draw_places(augmenter, count)
        pictures = [augmenter.place(*clutter.spot(), _DRAWN_SIDE) for _ in range(count // 2)]
        pictures += [near_miss(augmenter, row, _DRAWN_SIDE, rolled=False) for row in augmenter.rows(count // 12)]
        others = np.array([shrink(picture, PLACE.side) for picture in pictures])
        for _, share in context.steps(_USES * count // _FACES, turn / rounds, (turn + 1) / rounds):
            rows = rng.integers(count, size=_FACES)
            batch, wanted = np.concatenate((views[rows], rng.choice(others, _OTHERS))), points[rows]
            for _ in range(rng.choice(4, p=(0.76, 0.08, 0.08, 0.08))):
                batch, wanted = np.rot90(batch, axes=(1, 2)), wanted[..., ::-1] * (1, -1)
            optimiser.step(_loss(network(torch.from_numpy(batch.copy())), wanted, visible[rows], yaw[rows]), share)
    return weights_of(network)
