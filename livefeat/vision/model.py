"""Everything that training fits."""

from dataclasses import dataclass
from functools import cached_property

from livefeat.vision.appearance import Appearance
from livefeat.vision.detectors import Detectors
from livefeat.vision.prior import TransformPrior
from livefeat.vision.refinement import Refinement
from livefeat.vision.signature import Signature
from livefeat.vision.topology import Topology
from livefeat.vision.triplets import Triplets


@dataclass
class Model:
    topology: Topology
    prior: TransformPrior
    coarse: Detectors
    """The four large features, over the pyramid."""
    sieve: Appearance
    """A tiny network, which ranks their peaks."""
    place: Detectors
    """All twelve, around a promising place."""
    fine: Detectors
    """All twelve, each in its confidence region, for a face that was just found."""
    light: Detectors
    """The same with fewer and smaller filters, for a face that is being tracked."""
    quick: Appearance
    """Judges every hypothesis, and a tracked face whenever its picture has changed."""
    careful: Appearance
    """A larger network, which has the last word on new and doubtful faces."""
    fine_trust: Refinement
    light_trust: Refinement
    signature: Signature

    @cached_property
    def triplets(self) -> Triplets:
        return Triplets(self.topology.mean, self.prior)
