"""Everything that training fits."""

from dataclasses import dataclass

from livefeat.vision.model.detectors import Detectors, Trust
from livefeat.vision.model.network import Network
from livefeat.vision.model.prior import TransformPrior
from livefeat.vision.model.thresholds import LogisticRegression, Thresholds
from livefeat.vision.model.topology import LandmarkModel, Topology


@dataclass(frozen=True, eq=False)
class Model:
    topology: Topology
    landmarks: LandmarkModel
    prior: TransformPrior
    ranker: Network
    """Ranks the places of a pyramid level."""
    scout: Network
    """A much smaller ranker, for large levels that are unlikely to hold a face."""
    features: Network
    """The detectors of the six large features, with the layers whose feature maps they score."""
    careful: Network
    """The appearance model for new and doubtful faces."""
    quick: Network
    """A smaller one, for tracked faces."""
    fine: Detectors
    """All twelve, each in its confidence region, for a face that was just found."""
    fine_trust: Trust
    fine_refinement: Network
    """Topology refinement with detectors of that size. The graph itself holds no fitted number."""
    light: Detectors
    """The same with fewer and smaller filters, for a tracked face."""
    light_trust: Trust
    light_refinement: Network
    descriptor: Network
    """Tells people apart."""
    screening: LogisticRegression
    """Whether a place is worth a fit, from the ranker's and the feature network's odds."""
    acceptance: LogisticRegression
    """Whether a fit is a face, from all its `Signs`."""
    thresholds: Thresholds
