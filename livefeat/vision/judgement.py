"""The appearance model's verdicts on faces: the quick network's, or in any doubt the careful one's."""

import math

import numpy as np

from livefeat.vision.appearance import FACE, LOG_ERROR, VISIBLE, Appearance
from livefeat.vision.landmarks import Array
from livefeat.vision.model import Model

_SURE_ODDS, _SURE_ERROR = 4.0, 0.065
"""What the quick network must report of an uncovered face for the careful one not to be asked."""


class Judgement:
    def __init__(self, view: Array, verdict: Array) -> None:
        self.view, self.verdict = view, verdict
        """The normalised APPEARANCE picture, and the network's outputs for it."""
        self.outputs: list[float] = verdict.tolist()
        self.odds = self.outputs[FACE]
        self.uncovered = [odds > 0 for odds in self.outputs[VISIBLE]]
        self.errors = list(map(math.exp, self.outputs[LOG_ERROR]))
        """Each point's expected error, in face-space units."""
        self.signature: Array | None = None
        """Of the view, once it has been asked for."""
        self.is_sure = self.odds > _SURE_ODDS and all(self.uncovered) and max(self.errors) < _SURE_ERROR


def judge(model: Model, views: list[Array], doubtful: list[bool], *, followed: bool) -> list[Judgement]:
    """Each network takes its views in one batch. Those already known to be `doubtful` skip the quick one.

    A face that is `followed` is given up only if the quick network does not see the whole of it either.
    """

    def ask(network: Appearance, batch: list[int]) -> dict[int, Judgement]:
        verdicts = network.judge(np.array([views[i] for i in batch]))
        return {i: Judgement(views[i], verdicts[row]) for row, i in enumerate(batch)}

    judgements: dict[int, Judgement] = {}
    if batch := [i for i, doubt in enumerate(doubtful) if not doubt]:
        judgements |= ask(model.quick, batch)
    if batch := [i for i, doubt in enumerate(doubtful) if doubt or not judgements[i].is_sure]:
        judgements |= ask(model.careful, batch)
        if followed and (batch := [i for i in batch if judgements[i].odds <= 0]):
            judgements |= {i: j for i, j in ask(model.quick, batch).items() if j.odds > 0 and all(j.uncovered)}
    return [judgements[i] for i in range(len(views))]
