"""Runs the networks that training exports."""

import os
from dataclasses import dataclass
from functools import cached_property

from livefeat.vision.landmarks import Array

# Unless this is set before its first import, ONNX Runtime reports to its makers and writes a device id to the cache.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime


@dataclass
class Network:
    graph: Array
    """An ONNX model as bytes."""

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        # ONNX lets a graph name other files that hold its weights. Sought under the null device, they cannot exist.
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
        onnxruntime.disable_telemetry_events()
        return onnxruntime.InferenceSession(self.graph.tobytes(), options, ["CPUExecutionProvider"], enable_fallback=0)

    def __call__(self, batch: Array) -> Array:
        """The output of a graph that has one input and one output."""
        return self.run({"input": batch})[0]

    def run(self, inputs: dict[str, Array]) -> list[Array]:
        return self._session.run(None, inputs)

    def __reduce__(self) -> tuple[type, tuple[Array]]:
        return Network, (self.graph,)
