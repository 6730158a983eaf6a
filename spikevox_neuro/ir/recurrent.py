"""Ops with a memory: neurons and RWKV's weighted average."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from spikevox_neuro.ir.op import Int32s, Op, Work, constant
from spikevox_neuro.ir.signals import INT16_MAX, Signal

LIF_SHIFT, DECAY_BITS, MEMBRANE_MAX = 6, 12, (1 << 23) - 1
"""Loihi's fixed-point format, as Lava's bit-accurate LIF model has it."""

NO_RESET, ZERO, HOLD, SUBTRACT = range(4)

RELU, DELTA, SIGMA = range(3)
MESSAGE_SHIFT, SUM_SHIFT, SUM_MAX = 6, 12, (1 << 30) - 1
"""Lava's SigmaDelta with a `state_exp` and a `spike_exp` of 6, as lava-dl builds it."""

EXPONENT_BITS, SHARE_BITS, AVERAGE_BITS = 20, 24, 15
"""Fraction bits of WKV's exponent, of a share of the weight, and of its running average."""

GAP_BITS, GAP_LAST = 7, 16 << 7
"""WKV's tables step by 2^−GAP_BITS and end at a gap of 16, where the smaller weight is dropped."""

EXPONENT_FLOOR = -(1 << 30)
"""The exponent of a fresh state, −1024: no weight at all. It is stored as 0."""


def exponential_tables() -> tuple[Int32s, Int32s]:
    """For a gap g between two log weights: e^−g / (1 + e^−g), and log(1 + e^−g)."""
    ratio = np.exp(-np.arange(GAP_LAST + 1) / (1 << GAP_BITS))
    ratio[-1] = 0
    share = np.rint(ratio / (1 + ratio) * (1 << SHARE_BITS))
    growth = np.rint(np.log1p(ratio) * (1 << EXPONENT_BITS))
    return share.astype(np.int32), growth.astype(np.int32)


@dataclass(frozen=True, eq=False, kw_only=True)
class Soma(Op, abstract=True):
    """A layer of neurons, which a core keeps together with their synapses and dendrites."""

    @property
    def state_bits(self) -> int:
        return max(MEMBRANE_MAX.bit_length() + 1, self.out.bits)

    def check(self, inputs: Sequence[Signal]) -> None:
        super().check(inputs)
        flat = all(value.ndim == 1 for _, value in self.constants("channels"))
        self.require(flat, "needs one value of each constant a neuron")


@dataclass(frozen=True, eq=False, kw_only=True)
class LIF(Soma):
    """Loihi's current-based neuron, equal to Lava's fixed-point LIF bit for bit.

    u = wrap24(u · (4095 − du) / 4096 + 64 x)
    v = saturate24(v · (4096 − dv) / 4096 + u + bias)      both decays round towards zero
    y = v > 64 · threshold, and then v = 0

    Its membrane can be read as the signal `<name>.membrane`.
    """

    du: Int32s = constant("channels", 0, 4095)
    dv: Int32s = constant("channels", 0, 4096)
    bias: Int32s = constant("channels", -MEMBRANE_MAX, MEMBRANE_MAX)
    threshold: Int32s = constant("channels", 0, (1 << 17) - 1)

    state_words = 2

    def work(self, inputs: Sequence[Signal]) -> Work:
        if (self.du == 4095).all():  # the current is forgotten at once, so u is just the input
            return Work(adds=8, multiplies=1)
        return Work(adds=11, multiplies=2)

    def check(self, inputs: Sequence[Signal]) -> None:
        super().check(inputs)
        self.require_narrow(inputs)
        self.require(self.out.kind == "binary", "gives binary spikes")

    @property
    def membrane(self) -> Signal:
        """v after any reset, as a fraction of the highest threshold."""
        scale = 1 / (max(1, int(self.threshold.max())) << LIF_SHIFT)
        return Signal(self.out.width, "dense", -MEMBRANE_MAX, MEMBRANE_MAX, scale)


@dataclass(frozen=True, eq=False, kw_only=True)
class Neuron(Soma):
    """LIF's current and potential, with the other resets of snnTorch. It needs microcode.

    With θ = 64 · threshold, and r = v > θ for the potential that the last step left:

    u = saturate(u · (4095 − du) / 4096 + 64 x)
    v = 0 if r and `reset` is ZERO
    v = saturate(v · (4096 − dv) / 4096 + u + bias − (θ if r and `reset` is SUBTRACT))
    v = 0 if r and `reset` is HOLD
    s = v > θ

    With `at_once`, the reset follows in the same step: ZERO and HOLD clear v if s, and SUBTRACT
    takes (s − r) θ from it. A binary signal gives s, and then u and v saturate at 24 bits. A dense
    signal gives v, and they saturate at its bounds.
    """

    du: Int32s = constant("channels", 0, 4095)
    dv: Int32s = constant("channels", 0, 4096)
    bias: Int32s = constant("channels")
    threshold: Int32s = constant("channels", 0, (1 << 25) - 1)
    reset: int = constant("scalar", NO_RESET, SUBTRACT)
    at_once: int = constant("scalar", 0, 1)

    state_words = 2

    def work(self, inputs: Sequence[Signal]) -> Work:
        current, resets = bool((self.du < 4095).any()), self.reset != NO_RESET
        # The potential (6), a current (3), s (1), r and its reset (2), and the reset at once (1).
        adds = 6 + 3 * current + (self.out.is_spikes or self.at_once) + resets * (2 + self.at_once)
        return Work(adds=adds, multiplies=1 + current)

    def check(self, inputs: Sequence[Signal]) -> None:
        super().check(inputs)
        self.require_narrow(inputs)
        potential = self.out.kind == "dense" and self.out.low == -self.out.high < 0
        self.require(self.out.kind == "binary" or potential, "gives spikes or a signed potential")


@dataclass(frozen=True, eq=False, kw_only=True)
class SigmaDelta(Soma):
    """A neuron that sums the changes that it is sent, and sends the changes of its activation.

    s = saturate(s + x)
    a = max(0, s + 4096 · bias)
    y = clip((a − level) >> 6), and then level = a,      if |a − level| ≥ 4096 · threshold; else 0

    `level` is the activation that was last sent. What the clip holds back is left out of it, and
    so is sent later. Short of that, this equals Lava's fixed-point SigmaDelta bit for bit. The
    `mode` DELTA has a = 4096 x, for an input layer, and SIGMA has y = s, for an output layer.
    A fresh state has s = `first_sum` and level = `first_level`.
    """

    bias: Int32s = constant("channels", -INT16_MAX, INT16_MAX)
    threshold: Int32s = constant("channels", 0, (1 << 17) - 1)
    first_sum: Int32s = constant("channels", -SUM_MAX, SUM_MAX)
    first_level: Int32s = constant("channels", 0, SUM_MAX)
    mode: int = constant("scalar", RELU, SIGMA)

    state_words = 2

    @cached_property
    def varying_constants(self) -> int:
        """The first values are state, and are not read again."""
        return sum(bool((own != own[0]).any()) for own in (self.bias, self.threshold))

    def work(self, inputs: Sequence[Signal]) -> Work:
        # The sum (3), the activation (2, or 1 for an input), and the change that is sent (6).
        return Work(adds={RELU: 11, DELTA: 7, SIGMA: 3}[self.mode])

    def check(self, inputs: Sequence[Signal]) -> None:
        super().check(inputs)
        if self.mode == DELTA:
            self.require_narrow(inputs)
        sums = replace(self.out, kind="dense", low=-SUM_MAX, high=SUM_MAX)
        gives = self.out == sums if self.mode == SIGMA else self.out.kind == "graded"
        self.require(gives, "gives graded spikes, or its 31-bit sum")


@dataclass(frozen=True, eq=False, kw_only=True)
class WKV(Op):
    """RWKV's average of past values v, weighted by exp(k) and fading by `decay` a step.

    The state is the average a and the running exponent p, the logarithm of a's total weight.
    With k' = k << key_shift and σ the logistic function:

    y = clip(round(a + σ(k' + first − p) · (v − a)))
    a ← a + σ(k' − (p − decay)) · (v − a)
    p ← max(p − decay, k') + log(1 + exp(−|p − decay − k'|))

    a stays between values of v and p near values of k', so neither overflows at any length, and
    nothing is divided. Both exponentials come from `exponential_tables`.
    """

    decay: Int32s = constant("channels", 0, 1 << 29)
    first: Int32s = constant("channels", -(1 << 28), 1 << 28)
    share: Int32s = constant("table", 0, 1 << SHARE_BITS)
    growth: Int32s = constant("table", 0, 1 << EXPONENT_BITS)
    key_shift: int = constant("scalar", 0, 14)

    arity = (2,)
    state_words = 2

    def work(self, inputs: Sequence[Signal]) -> Work:
        # Two gaps and their table indices (13), two moves of the average (10), p (2), y (4).
        return Work(adds=29, multiplies=2, lookups=3)

    def check(self, inputs: Sequence[Signal]) -> None:
        super().check(inputs)
        self.require_narrow(inputs)
        self.require(self.out.peak <= INT16_MAX, "gives at most 16 bits")
        self.require(self.decay.ndim == self.first.ndim == 1, "needs one decay a channel")
        whole = len(self.share) == len(self.growth) == GAP_LAST + 1 and self.growth[-1] == 0
        self.require(whole, "has a malformed table")
