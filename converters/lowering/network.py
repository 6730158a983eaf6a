"""A float network as an integer graph: for each population, synapses, a dendrite and neurons."""

import math
import re
from dataclasses import replace
from typing import Any, get_args

import numpy as np
from scipy import sparse

from spikevox_neuro.converters.drives import (
    Convolution,
    Diagonal,
    Drive,
    Matrix,
    Reals,
    Source,
    Term,
    repeats,
    signal_of,
)
from spikevox_neuro.converters.lowering.builder import GraphBuilder, int32
from spikevox_neuro.converters.lowering.layer_unit import LayerUnit, layer_unit
from spikevox_neuro.converters.lowering.rounding import balanced
from spikevox_neuro.converters.lowering.units import exponents, finest_scales, units
from spikevox_neuro.converters.network import (
    ChangeCoder,
    FloatNetwork,
    Mode,
    Node,
    Pooling,
    Population,
    Reset,
    Transposition,
)
from spikevox_neuro.converters.netx_format import weight_exponent
from spikevox_neuro.errors import ConversionError
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.linear import (
    WEIGHT_BITS,
    Delay,
    Input,
    Projection,
    Sparse,
    Synapse,
    accumulator,
)
from spikevox_neuro.ir.op import Int32s
from spikevox_neuro.ir.recurrent import (
    DECAY_BITS,
    LIF,
    LIF_SHIFT,
    MEMBRANE_MAX,
    SUM_MAX,
    Neuron,
    SigmaDelta,
)
from spikevox_neuro.ir.signals import INT16_MAX, INT32_MAX, Signal
from spikevox_neuro.ir.windows import Conv, MaxPool, SumPool, Transpose

_SPARSE_UNDER = 0.25
_DECAY_ERROR = 0.1
_GAIN_BITS = 20
_COARSEST_DRIVE = 1024
"""The fewest levels of a drive, which a potential gives up before it passes 24 bits."""
_DIRECT_FINENESS = 16
"""A dense value that drives a neuron directly has no weights to round, and gets finer units."""


def lower_network(network: FloatNetwork, bits: int = WEIGHT_BITS) -> Graph:
    builder = _Lowering(network, bits)
    builder.block = "input"
    for name, signal in network.inputs.items():
        builder.add(Input, name, [], signal, "input")
    for name, node in network.nodes.items():
        # What serves a layer shares its Lava Process.
        builder.block = re.sub(r"(\.(input|by_place|by_channel)\d*)+$", "", name)
        builder.node(name, node)
    builder.block = "output"
    for name, source in network.outputs.items():
        builder.output(name, builder.delayed(source))
    return builder.graph()


class _Lowering(GraphBuilder):
    def __init__(self, network: FloatNetwork, bits: int) -> None:
        super().__init__()
        self._network, self._bits = network, bits
        self._signals: dict[str, Signal | None] = dict(network.inputs)
        self._shared: dict[str, LayerUnit] = {}

    def node(self, name: str, node: Node) -> None:
        out = self._signal_of(name)
        if isinstance(node, Transposition):
            self.add(Transpose, name, [self.delayed(node.source)], out, "layout", rows=node.rows)
        elif isinstance(node, Pooling):
            kind, x = MaxPool if node.kind == "max" else SumPool, self.delayed(node.source)
            self.add(kind, name, [x], out, "pooling", geometry=node.window.table)
        elif isinstance(node, ChangeCoder):
            self._change_coder(name, node, out)
        elif _is_relay(node) and not self._network.integer:
            self._dendrite(name, name, node.drive, np.full(out.width, out.scale), out)
        else:
            self._neurons(name, node, out)

    def delayed(self, source: Source) -> str:
        name, ago = source
        if ago and signal_of(source) not in self.ops:
            earlier = self.delayed((name, ago - 1))
            self.add(Delay, signal_of(source), [earlier], self._signal_of(name), "delay")
        return signal_of(source)

    def _signal_of(self, name: str) -> Signal:
        """On a loop, it is needed before the node's own op is made."""
        if name not in self._signals:
            self._signals[name] = None
            self._signals[name] = self._new_signal(name, self._network.nodes[name])
        if (signal := self._signals[name]) is None:
            raise ConversionError(
                f"Layer {name} lies on a loop without spikes, which has no bound."
            )
        return signal

    def _new_signal(self, name: str, node: Node) -> Signal:
        size = self._network.sizes[name]
        if isinstance(node, Population):
            values = [node.drive.bias, *(term.columns.data for term in node.drive.terms)]
            if not all(np.isfinite(own).all() for own in values):
                raise ConversionError(f"Layer {name} holds NaN or infinite values.")
            return Signal(size, "binary", 0, 1) if node.spiking else self._potential(node)
        if isinstance(node, ChangeCoder):
            sums = Signal(size, "dense", -SUM_MAX, SUM_MAX)
            return sums if node.mode == "sigma" else Signal(size, "graded")
        x = replace(self._signal_of(node.source[0]), width=size)
        if isinstance(node, Transposition) or node.kind == "max":
            return x
        taps = node.window.taps
        kind = "dense" if x.peak * taps > INT16_MAX else "count" if x.is_spikes else x.kind
        scale = x.scale / taps if node.kind == "mean" else x.scale
        return Signal(size, kind, x.low * taps, x.high * taps, scale)

    def _potential(self, p: Population) -> Signal:
        """Wide enough for the largest value that the inputs' ranges allow."""
        drive = np.abs(p.drive.bias)
        for term in p.drive.terms:
            x = self._signal_of(term.source[0])
            drive = drive + np.resize(abs(term.columns).sum(axis=0), len(drive)) * x.peak * x.scale
        most = max(float(drive.max()), float(np.abs(p.leak).max()), 1e-30)
        if _is_relay(p) and not self._network.integer:
            return Signal(len(drive), scale=most / INT16_MAX)
        with np.errstate(divide="ignore", invalid="ignore"):
            bound = float(np.nan_to_num((drive / p.du + np.abs(p.leak)) / p.dv, posinf=1e99).max())
        unit = np.clip(
            bound / (MEMBRANE_MAX >> LIF_SHIFT), most / INT16_MAX, most / _COARSEST_DRIVE
        )
        scale = 1.0 if self._network.integer else float(unit)
        high = int(np.clip(bound / scale * (1 << LIF_SHIFT), MEMBRANE_MAX, INT32_MAX))
        return Signal(len(drive), "dense", -high, high, scale / (1 << LIF_SHIFT))

    def _neurons(self, name: str, p: Population, out: Signal) -> None:
        if p.spiking and not self._network.integer:
            threshold, unit, exact = (np.resize(own, out.width) for own in self._units(name, p))
        else:
            unit = np.full(out.width, 1 if p.spiking else out.scale * (1 << LIF_SHIFT))
            threshold, exact = (
                np.minimum(p.threshold / unit, (1 << 25) - 1),
                np.zeros(out.width, bool),
            )
        x = self._dendrite(f"{name}.drive", name, p.drive, unit, Signal(out.width))
        # What the dendrite's whole units miss of the bias goes straight to the finer membrane.
        missed = p.drive.bias / unit - np.rint(p.drive.bias / unit)
        bias = (p.leak / unit + missed / np.where(p.du > 0, p.du, np.inf)) * (1 << LIF_SHIFT)
        bias = np.floor(bias + np.where(exact, 0.05, 0.5))  # rounding up would fire at a tie
        if name in self._shared and self._shared[name].whole_bias:
            bias = np.rint(p.leak / unit) * (1 << LIF_SHIFT)
        if np.abs(bias).max() > MEMBRANE_MAX:
            raise ConversionError(f"Layer {name} has a leak potential too far from its threshold.")
        du, dv = np.maximum(1, self._decay(name, p.du)) - 1, self._decay(name, p.dv)
        constants = {"du": du, "dv": dv, "bias": int32(bias), "threshold": int32(threshold)}
        if p.spiking and p.reset == "zero":  # when it resets changes none of its spikes
            self.add(LIF, name, [x], out, "neuron", **constants)
        else:
            reset = {"reset": get_args(Reset).index(p.reset), "at_once": int(p.at_once)}
            role = "neuron" if p.spiking else "readout"
            self.add(Neuron, name, [x], out, role, **constants, **reset)

    def _change_coder(self, name: str, node: ChangeCoder, out: Signal) -> None:
        unit, sums = np.ones(out.width), accumulator(out.width)
        x = self._dendrite(f"{name}.drive", name, node.drive, unit, sums)
        fields = "bias", "threshold", "first_sum", "first_level"
        constants = {field: int32(getattr(node, field)) for field in fields}
        mode = get_args(Mode).index(node.mode)
        self.add(SigmaDelta, name, [x], out, "neuron", mode=mode, **constants)

    def _units(self, name: str, p: Population) -> tuple[Reals, Reals, Any]:
        """For one place, if all places are alike, as they mostly are after a convolution."""
        terms, size = p.drive.terms, len(p.dv)
        own = [p.drive.bias, p.du, p.dv, p.leak, p.threshold]
        period = p.drive.channels if any(isinstance(t, Convolution) for t in terms) else size
        own += [term.gains for term in terms if isinstance(term, Diagonal)]
        if any(isinstance(t, Matrix) for t in terms) or not all(repeats(v, period) for v in own):
            period = size
        period = max([period, *(t.kernel.shape[1] for t in terms if isinstance(t, Convolution))])
        matrices = [
            term.columns[:, np.arange(period) % term.columns.shape[1]]
            / (_DIRECT_FINENESS if self._is_direct(term) else 1)
            for term in terms
        ]
        bias, du, dv, leak, threshold = (values[:period] for values in own[:5])
        place = Population(Drive((), bias), du, dv, leak, threshold)
        given = place, matrices, [self._signal_of(t.source[0]) for t in terms], self._bits
        found = units(*given)
        if p.reset == "zero" and (shared := layer_unit(*given, found)):
            self._shared[name] = shared
            return shared.threshold, shared.unit, np.zeros(period, bool)
        return found

    def _dendrite(self, name: str, layer: str, drive: Drive, unit: Reals, out: Signal) -> str:
        """The drive in multiples of `unit`."""
        gains = dict(self._term(layer, term, unit) for term in drive.terms)
        if self._network.integer and self._is_direct(drive.terms[0]):
            return next(iter(gains))  # a chip's input layer, whose values the host writes into it
        while len(pending := list(gains)) > 2:  # an affine op has at most two inputs
            pair, partial = {x: gains.pop(x) for x in pending[:2]}, f"{layer}.drive{len(gains)}"
            self.integer_affine(partial, pair, 0, accumulator(out.width), "dendrite")
            gains = {partial: np.ones(out.width)} | gains
        return self.integer_affine(name, gains, np.rint(drive.bias / unit), out, "dendrite")

    def _is_direct(self, term: Term) -> bool:
        return isinstance(term, Diagonal) and self._signal_of(term.source[0]).kind == "dense"

    def _term(self, layer: str, term: Term, unit: Reals) -> tuple[str, Reals]:
        """A signal, and the gains that turn it into the term in units."""
        x = self.delayed(term.source)
        if isinstance(term, Diagonal) and self._is_direct(term):
            return x, term.gains * self._signal_of(term.source[0]).scale / unit
        matrix = term.columns.tocsr(copy=True)
        x, scale = self._narrowed(x, self._signal_of(term.source[0]), matrix)
        # A column's scale is rounded up to where a shift turns its sums into units.
        finest = unit.reshape(-1, matrix.shape[1]).min(axis=0) / scale
        fitting, least = finest_scales(matrix, self._bits), -_GAIN_BITS
        shared = self._shared.get(layer)
        if self._network.integer and self._bits == WEIGHT_BITS:
            fitting, least = finest, weight_exponent(matrix.data)  # a chip's own reach −128
        elif shared and shared.exponent is not None:
            least = shared.exponent
        elif shared and term.source[1]:
            least = 0  # a loop of stock Processes has no step to spare for a shift
        scales = finest * np.exp2(np.maximum(exponents(fitting / finest), least))
        return self._synapse(layer, x, term, matrix, scales), np.resize(
            scales, len(unit)
        ) * scale / unit

    def _narrowed(self, x: str, signal: Signal, matrix: Any) -> tuple[str, float]:
        """Real values in as many bits as a synapse's 32-bit sums have room for, and their scale."""
        fan_in = int(np.bincount(matrix.indices, minlength=1).max(initial=1))
        limit = min(INT16_MAX, INT32_MAX // (128 * fan_in))
        if signal.kind != "dense" or signal.peak <= limit:
            return x, signal.scale
        name, shift = f"{x}.within{limit}", math.ceil(math.log2(signal.peak / limit))
        out = Signal(signal.width, "dense", -limit, limit, signal.scale * 2**shift)
        if name not in self.ops:
            self.integer_affine(name, {x: 2.0**-shift}, 0, out, "row scale")
        return name, out.scale

    def _synapse(self, layer: str, x: str, term: Term, matrix: Any, scales: Reals) -> str:
        if not matrix.nnz:  # a list of connections cannot be empty
            matrix = sparse.csr_array(([0.0], ([0], [0])), shape=matrix.shape)
        matrix.sum_duplicates()
        spare = 1 << WEIGHT_BITS - self._bits
        exact = matrix.data / scales[matrix.indices] / spare
        rows, layout = matrix.tocoo().row, self._network.channels[term.source[0]]
        channels = rows // term.window.taps if isinstance(term, Convolution) else rows % layout
        codes = balanced(exact, matrix.indices, channels, 128 // spare - 1)
        matrix.data = (codes * spare).astype(np.int8)
        name, size = f"{layer}.from.{x}", self._network.sizes[layer]
        while name in self.ops:  # two convolutions of one source
            name += "+"
        kind: type[Projection]
        constants: dict[str, Any]
        if isinstance(term, Convolution):
            kind, constants = Conv, Conv.tables(term.window, matrix.toarray(), term.groups)
        elif matrix.nnz < _SPARSE_UNDER * math.prod(matrix.shape):
            listed = {"starts": matrix.indptr, "targets": matrix.indices, "weights": matrix.data}
            kind, constants = Sparse, {key: int32(values) for key, values in listed.items()}
        else:
            kind, constants = Synapse, {"weights": matrix.toarray()}
        role = "one-to-one" if isinstance(term, Diagonal) else "synapse"
        return self.add(kind, name, [x], accumulator(size), role, bits=self._bits, **constants)

    def _decay(self, name: str, share: Reals) -> Int32s:
        exact = share * (1 << DECAY_BITS)
        if (
            not self._network.checked
            and (np.abs(np.rint(exact) - exact) > _DECAY_ERROR * exact).any()
        ):
            raise ConversionError(
                f"Layer {name} has a time constant of {1 / share[share > 0].min():,.0f} steps, "
                f"which a {DECAY_BITS}-bit decay misses by over {_DECAY_ERROR:.0%}. Raise --dt."
            )
        return int32(exact)


def _is_relay(p: Population) -> bool:
    """Whether it only passes its drive on."""
    stateless = (p.du == 1).all() and (p.dv == 1).all() and p.reset == "none"
    return bool(not p.spiking and stateless and not p.leak.any())
