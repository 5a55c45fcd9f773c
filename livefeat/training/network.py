"""The appearance network in PyTorch: its layers, its loss, its optimiser and its export to plain arrays."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from livefeat.training.tuning import learning_rate
from livefeat.vision import appearance as out
from livefeat.vision.appearance import Appearance
from livefeat.vision.landmarks import POINT_COUNT, Array

Layout = tuple[tuple[int, int, int], ...]


class Network(nn.Module):
    def __init__(self, layout: Layout, centre: Tensor, size: Tensor) -> None:
        """`centre` and `size` are each output's usual value and spread, so that the head works on numbers near one."""
        super().__init__()
        self.layout, self.centre, self.size = layout, centre, size
        widths = [1, *(channels for _, _, channels in layout)]
        self.convolutions = [nn.Conv2d(n, c, k, s, bias=False) for n, (k, s, c) in zip(widths, layout, strict=False)]
        self.norms = [nn.BatchNorm2d(channels) for channels in widths[1:]]
        layers = zip(self.convolutions, self.norms, strict=True)
        self.body = nn.Sequential(*(m for pair in layers for m in (*pair, nn.ReLU(inplace=True))), nn.Flatten())
        self.body.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.head = nn.Linear(widths[-1], len(centre))
        nn.init.zeros_(self.head.weight)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.head(self.body(pictures[..., None].permute(0, 3, 1, 2))) * self.size + self.centre

    @torch.no_grad()
    def export(self) -> Appearance:
        """The same function, with batch normalisation and the output scaling folded into the weights."""
        arrays = []
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            assert norm.running_var is not None and norm.running_mean is not None
            gain = norm.weight / (norm.running_var + norm.eps).sqrt()
            arrays += [convolution.weight.permute(2, 3, 1, 0) * gain, norm.bias - norm.running_mean * gain]
        arrays += [self.head.weight.T * self.size, self.head.bias * self.size + self.centre]
        layout = np.array((*self.layout, (1, 1, len(self.centre))))
        return Appearance(layout, torch.cat([array.flatten() for array in arrays]).numpy())


def appearance_network(layout: Layout, mean: Array) -> Network:
    centre, size = torch.zeros(out.OUTPUTS), torch.ones(out.OUTPUTS)
    centre[out.POINTS], size[out.POINTS] = torch.tensor(mean.ravel()), 0.1
    centre[out.LOG_ERROR], size[out.LOG_ERROR] = -3, 0.5
    centre[out.EYE_OPENNESS], size[out.EYE_OPENNESS] = 0.3, 0.05
    size[[out.YAW, out.PITCH]] = 8
    size[out.FACE] = 2
    return Network(layout, centre, size)


def loss(verdicts: Tensor, points: Tensor, visible: Tensor, traits: Tensor) -> Tensor:
    """For a batch whose first len(points) pictures are faces and whose others are not."""
    faces, others = verdicts[: len(points)], verdicts[len(points) :]
    is_face = nn.functional.softplus(-faces[:, out.FACE]).sum() + nn.functional.softplus(others[:, out.FACE]).sum()

    errors = ((faces[:, out.POINTS].reshape(-1, POINT_COUNT, 2) - points).square().sum(dim=2) + 1e-6).sqrt()
    log_expected = faces[:, out.LOG_ERROR]
    # Each error counts against what is to be expected, so that hard pictures do not cost the easy ones their precision.
    placing = (errors / (log_expected.detach().exp() + 0.015)).mean()
    expecting = (errors.detach() * (-log_expected).exp() + log_expected).mean()

    known = traits.isfinite()
    known[:, 2] &= visible[:, [1, 4]].any(dim=1)
    misses = (faces[:, out.YAW :] - traits.nan_to_num()).abs() * known * torch.tensor((1 / 40, 1 / 40, 4.0))
    seeing = cross_entropy(faces[:, out.VISIBLE], visible.float())
    return 2 * is_face / len(verdicts) + 2.5 * placing + 0.2 * expecting + 1.5 * seeing + misses.sum(dim=1).mean()


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Push a wide matrix's singular values toward one, by Newton-Schulz iteration."""
    matrix = matrix / (matrix.norm() + 1e-9)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


class Optimiser:
    """Muon for the inner convolutions and Adam for the rest.

    PyTorch's own Muon takes no convolutions and works in bfloat16, which most processors only emulate.
    """

    def __init__(self, network: Network) -> None:
        self._network = network
        self._inner = [(c.weight, torch.zeros_like(c.weight)) for c in network.convolutions[1:]]
        rest = [p for p in network.parameters() if all(p is not weight for weight, _ in self._inner)]
        self._adam = torch.optim.Adam(rest, betas=(0.9, 0.99))

    def step(self, loss: Tensor, share: float) -> None:
        self._network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self._network.parameters(), 10.0)
        self._adam.param_groups[0]["lr"] = 0.003 * learning_rate(share)
        self._adam.step()
        rate = 0.015 * learning_rate(share)
        with torch.no_grad():
            for weight, momentum in self._inner:
                assert weight.grad is not None
                momentum.lerp_(weight.grad, 0.07)
                direction = _orthogonalise(weight.grad.lerp(momentum, 0.93).flatten(1))
                weight.mul_(1 - 0.03 * rate).sub_(direction.view(weight.shape), alpha=rate)
