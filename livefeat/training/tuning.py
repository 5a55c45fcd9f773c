"""Discriminative tuning of likelihood-ratio detectors, which keeps their form."""

import numpy as np
import torch

from livefeat.training.layers import learning_rate
from livefeat.vision.landmarks import Array
from livefeat.vision.model.detectors import Detectors

_TEMPERATURE = 0.25
"""The Gaussian fit is overconfident; tuning starts from its scores times this."""


class Tuner:
    """Adam on a bank's arrays. The filters are tuned in a whitened basis, where every direction learns as fast."""

    def __init__(self, start: Detectors, anything: Array, rate: float) -> None:
        variances, directions = np.linalg.eigh(np.cov(anything.T))
        roots = np.sqrt(variances + 0.1 * variances.mean())
        self._whiten = torch.tensor(directions.T / roots[:, None], dtype=torch.float32)
        filters = start.filters @ directions * roots
        size = np.linalg.norm(filters, axis=-1, keepdims=True)
        weights = start.weights * size.swapaxes(-1, -2) ** 2 * _TEMPERATURE
        # A nearly linear term has a huge offset, which would make its weight touchy. It is relearnt instead.
        offsets = np.clip(start.offsets / size, -3, 3)
        arrays = filters / size, offsets, weights, -weights @ (offsets**2 + 0.5)
        self._tensors = [torch.tensor(array, dtype=torch.float32, requires_grad=True) for array in arrays]
        self._rates = (rate, 4 * rate, rate, 10 * rate)
        self._optimiser = torch.optim.Adam([{"params": [tensor]} for tensor in self._tensors], betas=(0.9, 0.99))

    def _bank(self) -> list[torch.Tensor]:
        return [self._tensors[0] @ self._whiten, *self._tensors[1:]]

    def score(self, patches: torch.Tensor) -> torch.Tensor:
        return Detectors(*self._bank()).score(patches)  # type: ignore[arg-type, return-value]

    def step(self, loss: torch.Tensor, share: float) -> None:
        for group, rate in zip(self._optimiser.param_groups, self._rates, strict=True):
            group["lr"] = rate * learning_rate(share)
        self._optimiser.zero_grad()
        loss.backward()
        self._optimiser.step()

    def result(self) -> Detectors:
        return Detectors(*(tensor.detach().numpy().copy() for tensor in self._bank()))


def gaussian_targets(grid: Array, points: Array, sigma: float) -> torch.Tensor:
    """(..., positions) a narrow Gaussian at each of the points (..., 2) over a grid (positions, 2), summing to one."""
    logits = (points @ grid.T - 0.5 * (grid**2).sum(axis=1)) / sigma**2
    return torch.from_numpy(logits.astype(np.float32)).softmax(dim=-1)
