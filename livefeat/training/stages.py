"""The stages of training, what each needs, and how one is run in a worker process."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch

from livefeat.model_file import encode_parts, read_parts
from livefeat.training.appearance import CAREFUL, QUICK, fit_appearance
from livefeat.training.calibration import fit_refinement
from livefeat.training.coarse import fit_coarse
from livefeat.training.context import Context
from livefeat.training.dataset import load_dataset
from livefeat.training.fine import BANKS, fit_fine
from livefeat.training.place import fit_place
from livefeat.training.shape import fit_prior, fit_topology
from livefeat.training.sieve import fit_sieve
from livefeat.training.signature import fit_signature


class Stage(NamedTuple):
    fit: Callable[[Context], dict[str, Any]]
    needs: tuple[str, ...]


def _fit_shape(context: Context) -> dict[str, Any]:
    points = context.everything.part(validation=False).points
    topology = fit_topology(points)
    return {"topology": topology, "prior": fit_prior(points, topology, np.random.default_rng(context.seed))}


_SEARCH = ("shape", "coarse", "place")
STAGES = {
    "shape": Stage(_fit_shape, ()),
    "coarse": Stage(fit_coarse, ("shape",)),
    "place": Stage(fit_place, ("shape", "coarse")),
    "fine": Stage(lambda context: {"fine": fit_fine(context, BANKS["fine"])}, ("shape",)),
    "careful": Stage(lambda context: {"careful": fit_appearance(context, CAREFUL, 14)}, _SEARCH),
    "quick": Stage(lambda context: {"quick": fit_appearance(context, QUICK, 22)}, _SEARCH),
    "signature": Stage(fit_signature, ("shape",)),
    "sieve": Stage(fit_sieve, ("shape", "coarse")),
    "light": Stage(lambda context: {"light": fit_fine(context, BANKS["light"])}, ("shape",)),
    "refinement": Stage(fit_refinement, ("shape", "fine", "light", "careful", "quick")),
}


def run_stage(
    report: Callable[[float], None],
    name: str,
    faces: Path,
    backgrounds: Path,
    needs: list[Path],
    seed: int,
    effort: float,
) -> bytes:
    """Fit one stage on one thread, given the files of the stages it needs. Returns its own file's content."""
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    seed = seed * len(STAGES) + list(STAGES).index(name)
    torch.manual_seed(seed)
    parts = {key: part for path in needs for key, part in read_parts(path).items()}
    return encode_parts(STAGES[name].fit(Context(load_dataset(faces, backgrounds), parts, seed, effort, report)))
