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
    place: Detectors
    """All twelve, around a promising place."""
    fine: Detectors
    """All twelve, each in its confidence region."""
    quick: Appearance
    """Judges every hypothesis and every tracked frame."""
    careful: Appearance
    """A larger network, which has the last word on new and doubtful faces."""
    refinement: Refinement
    signature: Signature

    @cached_property
    def triplets(self) -> Triplets:
        return Triplets(self.topology.mean, self.prior)
