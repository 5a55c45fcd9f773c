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
        if not batch:
            return {}
        verdicts = network.judge(np.array([views[i] for i in batch]))
        return {i: Judgement(views[i], verdicts[row]) for row, i in enumerate(batch)}

    quick = ask(model.quick, [i for i, doubt in enumerate(doubtful) if not doubt])
    careful = ask(model.careful, [i for i, doubt in enumerate(doubtful) if doubt or not quick[i].is_sure])
    judgements = quick | careful
    if followed and (denied := [i for i, judgement in careful.items() if judgement.odds <= 0]):
        quick |= ask(model.quick, [i for i in denied if i not in quick])
        judgements |= {i: quick[i] for i in denied if quick[i].odds > 0 and all(quick[i].uncovered)}
    return [judgements[i] for i in range(len(views))]
