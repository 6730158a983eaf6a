"""Ops that gate, normalise and encode values, and the tables that they read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spikevox_neuro.ir.op import Int32s, Op, Work, constant
from spikevox_neuro.ir.signals import INT16_MAX, Signal

CENTRE_BITS = 8
"""Fraction bits that Norm gains before it takes the mean away."""

ROOT_LOW, ROOT_HIGH, ROOT_BITS = 1 << 10, 1 << 12, 20
"""Norm's table holds 2^ROOT_BITS / √m for m in [ROOT_LOW, ROOT_HIGH)."""

LEVEL_BITS = 8
"""Fraction bits of Threshold's `levels`."""


def inverse_root_table() -> Int32s:
    m = np.arange(ROOT_LOW, ROOT_HIGH) + 0.5
    return np.asarray(np.rint((1 << ROOT_BITS) / np.sqrt(m)), np.int32)


@dataclass(frozen=True, eq=False, kw_only=True)
class Product(Op):
    """y = clip(round(a · b >> shift)). If b has one channel, it scales every channel of a."""

    shift: int = constant("scalar", 0, 40)

    arity = (2,)

    def work(self, inputs: Sequence[Signal]) -> Work:
        return Work(adds=4, multiplies=1)

    def check(self, inputs: Sequence[Signal]) -> None:
        self.require_narrow(inputs[1:])
        super().check(inputs[:1] if inputs[1].width == 1 else inputs)


@dataclass(frozen=True, eq=False, kw_only=True)
class Lookup(Op):
    """y = table[x − first]. The op before it saturates x to the table's range."""

    table: Int32s = constant("table", -INT16_MAX, INT16_MAX)
    first: int = constant("scalar")

    def work(self, inputs: Sequence[Signal]) -> Work:
        return Work(lookups=1)

    def check(self, inputs: Sequence[Signal]) -> None:
        super().check(inputs)
        x, table = inputs[0], self.table
        self.require(self.first <= x.low and x.high < self.first + len(table), "lacks entries")
        self.require(self.out.low <= table.min() and table.max() <= self.out.high, "can overflow")


@dataclass(frozen=True, eq=False, kw_only=True)
class Norm(Op):
    """y = clip(2^fraction · (x − mean) / √(variance + ε)), over the channels of one step.

    x is centred with CENTRE_BITS more bits, then shifted so that the largest value, or `root_eps`
    (√ε in the centred units), fills 15 bits. Only then is it squared, so the 32-bit sum of squares
    is as exact for a small input as for a large one. The inverse root comes from the table.
    """

    roots: Int32s = constant("table", 0, INT16_MAX + 1)
    root_eps: int = constant("scalar", 1, 1 << 30)
    fraction: int = constant("scalar", 0, 14)

    reads_whole = True

    def work(self, inputs: Sequence[Signal]) -> Work:
        # Sum; widen and centre; size and peak; rescale (2); round and sum squares; round and clip.
        once = 1 / self.out.width
        return Work(14 + 20 * once, multiplies=2 + once, lookups=once, divides=2 * once)

    def check(self, inputs: Sequence[Signal]) -> None:
        super().check(inputs)
        self.require_narrow(inputs)
        self.require(self.out.width <= 1 << 14, "takes at most 16,384 channels")
        self.require(len(self.roots) == ROOT_HIGH - ROOT_LOW, "has a table of the wrong length")


@dataclass(frozen=True, eq=False, kw_only=True)
class Threshold(Op):
    """θ = clip(max(1, mean|x| / levels, ⌈max|x| / most⌉)): one step's size of a spike.

    `levels` has LEVEL_BITS fraction bits. The last term keeps every x / θ within `most`.
    """

    levels: int = constant("scalar", 1, 1 << 20)
    most: int = constant("scalar", 1, INT16_MAX)

    reads_whole = True

    def work(self, inputs: Sequence[Signal]) -> Work:
        return Work(adds=3 * inputs[0].width + 6, divides=2)

    def check(self, inputs: Sequence[Signal]) -> None:
        self.require_narrow(inputs)
        self.require(self.out.width == 1 and self.out.high >= 1, "gives one positive value")


@dataclass(frozen=True, eq=False, kw_only=True)
class Encode(Op):
    """n = clip(round(x · ⌊2³⁰ / max(θ, 1)⌋ >> 30)): x in units of the step's threshold θ."""

    arity = (2,)

    def work(self, inputs: Sequence[Signal]) -> Work:
        once = 1 / self.out.width
        return Work(adds=4 + once, multiplies=1, divides=once)

    def check(self, inputs: Sequence[Signal]) -> None:
        super().check(inputs[:1])
        self.require_narrow(inputs)
        self.require(inputs[1].width == 1, "needs a threshold of one channel")
