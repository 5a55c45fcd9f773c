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
_SECOND_OF_FIRST, _THIRD_OF_FIRST = (_KEPT * _TRIPLETS[:, 0] + _TRIPLETS[:, member] for member in (1, 2))
_DIGITS = (np.eye(_KEPT)[:, _TRIPLETS] @ (POINT_COUNT**2, POINT_COUNT, 1)).astype(np.float32)
_PAIR = np.array((RIGHT_EYE, LEFT_EYE, LEFT_EYE))
_COARSE_TRIPLET = [RIGHT_EYE, LEFT_EYE, MOUTH_CENTER]
_IDENTITY = np.eye(2, 3, dtype=np.float32)[None]
_PAIR_HANDICAP = 0.1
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
        self._prior, self._corners = prior, homogeneous(mean).T.astype(np.float32)
        self._coarse = mean[None, _COARSE_TRIPLET].astype(np.float32)
        corners = homogeneous(mean)[np.indices((POINT_COUNT,) * 3).reshape(3, -1).T]
        # The squared singular values of each triplet's matrix.
        low, _, high = np.linalg.eigvalsh(corners.swapaxes(1, 2) @ corners).T
        self.well_posed = high < WORST_CONDITION**2 * low
        """(12^3,) by the three features as digits."""
        # The similarity is linear in the pair's coordinates.
        self._pair_solver = fit_similarity(mean[_PAIR], np.eye(6).reshape(6, 3, 2)).reshape(6, 6).astype(np.float32)
        self._solvers = np.zeros(corners.shape, np.float32)
        self._solvers[self.well_posed] = np.linalg.inv(corners[self.well_posed]).swapaxes(1, 2)

    def screen(self, candidates: Candidates) -> tuple[Array, Array, Array, Array]:
        """Form every triplet of each place's best candidates.

        Returns those candidates' positions and, per place and triplet, its three features as the digits of one
        number, whether it is well posed, and whether the others lie in the confidence regions of its best member.
        """
        count, _, ranks = candidates.scores.shape
        kept = (-candidates.scores.reshape(count, -1)).argsort(1)[:, :_KEPT]
        features, positions = kept // ranks, candidates.positions.reshape(count, -1, 2)[np.arange(count)[:, None], kept]
        kinds = features.astype(np.float32).dot(_DIGITS).astype(np.intp)
        compatible = self._prior.compatible(features, positions).reshape(count, -1)
        in_regions = compatible.take(_SECOND_OF_FIRST, 1) & compatible.take(_THIRD_OF_FIRST, 1)
        return positions, kinds, self.well_posed.take(kinds), in_regions

    def propose(self, candidates: Candidates) -> Hypotheses:
        positions, kinds, well_posed, in_regions = self.screen(candidates)
        count = len(positions)
        every, usable = np.arange(count), well_posed & in_regions
        place, triplet = usable.nonzero()
        triplets = positions.reshape(-1, 2).take(_TRIPLETS.take(triplet, 0) + _KEPT * place[:, None], 0)

        # Two more compete at each place: the triplet that the coarse detectors saw, which is the place itself, and the
        # pair of eyes, since no triplet is well posed where only the eyes show.
        pairs = candidates.positions[:, :, 0].take(_PAIR, 1)
        members = np.concatenate((self._coarse.repeat(count, 0), pairs, triplets))
        similarities = pairs.reshape(count, 6).dot(self._pair_solver).reshape(count, 2, 3)
        affine = triplets.swapaxes(1, 2) @ self._solvers.take(kinds[usable], 0)
        maps = np.concatenate((_IDENTITY.repeat(count, 0), similarities, affine))
        owners = np.concatenate((every, every, place))
        log_prior = self._prior.log_probability(maps)
        shapes = maps.swapaxes(0, 1).reshape(-1, 3).dot(self._corners).reshape(2, len(maps), -1)
        evidence = candidates.support(owners, shapes) + _PRIOR_WEIGHT * log_prior
        evidence[count : 2 * count] -= _PAIR_HANDICAP

        best = np.where(owners == every[:, None], evidence, -np.inf).argmax(1)
        return Hypotheses(maps.take(best, 0), evidence.take(best), log_prior.take(best), members.take(best, 0))
