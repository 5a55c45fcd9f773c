"""Exports the fitted networks as graphs, with their trunks in 8-bit integers."""

import numpy as np
from torch import nn

from livefeat.training.appearance import CAREFUL, QUICK, AppearanceNetwork, draw_faces
from livefeat.training.context import Context, Weights
from livefeat.training.descriptor import DescriptorNetwork
from livefeat.training.export import export, quantise
from livefeat.training.features import FeatureNetwork, draw_places
from livefeat.training.layers import Trunk, restored
from livefeat.training.ranker import SCOUT, RankerNetwork
from livefeat.training.refinement import Refinement
from livefeat.training.tiles import Tiles
from livefeat.vision.face_space import FINE, local_contrast
from livefeat.vision.fit.refinement import parameters
from livefeat.vision.landmarks import POINT_COUNT, Array
from livefeat.vision.model import verdict as v
from livefeat.vision.model.detectors import Detectors, Trust


def fit_graphs(context: Context) -> Weights:
    augmenter, mean = context.augmenter(plain=0.5), context.topology.mean(0.0)
    views, tiles = draw_faces(augmenter, 256, CAREFUL.shares)[0], Tiles(augmenter)
    levels = np.array([local_contrast(tiles.draw(augmenter.rows(10)).picture) for _ in range(48)])[:, None]
    networks: dict[str, tuple[nn.Module, Array, tuple[int, ...]]] = {
        "ranker": (RankerNetwork(), levels, (0, 2, 3)),
        "scout": (RankerNetwork(SCOUT), levels, (0, 2, 3)),
        "features": (FeatureNetwork(), draw_places(augmenter, 512)[0], (0,)),
        "quick": (AppearanceNetwork(QUICK, mean), views, (0,)),
        "careful": (AppearanceNetwork(CAREFUL, mean), views, (0,)),
    }
    if weights := context.fitted["descriptor"]:
        networks["descriptor"] = DescriptorNetwork(len(weights["head.bias"])), views, (0,)
    graphs = {f"{name}_refinement": _refinement(context, name) for name in ("fine", "light")}
    for name, (network, examples, free_axes) in networks.items():
        trunk = restored(network, context.fitted[name]).trunk
        assert isinstance(trunk, Trunk)
        trunk.fold()
        graph = export(network, {"input": examples[:1]}, free_axes)
        graphs[name] = quantise(graph, np.array_split(examples, 16), first=examples is levels).graph
    return graphs


def _refinement(context: Context, name: str) -> Array:
    detectors, size = Detectors(**context.fitted[name]), 2 * POINT_COUNT
    views, verdicts = np.zeros((1, FINE.side, FINE.side), np.uint8), np.zeros((1, v.LENGTH), np.float32)
    fitted = parameters(detectors, Trust(np.eye(size), np.ones(size), np.ones(())), context.topology)
    return export(Refinement(detectors.side), {"views": views, "verdicts": verdicts}, fixed=fitted).graph
