"""The appearance model: a small convolutional network that judges a face-space picture."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from livefeat.vision.landmarks import Array

# The network's outputs.
FACE = 0  # log odds that the picture shows a face, roughly registered
POINTS = slice(1, 25)  # x, y of the twelve points in face space
VISIBLE = slice(25, 37)  # log odds that each point is uncovered
LOG_ERROR = slice(37, 49)  # log of each point's expected error, in face-space units
YAW, PITCH, EYE_OPENNESS = 49, 50, 51
OUTPUTS = 52


@dataclass
class Appearance:
    """Unpadded convolutions, each but the last followed by a rectifier, that end on a single position."""

    layout: Array
    """(layers, 3) each layer's kernel side, stride and channel count."""
    parameters: Array
    """Each layer's weights as (kernel row, kernel column, channel in, channel out) and then its bias, end to end."""

    @cached_property
    def _plan(self) -> tuple[list[tuple[Array, Array, Array]], Array, Array]:
        """Per hidden layer: which positions each patch gathers, the weights and a floor. Then the last layer.

        max(x + b, 0) is max(x, -b) + b, and the trailing b is folded into the next layer, which saves a pass.
        """
        layers = []
        side, start, carried = 1, 0, np.zeros(1, np.float32)
        for kernel, stride, _ in self.layout[::-1].tolist():
            side = (side - 1) * stride + kernel
        for kernel, stride, channels in self.layout.tolist():
            end = start + kernel * kernel * len(carried) * channels
            weights = self.parameters[start:end].reshape(-1, channels)
            carried = self.parameters[end : end + channels] + np.tile(carried, kernel * kernel) @ weights
            positions = np.arange(side * side).reshape(side, side)
            gather = np.lib.stride_tricks.sliding_window_view(positions, (kernel, kernel))[::stride, ::stride]
            side, start = len(gather), end + channels
            layers.append((gather.ravel(), weights, np.tile(-carried, (1, side * side, 1))))
        return layers[:-1], weights, carried[None]

    def judge(self, pictures: Array) -> Array:
        """Normalised pictures (n, side, side) -> (n, outputs)."""
        hidden, last_weights, last_bias = self._plan
        count = len(pictures)
        values = pictures.reshape(count, -1, 1)
        for gather, weights, floor in hidden:
            patches = values.take(gather, 1, None, "clip").reshape(-1, len(weights))
            values = patches.dot(weights).reshape(count, -1, weights.shape[1])
            np.maximum(values, floor, out=values)
        return values.reshape(count, -1).dot(last_weights) + last_bias
