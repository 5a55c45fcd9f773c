"""Topology refinement: the sub-pixel points that suit the fine detectors, the appearance and the topology together.

Its steps run as one graph. `livefeat/training/refinement.py` defines them, with their formulas.
"""

from functools import lru_cache

import numpy as np

from livefeat.vision.landmarks import Array
from livefeat.vision.model.detectors import Detectors, Trust
from livefeat.vision.model.network import Network
from livefeat.vision.model.parts import Model
from livefeat.vision.model.topology import Topology


def parameters(detectors: Detectors, trust: Trust, topology: Topology) -> dict[str, Array]:
    """The fitted numbers, as the graph takes them."""
    by_yaw = topology.precisions * trust.topology_gain, topology.means, topology.registrars
    arrays = {
        "filters": detectors.filters.reshape(-1, 1, detectors.side, detectors.side),
        "offsets": detectors.offsets.ravel(),
        "weights": detectors.weights,
        "gains": trust.detector_gains,
        "appearance": trust.appearance_precision,
        "topology": np.hstack([part.reshape(len(part), -1) for part in by_yaw]),
    }
    return {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}


@lru_cache(maxsize=8)
def _step(model: Model, fine: bool) -> tuple[Network, dict[str, Array]]:
    if fine:
        return model.fine_refinement, parameters(model.fine, model.fine_trust, model.topology)
    return model.light_refinement, parameters(model.light, model.light_trust, model.topology)


def refine(model: Model, views: Array, verdicts: Array, *, fine: bool) -> tuple[Array, Array]:
    """Refine the verdicts on FINE views (n, side, side), with the fine detectors or the light ones.

    Gives (n, 14) complex: the points in face space, and the factor and centre of the similarity that registers them.
    Also (n, 12, REGION^2): the likelihood over each confidence region.
    """
    graph, fitted = _step(model, fine)
    solution, likelihoods = graph.run({"views": views, "verdicts": verdicts, **fitted})
    return solution.view(np.complex64), likelihoods
