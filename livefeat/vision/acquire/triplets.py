"""Affine hypotheses from triplets of feature candidates: three features fix roll, scale and foreshortening."""

from functools import lru_cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from livefeat.vision.acquire.candidates import PER_FEATURE, Detections, find_candidates, support
from livefeat.vision.geometry import Similarity, homogeneous, to_complex
from livefeat.vision.landmarks import LARGE_FEATURES, Array
from livefeat.vision.model.parts import Model
from livefeat.vision.model.topology import YAWS

WORST_CONDITION = 7.0
"""The largest condition number of a well-posed triplet's homogeneous face-space coordinates."""
_FEATURES = np.repeat(list(combinations(range(len(LARGE_FEATURES)), 3)), PER_FEATURE**3, axis=0)
_RANKS = np.resize(list(product(range(PER_FEATURE), repeat=3)), _FEATURES.shape)
"""(160, 3) every triplet: which three features, and which candidate of each."""
_NEXT = [1, 2, 0]


class Hypothesis(NamedTuple):
    """The best triplet at a place. Positions are complex, in the place's face space."""

    registration: Similarity
    support: float
    """The detectors' mean log likelihood ratio where it puts the features, with its share of the log prior."""
    triplet: Array
    """(3,)"""
    pruned: Array
    """(n, 3) the well-posed triplets that the confidence regions ruled out."""


class Geometry(NamedTuple):
    """Of the mean face at each of `YAWS`."""

    basis: Array
    """(9, 6, 3) z, conj(z) and 1 for each large feature, so that an affine map takes them to basis . (a, b, c)."""
    solvers: Array
    """(9, 160, 3, 3) the inverse of each triplet's three rows of the basis."""
    well_posed: Array
    """(9, 160)"""


@lru_cache(maxsize=4)
def geometry_of(model: Model) -> Geometry:
    means = model.topology.means[:, LARGE_FEATURES]
    z = to_complex(means)
    basis, kinds = np.stack((z, z.conj(), np.ones_like(z)), axis=-1), _FEATURES[:: PER_FEATURE**3]
    well_posed = np.linalg.cond(homogeneous(means)[:, kinds]) < WORST_CONDITION
    return Geometry(basis, *(a.repeat(PER_FEATURE**3, axis=1) for a in (np.linalg.pinv(basis[:, kinds]), well_posed)))


def form_triplets(candidates: Array) -> Array:
    """(n, 160, 3) every choice of three different features, and of a candidate (n, 6, PER_FEATURE) for each."""
    return candidates[:, _FEATURES, _RANKS]


def in_confidence_regions(triplets: Array, regions: Array) -> Array:
    """(n, 160) whether each member of a triplet lies as far from the next as those two features can."""
    distances, bounds = abs(triplets - triplets[..., _NEXT]), regions[_FEATURES, _FEATURES[:, _NEXT]]
    return ((bounds[..., 0] <= distances) & (distances <= bounds[..., 1])).all(axis=-1)


def propose(model: Model, detections: Detections) -> dict[int, Hypothesis]:
    """The best hypothesis at each place that has one: that with the greatest posterior,

    log p(transform) + sum over the features of log(p(patch | feature) / p(patch)) where the transform puts them.
    """
    geometry = geometry_of(model)
    pose = abs(detections.yaw[:, None] - YAWS).argmin(axis=1)
    triplets = form_triplets(find_candidates(detections.maps))
    well_posed, in_regions = geometry.well_posed[pose], in_confidence_regions(triplets, model.prior.regions)

    places, kinds = np.nonzero(well_posed & in_regions)
    maps = geometry.solvers[pose[places], kinds] @ triplets[places, kinds, :, None]
    shapes = (geometry.basis[pose[places]] @ maps)[..., 0]
    a, b, c = maps[..., 0].T
    scores = support(detections.maps, places, shapes) + model.prior.log_probability(a, b) / len(LARGE_FEATURES)

    best = {int(places[h]): h for h in np.argsort(scores).tolist() if scores[h] > -np.inf}
    return {
        place: Hypothesis(
            registration=Similarity(complex(a[h]), complex(c[h])),
            support=float(scores[h]),
            triplet=triplets[place, kinds[h]],
            pruned=triplets[place, well_posed[place] & ~in_regions[place]],
        )
        for place, h in sorted(best.items())
    }
