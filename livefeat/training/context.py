"""What every training stage works with."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from livefeat.training.augment import Augmenter
from livefeat.training.dataset import Dataset
from livefeat.vision.landmarks import Array
from livefeat.vision.model.topology import Topology

Weights = dict[str, Array]
"""What a stage has fitted."""


@dataclass
class Context:
    everything: Dataset
    fitted: dict[str, Weights]
    """By the earlier stages."""
    seed: int
    effort: float
    """Scales every count of samples and steps."""
    report: Callable[[float], None] = lambda share: None

    @property
    def topology(self) -> Topology:
        return Topology(self.fitted["shape"]["means"], self.fitted["shape"]["covariances"])

    def augmenter(self, *, validation: bool = False, plain: float = 0.15) -> Augmenter:
        return Augmenter(self.everything.part(validation), self.topology, self.seed, plain)

    def scaled(self, count: int, least: int = 1) -> int:
        return max(round(count * self.effort), least)

    def rounds(self, count: int) -> tuple[int, float]:
        """How many rounds stand for `count` at this effort, and the size of each as a share of a whole one."""
        rounds = self.scaled(count, 2)
        return rounds, count * self.effort / rounds

    def steps(self, count: int, start: float = 0.0, end: float = 1.0) -> Iterator[tuple[int, float]]:
        """Each step's number and the share of the stage that is done, which runs from `start` to `end`."""
        every = max(count // 50, 1)
        for step in range(count):
            share = start + (end - start) * step / count
            if step % every == 0:
                self.report(share)
            yield step, share
