"""Turns PyTorch modules into the graphs that the model holds."""

import io
import logging
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn

from livefeat.vision.landmarks import Array
from livefeat.vision.model.network import Network

# isort: split
from onnxruntime import quantization  # After `network`, which turns its telemetry off.


class _Examples(quantization.CalibrationDataReader):
    def __init__(self, batches: list[Array]) -> None:
        self._batches = iter(batches)

    def get_next(self) -> dict[str, Array] | None:
        return next(({"input": batch} for batch in self._batches), None)


def export(
    module: nn.Module,
    inputs: dict[str, Array],
    free_axes: tuple[int, ...] = (0,),
    fixed: dict[str, Array] | None = None,
) -> Network:
    """The graph of `module`, for `inputs` like these of any length along `free_axes`, and then the `fixed` ones."""
    file, examples = io.BytesIO(), inputs | (fixed or {})
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module.eval(),
            tuple(map(torch.from_numpy, examples.values())),
            file,  # type: ignore[arg-type]
            input_names=list(examples),
            dynamic_axes={name: {axis: f"axis{axis}" for axis in free_axes} for name in inputs},
            opset_version=17,
            dynamo=False,
        )
    return Network(np.frombuffer(file.getvalue(), np.uint8))


def quantise(network: Network, examples: list[Array], *, first: bool) -> Network:
    """The same graph with its trunk's convolutions in 8-bit integers, over the ranges that `examples` give.

    The weights keep to 7 bits, with which processors that lack VNNI cannot overflow. Without `first`, the first
    layer stays in floating point, which is faster on one channel.
    """
    graph = onnx.load_from_string(network.graph.tobytes())
    trunk = [node.name for node in graph.graph.node if "trunk" in node.name and node.op_type in ("Conv", "Relu")]
    if not first:
        del trunk[:2]
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "graph.onnx")
        quantization.quantize_static(
            graph,
            path,
            _Examples(examples),
            quant_format=quantization.QuantFormat.QOperator,
            nodes_to_quantize=trunk,
            per_channel=True,
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
        )
        return Network(np.fromfile(path, np.uint8))
