"""A network of LIF populations as an integer graph: synapses, a dendrite and Loihi's neuron.

Each neuron measures its potential in a unit of its own, chosen so that its threshold is a whole
number and its largest weight nearly fills the bits. So nothing between synapse and neuron
multiplies, and any core with LIF neurons can run all of it. Where a neuron's weights lie on a
lattice, as ternary ones do, the unit divides them: its potential often equals the threshold, and
any rounding would decide those ties.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from spikevox_neuro.converters.lowering.builder import GraphBuilder, int32
from spikevox_neuro.converters.network import (
    TOLERANCE,
    Drive,
    FloatNetwork,
    Population,
    Reals,
    Source,
    signal_of,
)
from spikevox_neuro.errors import ConversionError
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.linear import (
    WEIGHT_BITS,
    Delay,
    Input,
    Sparse,
    Synapse,
    accumulator,
)
from spikevox_neuro.ir.op import Int32s
from spikevox_neuro.ir.recurrent import DECAY_BITS, LIF, LIF_SHIFT, MEMBRANE_MAX
from spikevox_neuro.ir.signals import INT16_MAX, Signal

_SPIKES = Signal(1, "binary", 0, 1)
_MIN_THRESHOLD, _MAX_THRESHOLD = 128, 1 << 16
"""In a neuron's units. Its 16-bit input then holds up to 256 thresholds."""

_FEWEST_LEVELS = 16
"""A threshold of fewer units would leave the membrane too coarse for its decay."""

_ROOMY_THRESHOLD, _ROOMY_INPUT = 2048, 16
"""The 16-bit input holds 16 such thresholds, or 16 inputs of this size at the largest weight."""

_SPARSE_UNDER = 0.25
_DECAY_ERROR = 0.1
_GAIN_BITS = 20
_GOLDEN = (5**0.5 - 1) / 2


def lower_network(network: FloatNetwork, bits: int = WEIGHT_BITS) -> Graph:
    signals = {name: replace(_SPIKES, width=len(p.dv)) for name, p in network.populations.items()}
    builder = _NetworkBuilder({**network.inputs, **signals}, bits)
    builder.block = "input"
    for name, signal in network.inputs.items():
        builder.add(Input, name, [], signal, "input")
    for name, population in network.populations.items():
        builder.population(name, population)
    for name, drive in network.outputs.items():
        builder.readout(name, drive)
    return builder.graph()


class _NetworkBuilder(GraphBuilder):
    def __init__(self, signals: Mapping[str, Signal], bits: int) -> None:
        super().__init__()
        self._signals, self._bits = signals, bits
        self._spare = 1 << WEIGHT_BITS - bits
        self._largest = 128 - self._spare

    def population(self, name: str, p: Population) -> None:
        self.block = name
        steps = self._finest_steps(name, p.drive)
        threshold, unit, exact = self._units(p, steps)
        x, missed = self._drive(name, p.drive, steps, unit, Signal(len(unit)))
        du, dv = np.maximum(1, self._decay(name, p.du)), self._decay(name, p.dv)
        # What the dendrite's whole units miss of the bias goes straight to the finer membrane.
        bias = (p.leak / unit + missed / np.where(p.du > 0, p.du, np.inf)) * (1 << LIF_SHIFT)
        bias = np.floor(bias + np.where(exact, 0.05, 0.5))  # rounding up would fire at a tie
        if np.abs(bias).max() > MEMBRANE_MAX:
            raise ConversionError(f"Layer {name} has a leak potential too far from its threshold.")
        constants = {"du": du - 1, "dv": dv, "bias": int32(bias), "threshold": int32(threshold)}
        self.add(LIF, name, [x], self._signals[name], "neuron", **constants)

    def readout(self, name: str, drive: Drive) -> None:
        (source, matrix), *others = drive.weights.items()
        size, self.block = len(drive.bias), "output"
        plain = (
            matrix.shape == (size, size) and matrix.nnz == size and (matrix.diagonal() == 1).all()
        )
        if plain and not others and not drive.bias.any():
            x = self._heard(source)
        else:
            most = np.abs(drive.bias)
            for (source_name, _), matrix in drive.weights.items():
                signal = self._signals[source_name]
                most = most + abs(matrix).sum(axis=0) * signal.peak * signal.scale
            out = Signal(size, scale=max(float(most.max()), 1e-30) / INT16_MAX)
            x, _ = self._drive(name, drive, self._finest_steps(name, drive), out.scale, out)
        self.output(name, x)

    def _finest_steps(self, name: str, drive: Drive) -> dict[Source, Reals]:
        values = [drive.bias, *(matrix.data for matrix in drive.weights.values())]
        if not all(np.isfinite(own).all() for own in values):
            raise ConversionError(f"Layer {name} holds NaN or infinite values.")
        return {
            source: abs(matrix).max(axis=0).toarray().ravel() / self._largest
            for source, matrix in drive.weights.items()
        }

    def _units(self, p: Population, steps: Mapping[Source, Reals]) -> tuple[Reals, Reals, Any]:
        """Each neuron's threshold in its unit, that unit, and whether its weights stay exact."""
        signals = [self._signals[source] for source, _ in steps]
        peak = max(_ROOMY_INPUT, *(signal.peak * signal.scale for signal in signals))
        top = np.max(list(steps.values()), axis=0) * self._largest
        top = np.where(top > 0, top, p.threshold)
        levels = p.threshold / top * self._largest
        most = np.clip(levels * _ROOMY_INPUT / peak, _ROOMY_THRESHOLD, _MAX_THRESHOLD) // 1
        # The threshold as a whole number of the coarsest weight steps, or of a fraction of one.
        finer = np.exp2(np.maximum(0, np.ceil(np.log2(_MIN_THRESHOLD / levels))))
        # Without decay a potential is whole too, and so passes n only when it passes n + ½.
        stays_whole = np.isin(p.dv, (0, 1)) & (p.du == 1)
        half = 0.5 * (stays_whole & ~_whole(p.threshold / top))
        threshold = np.minimum(_floor(levels * finer - half), most)
        unit, exact = p.threshold / (threshold + half), np.zeros(len(top), bool)

        listed = {source: matrix.tocoo() for source, matrix in p.drive.weights.items()}
        of_weights = np.ones(len(top), np.int64)
        for matrix in listed.values():
            np.lcm.at(of_weights, matrix.col, _denominators(matrix.data / top[matrix.col]))
        others = _denominators(np.array([p.threshold, p.drive.bias, p.leak]) / top)
        room = np.clip(levels, 2 * _MIN_THRESHOLD, most) / p.threshold * (1 + TOLERANCE)
        # From worst to best: a divisor of the weights, of all constants, and the network's own 1.
        spacings = top / np.maximum(1, [of_weights, np.lcm.reduce([of_weights, *others])])
        candidates = [*spacings / np.exp2(np.floor(np.log2(spacings * room)))]
        if all(signal.scale == 1 for signal in signals):
            constants = np.array([p.threshold, p.drive.bias, p.leak]) * (1 << LIF_SHIFT)
            quantised = _whole(constants).all(axis=0) & (p.threshold >= _FEWEST_LEVELS)
            for matrix in listed.values():
                quantised[matrix.col[~_whole(matrix.data)]] = False
            candidates.append(np.where(quantised, 1, candidates[-1]))
        for own in candidates:
            count = p.threshold / own
            fits = (stays_whole | _whole(count)) & (_floor(count) <= _MAX_THRESHOLD)
            for source, matrix in listed.items():
                step = own * np.exp2(_exponents(steps[source] / own)) * self._spare
                fits[matrix.col[~_whole(matrix.data / step[matrix.col])]] = False
            threshold[fits], unit[fits], exact[fits] = _floor(count)[fits], own[fits], True
        return threshold, unit, exact

    def _drive(
        self, name: str, drive: Drive, steps: Mapping[Source, Reals], unit: Any, out: Signal
    ) -> tuple[str, Reals]:
        """The drive in multiples of `unit`, and the part of its bias that those cannot hold."""
        gains = {}
        for source, matrix in drive.weights.items():
            # The step is rounded up to where a shift turns its sums into units.
            scale = self._signals[source[0]].scale
            gain = np.exp2(np.maximum(_exponents(steps[source] * scale / unit), -_GAIN_BITS))
            gains[self._synapse(name, source, matrix, unit * gain / scale)] = gain
        bias = np.rint(drive.bias / unit)
        while len(pending := list(gains)) > 2:  # an affine op has at most two inputs
            pair, partial = {x: gains.pop(x) for x in pending[:2]}, f"{name}.drive{len(gains)}"
            self.integer_affine(partial, pair, 0, accumulator(out.width), "dendrite")
            gains = {partial: np.ones(out.width)} | gains
        x = self.integer_affine(f"{name}.drive", gains, bias, out, "dendrite")
        return x, drive.bias / unit - bias

    def _synapse(self, name: str, source: Source, matrix: Any, step: Reals) -> str:
        x, matrix = self._heard(source), matrix.tocsr(copy=True)
        if not matrix.nnz:  # a list of connections cannot be empty
            matrix = sparse.csr_array(([0.0], ([0], [0])), shape=matrix.shape)
        matrix.sum_duplicates()
        exact = matrix.data / step[matrix.indices] / self._spare
        codes = _balanced(exact, matrix.indices, self._largest // self._spare)
        matrix.data = (codes * self._spare).astype(np.int8)
        name, out = f"{name}.from.{x}", accumulator(len(step))
        if matrix.nnz < _SPARSE_UNDER * matrix.shape[0] * matrix.shape[1]:
            listed = {"starts": matrix.indptr, "targets": matrix.indices, "weights": matrix.data}
            constants = {key: int32(values) for key, values in listed.items()}
            return self.add(Sparse, name, [x], out, "synapse", bits=self._bits, **constants)
        return self.add(
            Synapse, name, [x], out, "synapse", bits=self._bits, weights=matrix.toarray()
        )

    def _heard(self, source: Source) -> str:
        name, ago = source
        if ago and signal_of(source) not in self.ops:
            earlier = self._heard((name, ago - 1))
            self.add(Delay, signal_of(source), [earlier], self._signals[name], "delay")
        return signal_of(source)

    def _decay(self, name: str, share: Reals) -> Int32s:
        exact = share * (1 << DECAY_BITS)
        if not (np.abs(np.rint(exact) - exact) <= _DECAY_ERROR * exact).all():
            raise ConversionError(
                f"Layer {name} has a time constant of {1 / share[share > 0].min():,.0f} steps, "
                f"which a {DECAY_BITS}-bit decay misses by over {_DECAY_ERROR:.0%}. Raise --dt."
            )
        return int32(exact)


def _whole(values: Reals) -> Any:
    return np.abs(values - np.rint(values)) <= TOLERANCE * np.abs(values)


def _floor(values: Reals) -> Reals:
    return np.floor(values * (1 + TOLERANCE))


@cache
def _fractions() -> tuple[Reals, Any]:
    """All from 0 to 1 with a denominator up to 128, in order, and the least denominator of each."""
    q, p = np.array(np.tril_indices(129))[:, 1:]
    fractions, first = np.unique(p / q, return_index=True)
    return fractions, q[first]


def _denominators(values: Reals) -> Any:
    """The least q up to 128 that makes q · value whole, or else 0."""
    fractions, denominators = _fractions()
    nearest = denominators[np.searchsorted((fractions[:-1] + fractions[1:]) / 2, values % 1)]
    return nearest * _whole(values * nearest)


def _exponents(steps: Reals) -> Reals:
    """Of the least powers of two that are no smaller; 0 for a neuron without weights."""
    return np.asarray(np.ceil(np.log2(np.where(steps > 0, steps, 1)) - 1e-6))


def _dithered(values: Reals, neurons: Int32s) -> Reals:
    """Spread equal weights evenly over one step, so that their errors cancel when rounded.

    A convolution or a pool repeats each weight, and every copy would round the same way.
    """
    order = np.lexsort((neurons, values))
    rank = np.arange(len(order)) - np.searchsorted(values[order], values[order])
    spread = values.copy()
    spread[order] += (rank * _GOLDEN + 0.5) % 1 - 0.5
    return spread


def _balanced(values: Reals, neurons: Int32s, most: int) -> Reals:
    """Round so that each neuron's weights keep their sum, and hence its mean input.

    The weights that come nearest to rounding the other way are the ones that do.
    """
    spread = np.where(_whole(values), values, _dithered(values, neurons))
    codes = np.rint(spread)
    error = spread - codes
    owed = np.rint(np.bincount(neurons, values - codes))[neurons]
    order = np.lexsort((-error * np.sign(owed), neurons))
    rank = np.arange(len(order)) - np.searchsorted(neurons[order], neurons[order])
    moved = order[rank < np.abs(owed[order])]
    codes[moved] += np.sign(owed[moved])
    return np.clip(codes, -most, most)
