"""What an edge of the graph carries."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.errors import InputError

Kind = Literal["binary", "count", "bitwise", "graded", "dense"]
"""How values travel, which alone decides whether a synapse accumulates or multiplies.

binary   a spike or nothing: one accumulate per synapse
count    n is sent as |n| signed spikes: |n| accumulates
bitwise  n is sent as one signed spike per set bit of |n|: that many accumulates
graded   a spike with a payload, or nothing for 0: one multiply-accumulate
dense    every value, zero or not: one multiply-accumulate
"""

Values = dict[str, NDArray[np.floating[Any]]]
"""Real values by signal name, with the channels on the last axis."""

INT16_MAX = (1 << 15) - 1
INT32_MAX = (1 << 31) - 1
MAX_WIDTH = 1 << 20


@dataclass(frozen=True)
class Signal:
    """`width` integers in [low, high] a step. An integer n stands for the real n × scale."""

    width: int
    kind: Kind = "dense"
    low: int = -INT16_MAX
    high: int = INT16_MAX
    scale: float = 1.0

    def __post_init__(self) -> None:
        sound = (
            self.kind in get_args(Kind)
            and all(isinstance(number, int) for number in (self.width, self.low, self.high))
            and 1 <= self.width <= MAX_WIDTH
            and -INT32_MAX <= self.low <= 0 <= self.high <= INT32_MAX
            and 0 < self.scale < float("inf")
            and (self.kind != "binary" or (self.low, self.high) == (0, 1))
            and (self.kind == "dense" or self.peak <= INT16_MAX)
        )
        if not sound:
            raise InputError(f"{self} is not a valid signal.")

    @property
    def peak(self) -> int:
        return max(-self.low, self.high)

    @property
    def bits(self) -> int:
        """Bits that hold any value, the sign included."""
        return self.peak.bit_length() + (self.low < 0)

    @property
    def is_spikes(self) -> bool:
        """Whether a synapse needs no multiplier to read it."""
        return self.kind in ("binary", "count", "bitwise")

    @property
    def slots(self) -> int:
        """Time steps needed to send any value as single spikes."""
        return self.peak.bit_length() if self.kind == "bitwise" else self.peak
