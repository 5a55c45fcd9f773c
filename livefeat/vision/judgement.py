"""The appearance model's verdict on a face, which stands for as long as the face's picture is as good as the same."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from livefeat.vision.appearance import FACE, LOG_ERROR, VISIBLE
from livefeat.vision.face_space import APPEARANCE
from livefeat.vision.landmarks import Array
from livefeat.vision.model import Model
from livefeat.vision.refinement import Regions, Solver

_SURE, _SURE_VISIBLE, _SURE_LOG_ERROR = 4.0, 0.0, math.log(0.05)
"""What the quick network must report for the careful one not to be asked."""
_UNCHANGED = 0.25
"""The RMS change of a picture, in units of its local contrast, up to which its verdict stands."""


def _attention() -> Array:
    """Weights over an APPEARANCE picture, whose squares sum to one: most on the eyes, and none on the background."""
    y, x = (np.indices((APPEARANCE.side,) * 2) - (APPEARANCE.side - 1) / 2) / APPEARANCE.unit
    face = np.hypot(x / 0.95, y / 1.0) < 1
    eyes = np.hypot((abs(x) - 0.5) / 0.3, (y + 0.45) / 0.2) < 1
    weights = face + 1.0 * eyes
    return (weights / np.linalg.norm(weights)).astype(np.float32)


_ATTENTION = _attention()


class Judgement:
    def __init__(self, picture: Array, view: Array, contrast: Array, verdict: Array) -> None:
        self.picture, self.view, self.verdict = picture, view, verdict
        """The uint8 APPEARANCE picture, the same normalised, and the network's outputs."""
        self.outputs = outputs = verdict.tolist()
        self.odds: float = outputs[FACE]
        self.is_sure = (
            self.odds > _SURE and min(outputs[VISIBLE]) > _SURE_VISIBLE and max(outputs[LOG_ERROR]) < _SURE_LOG_ERROR
        )
        self.uncovered, self.errors = verdict[VISIBLE] > 0, np.exp(verdict[LOG_ERROR])
        self._weights = _ATTENTION / contrast
        self._refiner: tuple[Regions, Solver] | None = None

    def holds_for(self, picture: Array) -> bool:
        change = (cv2.absdiff(picture, self.picture) * self._weights).ravel()
        return change.dot(change) < _UNCHANGED**2

    def refine(self, model: Model, picture: Array, careful: bool) -> tuple[Array, Array]:
        """The points (12,) in face space, and their regions' likelihoods, in a normalised FINE picture."""
        detectors, refinement = (model.fine, model.fine_trust) if careful else (model.light, model.light_trust)
        if self._refiner is None or self._refiner[0].detectors is not detectors:
            regions = Regions(detectors, self.verdict)
            self._refiner = regions, Solver(refinement, model.topology, self.verdict, regions.expected)
        regions, solver = self._refiner
        likelihoods = regions.likelihoods(picture)
        return solver.solve(likelihoods), likelihoods


def judge(model: Model, pictures: list[Array], previous: Sequence[Judgement | None], careful: bool) -> list[Judgement]:
    """A judgement for each uint8 APPEARANCE picture: its previous one if that holds, or else a new one.

    Each network takes its pictures in one batch. The careful one settles any doubt, this frame's or the last one's.
    """
    judgements = {i: last for i, last in enumerate(previous) if last and last.holds_for(pictures[i])}
    if len(judgements) < len(pictures):
        views = {i: APPEARANCE.split(picture) for i, picture in enumerate(pictures) if i not in judgements}
        doubtful = [i for i in views if careful or ((last := previous[i]) and not last.is_sure)]
        for network, batch in ((model.quick, [i for i in views if i not in doubtful]), (model.careful, doubtful)):
            if batch:
                for i, verdict in zip(batch, network.judge(np.array([views[i][0] for i in batch])), strict=True):
                    judgements[i] = Judgement(pictures[i], *views[i], verdict)
                if network is model.quick:
                    doubtful += [i for i in batch if not judgements[i].is_sure]
    return [judgements[i] for i in range(len(pictures))]
