"""The layers that the networks share, and their optimiser."""

import math
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from livefeat.training.context import Weights
from livefeat.vision.face_space import NOISE_VARIANCE

_HAS_BFLOAT16 = bool(torch.cpu.get_capabilities().get("amx_bf16"))
"""Without AMX, bfloat16 can be slower than float32."""
Module = TypeVar("Module", bound=nn.Module)


class Conv(NamedTuple):
    kernel: int
    stride: int
    channels: int


class LocalContrast(nn.Module):
    """`face_space.local_contrast` of square pictures (n, 1, side, side), with a Gaussian window of this `sigma`."""

    window: Tensor

    def __init__(self, side: int, sigma: float) -> None:
        super().__init__()
        steps = torch.arange(side)
        self.register_buffer("window", (-0.5 * ((steps[:, None] - steps) / sigma) ** 2).softmax(dim=1), False)

    def forward(self, pictures: Tensor) -> Tensor:
        detail = pictures - self.window @ pictures @ self.window.T
        return detail / (self.window @ (detail * detail) @ self.window.T + NOISE_VARIANCE).sqrt()


class _Patches(nn.Module):
    """A convolution of one channel whose patches do not overlap, with the pixels of a patch's row as its channels."""

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.weight, self.side = nn.Parameter(convolution.weight.transpose(1, 3)), convolution.stride[0]

    def forward(self, pictures: Tensor) -> Tensor:
        rows = pictures.reshape(pictures.shape[0], pictures.shape[2], -1, self.side).permute(0, 3, 1, 2)
        return nn.functional.conv2d(rows, self.weight, stride=(self.side, 1))


class Trunk(nn.Sequential):
    """Padded convolutions of a grey picture, each with batch normalisation and a rectifier.

    With `dense`, a fully connected layer of that width follows, on a picture of this `side`.
    """

    def __init__(self, layout: tuple[Conv, ...], side: int = 0, dense: int = 0) -> None:
        layers: list[nn.Module] = []
        width = 1
        for kernel, stride, channels in layout:
            convolution = nn.Conv2d(width, channels, kernel, stride, (kernel - stride + 1) // 2, bias=False)
            layers += [convolution, nn.BatchNorm2d(channels), nn.ReLU(inplace=True)]
            width, side = channels, side // stride
        if dense:
            layers += [nn.Flatten(), nn.Linear(width * side**2, dense, bias=False), nn.BatchNorm1d(dense), nn.ReLU()]
        super().__init__(*layers)
        self.width = dense or width
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def fold(self) -> None:
        """Put the layers in the forms that export and run best. The function stays the same."""
        if isinstance(first := self[0], nn.Conv2d) and first.stride == first.kernel_size:
            self[0] = _Patches(first)
        # As a convolution, the dense layer has its normalisation folded in and is quantised as the others are.
        if isinstance(linear := self[-3], nn.Linear):
            channels = [layer.out_channels for layer in self if isinstance(layer, nn.Conv2d)][-1]
            side = math.isqrt(linear.in_features // channels)
            convolution, norm = nn.Conv2d(channels, self.width, side, bias=False), nn.BatchNorm2d(self.width).eval()
            convolution.weight = nn.Parameter(linear.weight.view(convolution.weight.shape))
            norm.load_state_dict(self[-2].state_dict())
            self[-4], self[-3], self[-2], self[-1] = convolution, norm, nn.ReLU(), nn.Flatten()

    def forward(self, pictures: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=_HAS_BFLOAT16 and not torch.onnx.is_in_onnx_export()):
            return super().forward(pictures).float()


def weights_of(network: nn.Module) -> Weights:
    return {name: tensor.contiguous().numpy() for name, tensor in network.state_dict().items()}


def restored(network: Module, weights: Weights) -> Module:
    network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    return network.eval()


def learning_rate(share: float) -> float:
    """The share of the peak rate at a share of the training: a short rise, then half a cosine."""
    return min(share / 0.02 + 0.01, 0.5 + 0.5 * math.cos(math.pi * share))


@torch.autocast("cpu", enabled=_HAS_BFLOAT16)
def _orthogonalise(matrix: Tensor) -> Tensor:
    """Push a wide matrix's singular values toward one, by Newton-Schulz iteration."""
    matrix = matrix / (matrix.norm() + 1e-9)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


class Optimiser:
    """Muon for a trunk's inner layers, and Adam for the rest of its network. PyTorch's Muon takes no convolutions."""

    def __init__(self, network: nn.Module, trunk: Trunk, decay: float = 0.03) -> None:
        self._network, self._decay = network, decay
        inner = [layer.weight for layer in trunk if isinstance(layer, nn.Conv2d | nn.Linear)][1:]
        self._momenta = {weight: torch.zeros_like(weight) for weight in inner}
        self._adam = torch.optim.Adam([p for p in network.parameters() if p not in self._momenta], betas=(0.9, 0.99))

    def step(self, loss: Tensor, share: float) -> None:
        self._network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self._network.parameters(), 10.0)
        self._adam.param_groups[0]["lr"] = 0.003 * learning_rate(share)
        self._adam.step()
        rate = 0.015 * learning_rate(share)
        with torch.no_grad():
            for weight, momentum in self._momenta.items():
                assert weight.grad is not None
                momentum.lerp_(weight.grad, 0.07)
                # The cost grows with the square of the rows, so a wide layer goes in blocks.
                blocks = weight.grad.lerp(momentum, 0.93).flatten(1).split(64 if weight.ndim == 2 else 160)
                direction = torch.cat([_orthogonalise(block) for block in blocks])
                weight.mul_(1 - self._decay * rate).sub_(direction.view(weight.shape), alpha=rate)
