"""The steps of topology refinement, in tensor code that is exported as one graph. It holds no fitted number."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from livefeat.vision.face_space import FINE, NOISE_VARIANCE
from livefeat.vision.landmarks import POINT_COUNT
from livefeat.vision.model import verdict as v
from livefeat.vision.model.detectors import REGION, grid_positions
from livefeat.vision.model.topology import YAWS

_COORDINATES = 2 * POINT_COUNT
_CONTRAST_WINDOW = 9
_FOCUS = 1 / 1.1**2
"""The precision of a Gaussian laid over each region, so that rounding the region's position leaves no trace."""
_LEAST_VARIANCE = 0.05
_GRID = torch.from_numpy(grid_positions(REGION))
_EYE = torch.eye(_COORDINATES)


class _Inverse(torch.autograd.Function):
    """Standard ONNX has no matrix inverse, and ONNX Runtime has."""

    @staticmethod
    def forward(_: Any, matrices: Tensor) -> Tensor:
        return matrices.inverse()

    @staticmethod
    def symbolic(graph: Any, matrices: Any) -> Any:
        return graph.op("com.microsoft::Inverse", matrices).setType(matrices.type())


class Refinement(nn.Module):
    """For detectors whose patches are `side` pixels across."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self._window = window = side + REGION - 1
        steps = torch.arange(window)
        self._pixels = (FINE.side * steps[:, None] + steps).ravel()
        near = ((steps[:, None] - steps).abs() <= _CONTRAST_WINDOW // 2).float()
        self._blur = torch.kron(*[near / near.sum(dim=0)] * 2)
        self._hidden_and_errors = -torch.eye(v.LENGTH)[:, np.r_[v.VISIBLE, v.LOG_ERROR].repeat(2)]

    def confidence_regions(self, views: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        """The window that holds each feature's region, about where it is expected (n, 24), normalised for contrast.

        Also (n, 12, 2): the expected points, in pixels from their regions' centres.
        """
        last = FINE.side - self._window
        exact = (points.reshape(-1, POINT_COUNT, 2) * FINE.unit + last / 2).clamp(0, last)
        corners = exact.round()
        pixels = (corners @ torch.tensor([[1.0], [FINE.side]])).long() + self._pixels
        windows = views.reshape(-1, FINE.side**2).gather(1, pixels.reshape(-1, POINT_COUNT * self._window**2))
        windows = windows.float().reshape(-1, self._window**2)
        detail = windows - windows @ self._blur
        normalised = detail / ((detail * detail) @ self._blur + NOISE_VARIANCE).sqrt()
        return normalised.reshape(-1, POINT_COUNT, self._window, self._window), exact - corners

    @staticmethod
    def likelihood_ratios(windows: Tensor, filters: Tensor, offsets: Tensor, weights: Tensor) -> Tensor:
        """(n, 12, REGION^2) sum_k weight_k (filter_k . patch + offset_k)^2, at each position of each region."""
        responses = nn.functional.conv2d(windows, filters, offsets, groups=POINT_COUNT)
        squares = (responses * responses).reshape(-1, POINT_COUNT, int(weights.shape[2]), REGION**2)
        return (weights @ squares).reshape(-1, POINT_COUNT, REGION**2)

    @staticmethod
    def moments(scores: Tensor, expected: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each region's likelihood under the focus; and (n, 24) its mean less the expected point, and its variance."""
        likelihoods = (scores + expected @ (_FOCUS * _GRID.T) - _FOCUS / 2 * _GRID.square().sum(dim=1)).softmax(dim=2)
        mean = likelihoods @ _GRID
        variance = likelihoods @ (_GRID.square() + _LEAST_VARIANCE) - mean * mean
        return likelihoods, (mean - expected).reshape(-1, _COORDINATES), variance.reshape(-1, _COORDINATES)

    @staticmethod
    def topology_at(yaw: Tensor, topology: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The precision, the mean and the registrar at a yaw (n, 1), as `yaw_weights` mixes them."""
        distances = (yaw.clamp(YAWS[0], YAWS[-1]) - torch.tensor(YAWS).float()).abs()
        mixed = (1 - distances / (YAWS[1] - YAWS[0])).relu() @ topology
        precision, mean, registrar = mixed.split((_COORDINATES**2, _COORDINATES, 4 * _COORDINATES), dim=1)
        return precision.reshape(-1, _COORDINATES, _COORDINATES), mean, registrar.reshape(-1, 4, _COORDINATES)

    def observe(self, views: Tensor, verdicts: Tensor, *detectors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The `moments` of the detectors' likelihood in each confidence region."""
        windows, expected = self.confidence_regions(views, verdicts[:, v.POINTS])
        return self.moments(self.likelihood_ratios(windows, *detectors), expected)

    def solve(
        self, verdicts: Tensor, shift: Tensor, variance: Tensor, gains: Tensor, appearance: Tensor, topology: Tensor
    ) -> Tensor:
        """(n, 28) the points x that maximise a product of three Gaussians, and their registration.

        They are the appearance model's estimate p, with precision A; the topology model's mean m, with precision T;
        and the regions' means d, with the diagonal precision D = gain * P(visible) / variance. So

            x = p + (A + T + D)^-1 (T (m - p) + D (d - p)),

        except that the focus, which is no evidence, is taken out of D on the left.
        """
        p = verdicts[:, v.POINTS]
        shape, mean, registrar = self.topology_at(verdicts[:, v.YAW : v.YAW + 1], topology)
        odds_hidden, certainty = (verdicts @ self._hidden_and_errors).clamp(max=30).exp().split(_COORDINATES, dim=1)
        trust = gains / (1 + odds_hidden)
        precision = trust / variance
        detectors = (precision - _FOCUS * trust).relu()[:, None] * (FINE.unit**2 * _EYE)
        total = appearance * (certainty[:, :, None] * certainty[:, None]) + shape + detectors
        forces = shape @ (mean - p)[..., None] + (FINE.unit * precision * shift)[..., None]
        x = p[..., None] + _Inverse.apply(total) @ forces
        return torch.cat((x, registrar @ x), dim=1).reshape(-1, _COORDINATES + 4)

    def forward(self, views: Tensor, verdicts: Tensor, *parameters: Tensor) -> tuple[Tensor, Tensor]:
        """`vision.fit.refinement.refine`, with that module's `parameters` in their order."""
        likelihoods, shift, variance = self.observe(views, verdicts, *parameters[:3])
        return self.solve(verdicts, shift, variance, *parameters[3:]), likelihoods
