"""The transform prior: which affine maps from face space to a place are likely, and the regions that follow.

With points as complex numbers, an affine map is z -> a z + b conj(z) + c. Its scale is |a| and its rotation arg(a).
The real and imaginary parts of b / a are its squeeze and its shear, and it reflects where |b| > |a|.
"""

from dataclasses import dataclass

import numpy as np

from livefeat.vision.landmarks import Array


@dataclass
class TransformPrior:
    spread: Array
    """(3,) the standard deviations of the log scale, the squeeze and the shear. Every rotation is as likely."""
    regions: Array
    """(6, 6, 2) confidence regions: the least and the greatest distance from one large feature to another."""

    def log_probability(self, a: Array, b: Array) -> Array:
        """Of affine maps, relative to the identity's. It is -inf for a reflection."""
        strain = b / a
        scale, squeeze, shear = self.spread
        exponent = (np.log(abs(a)) / scale) ** 2 + (strain.real / squeeze) ** 2 + (strain.imag / shear) ** 2
        return np.where(abs(strain) < 1, -exponent / 2, -np.inf)
