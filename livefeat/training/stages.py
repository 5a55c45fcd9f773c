"""The stages of training, what each needs, and how one is run in a worker process."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch

from livefeat.model_file import encode_arrays, read_arrays
from livefeat.training.appearance import fit_careful, fit_quick
from livefeat.training.calibration import calibrate
from livefeat.training.context import Context, Weights
from livefeat.training.dataset import Sources, load_dataset
from livefeat.training.descriptor import fit_descriptor
from livefeat.training.features import fit_features
from livefeat.training.fine import fit_fine, fit_light
from livefeat.training.graphs import fit_graphs
from livefeat.training.ranker import fit_ranker, fit_scout
from livefeat.training.shape import fit_shape


class Stage(NamedTuple):
    fit: Callable[[Context], Weights]
    needs: tuple[str, ...]


STAGES = {
    "shape": Stage(fit_shape, ()),
    "ranker": Stage(fit_ranker, ("shape",)),
    "descriptor": Stage(fit_descriptor, ("shape",)),
    "careful": Stage(fit_careful, ("shape", "ranker")),
    "features": Stage(fit_features, ("shape", "ranker")),
    "quick": Stage(fit_quick, ("shape", "ranker")),
    "scout": Stage(fit_scout, ("shape",)),
    "fine": Stage(fit_fine, ("shape",)),
    "light": Stage(fit_light, ("shape",)),
}
STAGES["graphs"] = Stage(fit_graphs, tuple(STAGES))
STAGES["calibration"] = Stage(calibrate, ("shape", "fine", "light", "graphs"))


def run_stage(
    name: str, sources: Sources, needs: dict[str, Path], seed: int, effort: float, report: Callable[[float], None]
) -> bytes:
    """Fit one stage on one thread, given the files of the stages it needs. Returns its own file's content."""
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    np.empty(30 << 20, np.uint8)  # Once it has freed a block this large, glibc reuses those of every batch.
    seed = seed * len(STAGES) + list(STAGES).index(name)
    torch.manual_seed(seed)
    fitted = {need: read_arrays(path) for need, path in needs.items()}
    return encode_arrays(STAGES[name].fit(Context(load_dataset(sources), fitted, seed, effort, report)))
