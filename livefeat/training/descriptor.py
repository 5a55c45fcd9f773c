"""Fits the face descriptor to the embeddings of a larger recogniser."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from livefeat.training.augment import Augmenter, Jitter, shrink
from livefeat.training.context import Context, Weights
from livefeat.training.layers import Conv, LocalContrast, Optimiser, Trunk, weights_of
from livefeat.vision.face_space import APPEARANCE
from livefeat.vision.landmarks import Array

_LAYOUT = (
    Conv(4, 2, 32),
    Conv(3, 2, 64),
    Conv(3, 1, 64),
    Conv(3, 1, 64),
    Conv(3, 2, 128),
    Conv(3, 1, 128),
    Conv(3, 2, 160),
)
_FITTED = Jitter(shift=0.035, log_scale=0.04, degrees=3, skew=0.008)
_BATCH, _ROUNDS, _ROUND_FACES = 192, 20, 48_000
_TEMPERATURE = 0.07


class DescriptorNetwork(nn.Module):
    def __init__(self, length: int) -> None:
        super().__init__()
        self.contrast = LocalContrast(APPEARANCE.side, 6.0)
        self.trunk = Trunk(_LAYOUT, APPEARANCE.side, dense=384)
        self.head = nn.Linear(self.trunk.width, length)

    def forward(self, views: Tensor) -> Tensor:
        """APPEARANCE views (n, side, side) -> unit vectors (n, length)."""
        return normalize(self.head(self.trunk(self.contrast(views[:, None].float()))))


def draw_views(augmenter: Augmenter, rows: list[int]) -> Array:
    samples = (augmenter.face(row, augmenter.error(_FITTED), cover=0.08) for row in rows)
    return np.array([shrink(sample.picture, APPEARANCE.side) for sample in samples])


def fit_descriptor(context: Context) -> Weights:
    """The loss is one less the cosine to the face's own embedding, plus the cross-entropy of picking it from many."""
    augmenter = context.augmenter(plain=0.25)
    faces = augmenter.faces
    if not faces.embeddings.size:
        return {}
    embeddings = normalize(torch.from_numpy(faces.embeddings - faces.embeddings.mean(axis=0)))
    # A recogniser's embeddings are poor on covered faces and profiles.
    reliability = np.where(faces.visible[:, [1, 4, 10]].sum(axis=1) < 2, 0.1, 1) / (1 + (faces.pose[:, 0] / 70) ** 4)
    network = DescriptorNetwork(embeddings.shape[1])
    optimiser = Optimiser(network, network.trunk, decay=0.08)
    rounds, size = context.rounds(_ROUNDS)
    for turn in range(rounds):
        rows = augmenter.rows(max(round(_ROUND_FACES * size), _BATCH), reliability)
        drawn = draw_views(augmenter, rows)
        views, wanted = torch.from_numpy(np.concatenate((drawn, drawn[:, :, ::-1]))), embeddings[rows + rows]
        batches = torch.randperm(len(views)).split(_BATCH)[: len(views) // _BATCH]
        for step, share in context.steps(len(batches), turn / rounds, (turn + 1) / rounds):
            batch = batches[step]
            others = embeddings[torch.randint(len(embeddings), (1024,))]
            cosines = network(views[batch]) @ torch.cat((wanted[batch], others)).T
            picking = cross_entropy(cosines / _TEMPERATURE, torch.arange(_BATCH))
            optimiser.step(8 * (1 - cosines.diagonal().mean()) + 0.3 * picking, share)
    return weights_of(network)
