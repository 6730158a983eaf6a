"""The limits of lava-dl's NetX format, which its reader and its writer share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_DELAY = 62
MAX_THRESHOLD = (1 << 17) - 1
NEVER_FIRES = (1 << 18) - 1
"""The threshold that lava-dl gives a readout, which a 24-bit potential cannot reach."""


def weight_exponent(weights: NDArray[Any]) -> int:
    """The least k ≥ 0 for which weights / 2^k lie within a signed byte."""
    size = max(weights.max(initial=0) / 127, weights.min(initial=0) / -128, 1)
    return int(np.ceil(np.log2(size)))
