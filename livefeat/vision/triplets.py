"""Affine hypotheses from triplets of feature candidates."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from livefeat.vision.geometry import fit_similarity, homogeneous
from livefeat.vision.landmarks import LEFT_EYE, MOUTH_CENTER, POINT_COUNT, RIGHT_EYE, Array
from livefeat.vision.prior import TransformPrior
from livefeat.vision.search import Candidates

WORST_CONDITION = 7.0
"""The largest condition number of a well-posed triplet's homogeneous face-space coordinates."""
_KEPT = 12
"""How many of a place's best candidates form triplets."""
_TRIPLETS = np.array(list(combinations(range(_KEPT), 3)))
_EYES = [RIGHT_EYE, LEFT_EYE]
_COARSE_TRIPLET = [RIGHT_EYE, LEFT_EYE, MOUTH_CENTER]
_IDENTITY = np.eye(2, 3)[None]
_PRIOR_WEIGHT = 3.0
"""Neighbouring features' scores are far from independent, so the prior is weighted up against their sum."""


class Hypotheses(NamedTuple):
    """The best hypothesis at each place, in the face space of that place."""

    maps: Array
    """(places, 2, 3)"""
    evidence: Array
    """(places,) all twelve detectors' support, less a cost for an unlikely transform."""
    log_prior: Array
    members: Array
    """(places, 3, 2) the triplet's positions. A pair repeats its second member."""


class Triplets:
    def __init__(self, mean: Array, prior: TransformPrior) -> None:
        self._mean, self._prior, self._corners = mean, prior, homogeneous(mean).T
        corners = homogeneous(mean)[np.indices((POINT_COUNT,) * 3).reshape(3, -1).T]
        # The squared singular values of each triplet's matrix.
        low, _, high = np.linalg.eigvalsh(corners.swapaxes(1, 2) @ corners).T
        self.well_posed = high < WORST_CONDITION**2 * low
        """(12^3,) by the three features as digits."""
        # The similarity is linear in the pair's four coordinates.
        self._pair_solver = fit_similarity(mean[_EYES], np.eye(4).reshape(4, 2, 2)).reshape(4, 6)
        self._solvers = np.zeros(corners.shape, np.float32)
        self._solvers[self.well_posed] = np.linalg.inv(corners[self.well_posed]).swapaxes(1, 2)

    def screen(self, candidates: Candidates) -> tuple[Array, Array, Array, Array]:
        """Form every triplet of each place's best candidates.

        Returns those candidates' positions and, per place and triplet, its three features as the digits of one
        number, whether it is well posed, and whether the others lie in the confidence regions of its best member.
        """
        count, _, ranks = candidates.scores.shape
        kept = np.argsort(-candidates.scores.reshape(count, -1), axis=1)[:, :_KEPT]
        features, positions = kept // ranks, candidates.positions.reshape(count, -1, 2)[np.arange(count)[:, None], kept]
        first, second, third = _TRIPLETS.T
        kinds = (features[:, first] * POINT_COUNT + features[:, second]) * POINT_COUNT + features[:, third]
        compatible = self._prior.compatible(features, positions)
        return positions, kinds, self.well_posed[kinds], compatible[:, first, second] & compatible[:, first, third]

    def propose(self, candidates: Candidates) -> Hypotheses:
        positions, kinds, well_posed, in_regions = self.screen(candidates)
        count = len(positions)
        every = np.arange(count)
        place, triplet = np.nonzero(well_posed & in_regions)
        chosen = place[:, None], _TRIPLETS[triplet]

        # Two more compete at each place: the triplet that the coarse detectors saw, which is the place itself, and the
        # pair of eyes as a similarity, since no triplet is well posed where only the eyes show.
        eyes = candidates.positions[:, _EYES, 0]
        pair = (eyes.reshape(count, -1) @ self._pair_solver).reshape(count, 2, 3)
        coarse = self._mean[None, _COARSE_TRIPLET].repeat(count, axis=0)
        members = np.concatenate((coarse, eyes[:, (0, 1, 1)], positions[chosen]))
        affine = members[2 * count :].swapaxes(1, 2) @ self._solvers[kinds[place, triplet]]
        maps = np.concatenate((_IDENTITY.repeat(count, axis=0), pair, affine))
        owners = np.concatenate((every, every, place))
        log_prior = self._prior.log_probability(maps)
        shapes = (maps.reshape(-1, 3) @ self._corners).reshape(len(maps), 2, -1).swapaxes(1, 2)
        evidence = candidates.support(owners, shapes) + _PRIOR_WEIGHT * log_prior

        order = np.lexsort((-evidence, owners))
        best = order[np.searchsorted(owners[order], every)]
        return Hypotheses(maps[best], evidence[best], log_prior[best], members[best])
