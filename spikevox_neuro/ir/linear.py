"""Ops that move, weigh and rescale values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.ir.op import Int8s, Int32s, Op, Work, constant
from spikevox_neuro.ir.signals import INT16_MAX, INT32_MAX, Signal

WEIGHT_BITS = 8

_WORTH_LISTING = 0.1
"""With a smaller share of zeros, an index for every other weight takes much room to save little."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Input(Op):
    """A value that the caller gives at each step."""

    arity = (0,)
    passes_on = True

    def work(self, inputs: Sequence[Signal]) -> Work:
        return Work()


@dataclass(frozen=True, eq=False, kw_only=True)
class Output(Op):
    """y = x, handed to the caller."""

    passes_on = True

    def work(self, inputs: Sequence[Signal]) -> Work:
        return Work()

    def check(self, inputs: Sequence[Signal]) -> None:
        self.require(inputs[0] == self.out, "must have its input's signal")


@dataclass(frozen=True, eq=False, kw_only=True)
class Delay(Op):
    """y[t] = x[t − 1], with y[0] = 0. The only op that may read a signal made after it."""

    state_words = 1
    passes_on = True

    @property
    def state_bytes(self) -> int:
        return -(-self.out.bits // 8)

    @property
    def state_bits(self) -> int:
        return self.out.bits

    def work(self, inputs: Sequence[Signal]) -> Work:
        return Work()

    def check(self, inputs: Sequence[Signal]) -> None:
        self.require(inputs[0] == self.out, "must have its input's signal")


@dataclass(frozen=True, eq=False, kw_only=True)
class Embed(Op):
    """y[j] = clip(round(weights[id, j] · gain[id] >> shift[j]))."""

    weights: Int8s = constant("matrix")
    gain: Int32s = constant("table", 0, INT16_MAX)
    shift: Int32s = constant("channels", 0, 31)

    reads_whole = True

    def work(self, inputs: Sequence[Signal]) -> Work:
        return Work(adds=4, multiplies=1, lookups=1 / self.out.width)

    def check(self, inputs: Sequence[Signal]) -> None:
        ids, rows = inputs[0], len(self.weights)
        self.require(len(self.gain) == rows and self.shift.ndim == 1, "needs one gain a row")
        self.require(ids.width == 1 and ids.low == 0 and ids.high < rows, f"reads an id < {rows}")


@dataclass(frozen=True, eq=False, kw_only=True)
class Projection(Op, abstract=True):
    """An exact sum of weighted inputs: the graph refuses one that could pass 32 bits.

    A weight of fewer than 8 `bits` is a multiple of 2^(8 − bits), as on Loihi.
    """

    bits: int = constant("scalar", 2, WEIGHT_BITS, default=WEIGHT_BITS)

    reads_whole = True

    @property
    def fan_in(self) -> int:
        raise NotImplementedError

    @property
    def codes(self) -> NDArray[np.integer[Any]]:
        """Every weight that is stored."""
        raise NotImplementedError

    @property
    def matrix(self) -> Any:
        """The weights [input, output], as a NumPy array or a sparse one of SciPy's."""
        raise NotImplementedError

    @cached_property
    def reach(self) -> int:
        """The largest sum that inputs of size 1 can cause."""
        raise NotImplementedError

    @cached_property
    def density(self) -> float:
        """The share of the stored weights that are not 0."""
        return np.count_nonzero(self.codes) / self.codes.size

    @property
    def worth_listing(self) -> bool:
        """Whether a core that can skip weights of 0 would list the others, each with its target."""
        return True

    def fan_out(
        self, rows: range, channels: range, non_zero: bool = False
    ) -> int | NDArray[np.int64]:
        """How many of `channels` each of the inputs `rows` reaches; one number if all are alike."""
        raise NotImplementedError

    def rows_reaching(self, rows: range, channels: range) -> range:
        """The inputs from the first to the last of `rows` that reaches any of `channels`."""
        return rows

    def runs_reaching(self, rows: range, channels: range) -> list[range]:
        """The parts of `rows_reaching` that a core must be sent."""
        return [self.rows_reaching(rows, channels)]

    def connections(self, rows: range, channels: range, non_zero: bool = False) -> int:
        each = self.fan_out(rows, channels, non_zero)
        return each * len(rows) if isinstance(each, int) else int(each.sum())

    def stored_bits(self, rows: range, channels: range, shared: bool, non_zero: bool) -> int:
        """What a core needs to list a tile's weights, each with its target.

        With `shared`, it keeps a kernel only once; with `non_zero`, no weight of 0.
        """
        return self.connections(rows, channels, non_zero) * self.listed_bits(len(channels))

    def listed_bits(self, targets: int) -> int:
        return self.bits + (targets - 1).bit_length()

    def work(self, inputs: Sequence[Signal]) -> Work:
        # Bit planes arrive in turn, and the sum doubles between them.
        return Work(adds=inputs[0].slots - 1 if inputs[0].kind == "bitwise" else 0)

    def check(self, inputs: Sequence[Signal]) -> None:
        self.require_narrow(inputs)
        self.require(inputs[0].width == self.fan_in, "needs one row of weights an input")
        self.require(self.out.kind == "dense", "gives dense values")
        if spare := (1 << WEIGHT_BITS - self.bits) - 1:
            self.require(not (self.codes & spare).any(), f"has weights past {self.bits} bits")
        room, peak = min(-self.out.low, self.out.high), inputs[0].peak
        if 128 * self.fan_in * peak > room:  # else no need to read the weights
            reach = self.reach * peak
            self.require(reach <= room, f"can sum to {reach:,}, past its bound of {room:,}")


@dataclass(frozen=True, eq=False, kw_only=True)
class Synapse(Projection):
    """y[j] = Σ x[i] · weights[i, j]."""

    weights: Int8s = constant("matrix")

    @property
    def fan_in(self) -> int:
        return len(self.weights)

    @property
    def codes(self) -> Int8s:
        return self.weights

    @property
    def matrix(self) -> Int8s:
        return self.weights

    @cached_property
    def reach(self) -> int:
        return reach_of(self.weights)

    @property
    def worth_listing(self) -> bool:
        return self.density <= 1 - _WORTH_LISTING

    def fan_out(
        self, rows: range, channels: range, non_zero: bool = False
    ) -> int | NDArray[np.int64]:
        if not non_zero:
            return len(channels)
        own = self.weights[rows.start : rows.stop, channels.start : channels.stop]
        return np.asarray(np.count_nonzero(own, axis=1), np.int64)

    def stored_bits(self, rows: range, channels: range, shared: bool, non_zero: bool) -> int:
        if not non_zero:
            return len(rows) * len(channels) * self.bits
        own = self.weights[rows.start : rows.stop, channels.start : channels.stop]
        return int(np.count_nonzero(own)) * self.listed_bits(len(channels))


@dataclass(frozen=True, eq=False, kw_only=True)
class Sparse(Projection):
    """y[targets[k]] += x[i] · weights[k], for k from starts[i] up to starts[i + 1].

    Only the listed connections exist. Each is stored with its target.
    """

    starts: Int32s = constant("table", 0)
    targets: Int32s = constant("table", 0)
    weights: Int32s = constant("table", -128, 127)

    @property
    def fan_in(self) -> int:
        return len(self.starts) - 1

    @property
    def codes(self) -> Int32s:
        return self.weights

    @property
    def matrix(self) -> Any:
        from scipy import sparse

        return sparse.csr_array(
            (self.weights, self.targets, self.starts), (self.fan_in, self.out.width)
        )

    @cached_property
    def reach(self) -> int:
        return int(np.bincount(self.targets, np.abs(self.weights)).max())

    @cached_property
    def table_bytes(self) -> int:
        return 0  # its tables are its synapses

    @cached_property
    def sources(self) -> Int32s:
        """The input of each connection."""
        return np.repeat(np.arange(self.fan_in, dtype=np.int32), np.diff(self.starts))

    def fan_out(self, rows: range, channels: range, non_zero: bool = False) -> NDArray[np.int64]:
        if len(channels) == self.out.width and not non_zero:
            return np.diff(self.starts[rows.start : rows.stop + 1]).astype(np.int64)
        sources = self._sources_in(rows, channels, non_zero)
        return np.bincount(sources - rows.start, minlength=len(rows))

    def rows_reaching(self, rows: range, channels: range) -> range:
        sources = self._sources_in(rows, channels)
        return range(int(sources.min()), int(sources.max()) + 1) if len(sources) else rows[:1]

    def check(self, inputs: Sequence[Signal]) -> None:
        listed = (
            self.starts[0] == 0
            and (np.diff(self.starts) >= 0).all()
            and self.starts[-1] == len(self.targets) == len(self.weights)
            and self.targets.max() < self.out.width
        )
        self.require(listed, "has a malformed list of connections")
        pairs = np.diff(self.sources.astype(np.int64) * self.out.width + self.targets)
        self.require((pairs > 0).all(), "needs each input's targets once, in order")
        super().check(inputs)

    def _sources_in(self, rows: range, channels: range, non_zero: bool = False) -> Int32s:
        starts, sources, weighted = self._by_target
        span = slice(starts[channels.start], starts[channels.stop])
        own = sources[span][weighted[span]] if non_zero else sources[span]
        return own if len(rows) == self.fan_in else own[(own >= rows.start) & (own < rows.stop)]

    @cached_property
    def _by_target(self) -> tuple[NDArray[np.intp], Int32s, NDArray[np.bool_]]:
        order = np.argsort(self.targets, kind="stable")
        starts = np.searchsorted(self.targets[order], np.arange(self.out.width + 1))
        return starts, self.sources[order], self.weights[order] != 0


def reach_of(weights: Int8s) -> int:
    """The largest sum that inputs of size 1 can cause."""
    return int(np.abs(weights).view(np.uint8).sum(axis=0, dtype=np.int32).max())


def accumulator(width: int, scale: float = 1.0) -> Signal:
    """The signal of a 32-bit sum."""
    return Signal(width, "dense", -INT32_MAX, INT32_MAX, scale)


@dataclass(frozen=True, eq=False, kw_only=True)
class Affine(Op):
    """y = clip((gain[0] · a + gain[1] · b + bias) >> shift), per channel; b is optional.

    This one op is a row scale, a token-shift mix, a residual sum, a rectifier (with low = 0) and
    a neuron without memory (with a spike count for its signal). Rounding is part of `bias`.
    """

    gain: Int32s = constant("channels", -(1 << 30), 1 << 30)
    bias: Int32s = constant("channels")
    shift: Int32s = constant("channels", 0, 40)

    arity = (1, 2)

    @cached_property
    def shifts(self) -> NDArray[np.bool_]:
        """For each input, whether its gains are all powers of two, and so need no multiplier."""
        return np.asarray(((self.gain > 0) & (self.gain & (self.gain - 1) == 0)).all(axis=1))

    def work(self, inputs: Sequence[Signal]) -> Work:
        return self._work

    @cached_property
    def _work(self) -> Work:
        shifted, scaled = self.shifts, (self.gain != 1).any(axis=1)  # a gain of 1 is only a wire
        adds = len(self.inputs) - 1 + self.bias.any() + self.shift.any() + 2
        return Work(adds=int(adds + (shifted & scaled).sum()), multiplies=int((~shifted).sum()))

    def check(self, inputs: Sequence[Signal]) -> None:
        super().check(inputs)
        shapes = self.gain.shape[:-1], self.bias.ndim, self.shift.ndim
        self.require(shapes == ((len(inputs),), 1, 1), "needs one row of gains an input")


@dataclass(frozen=True, eq=False, kw_only=True)
class Steer(Op):
    """y[e · n + i] = x[i] for the time step's expert e, and 0 for the others; x has n channels.

    It adds an offset to each spike's address, so the next synapse reads one expert's rows.
    """

    arity = (2,)
    reads_whole = passes_on = True

    def work(self, inputs: Sequence[Signal]) -> Work:
        return Work(adds=inputs[0].width / self.out.width)

    def check(self, inputs: Sequence[Signal]) -> None:
        x, expert = inputs
        self.require(expert.width == 1 and expert.low == 0, "needs one expert per step, from 0")
        wide = replace(x, width=x.width * (expert.high + 1))
        self.require(self.out == wide, "must have its input's signal once for each expert")
