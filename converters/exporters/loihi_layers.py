"""An integer graph as Loihi's tools see it: layers of neurons, each with synapses and a bias.

Dendrites, delays, sum pools and transpositions are folded into the synapses, which changes no
result short of saturating a dendrite.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from spikevox_neuro.converters.drives import repeats
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.linear import Affine, Delay, Projection
from spikevox_neuro.ir.op import Op
from spikevox_neuro.ir.recurrent import DECAY_BITS, LIF, RELU, SIGMA, SUM_SHIFT, SigmaDelta, Soma
from spikevox_neuro.ir.windows import Conv, MaxPool, Pool, SumPool, Transpose, Window

Ints = NDArray[np.int64]

_MAX_SHIFT = 16
"""A 16-bit drive with so many bits of fraction still fits a 32-bit sum."""


@dataclass(frozen=True)
class Kernel:
    window: Window
    weights: Ints
    """[filter, channel of its group, y, x]."""
    groups: int

    @property
    def is_regular(self) -> bool:
        """Whether it is padded alike on both sides, as Lava's and PyTorch's convolutions are."""
        w = self.window
        spans = np.multiply(w.dilation, np.subtract(w.kernel, 1))
        sizes = (np.add(w.size, np.multiply(2, w.padding)) - spans - 1) // w.stride + 1
        return tuple(sizes) == w.out_size

    @property
    def matrix(self) -> Any:
        return self.window.unrolled(self.weights.reshape(len(self.weights), -1).T, self.groups)


@dataclass(frozen=True)
class Synapses:
    source: str
    lag: int
    """They read what the source sent so many steps ago."""
    weights: Any
    """A `Kernel`, or a sparse array [input, output]."""

    @property
    def matrix(self) -> Any:
        own = self.weights.matrix if isinstance(self.weights, Kernel) else self.weights
        return sparse.csr_array(own, dtype=np.int64)

    @property
    def values(self) -> Ints:
        own = self.weights
        return np.asarray(own.weights if isinstance(own, Kernel) else own.data)

    def scaled(self, gains: Ints) -> Synapses:
        own = self.weights
        if isinstance(own, Kernel) and repeats(gains, filters := len(own.weights)):
            weights = own.weights * gains[:filters, None, None, None]
            return replace(self, weights=replace(own, weights=weights))
        return replace(self, weights=self.matrix @ sparse.diags_array(gains, dtype=np.int64))


@dataclass(frozen=True)
class Layer:
    """The neurons' input is bias + Σ synapses + ((fraction + Σ fine) >> shift), or else `wire`."""

    neurons: Soma
    bias: Ints
    synapses: tuple[Synapses, ...] = ()
    fine: tuple[Synapses, ...] = ()
    """Those whose weights are fractions of the neurons' unit, as for real-valued inputs."""
    fraction: Ints | int = 0
    shift: int = 0
    wire: str | None = None


def layer_of(graph: Graph, op: Op) -> Layer | None:
    """None for an op that is no layer of neurons."""
    zeros = np.zeros(op.out.width, np.int64)
    if isinstance(op, MaxPool) and op.out.kind == "binary":
        return Layer(_any_spike(op), zeros, (_folded(graph, op.inputs[0], _pool_kernel(op)),))
    if not isinstance(op, Soma):
        return None
    drive = graph.ops[op.inputs[0]]
    if not isinstance(drive, Affine) or not _is_dendrite(graph, drive):
        return Layer(op, zeros, wire=drive.name)
    shift = int(drive.shift.max())
    finer, one = 1 << shift - drive.shift.astype(np.int64), 1 << shift
    whole, fine, bias = [], [], drive.bias * finer
    for x, gains in zip(drive.inputs, drive.gain * finer, strict=True):
        for own, gain in _summands(graph, x, gains):
            if (gain % one).any():
                fine.append(own.scaled(gain))
            else:
                whole.append(own.scaled(gain >> shift))
    return Layer(op, bias >> shift, tuple(whole), tuple(fine), bias % one, shift)


def synapses_of(graph: Graph, op: Projection) -> Synapses:
    if not isinstance(op, Conv):
        return _folded(graph, op.inputs[0], sparse.csr_array(op.matrix, dtype=np.int64))
    weights = op.kernel.T.reshape(op.per_place, -1, *op.window.kernel).astype(np.int64)
    return _folded(graph, op.inputs[0], Kernel(op.window, weights, int(op.groups[0])))


def is_at_rest(op: SigmaDelta) -> bool:
    """Whether it stays as it is until it is sent something."""
    if op.mode == SIGMA:
        return True
    active = np.maximum(0, op.first_sum + (op.bias << SUM_SHIFT)) * (op.mode == RELU)
    return bool((np.abs(active - op.first_level) < np.maximum(1, op.threshold << SUM_SHIFT)).all())


def are_disjoint(parts: Sequence[Synapses]) -> bool:
    """Whether one source's synapses join no two neurons twice, with different lags."""
    return len(parts) == 1 or bool(reduce(add, (1 * (p.matrix != 0) for p in parts)).max() <= 1)


def with_delays(parts: Sequence[Synapses]) -> tuple[Any, Any]:
    """Disjoint synapses as a sparse array of weights and one of lags."""
    matrices = [part.matrix for part in parts]
    lags = ((matrix != 0) * part.lag for matrix, part in zip(matrices, parts, strict=True))
    return reduce(add, matrices), reduce(add, lags)


def _is_dendrite(graph: Graph, op: Affine) -> bool:
    """A language model's affine ops saturate on purpose, and have other roles."""
    alone = len(graph.readers[op.name]) == 1
    return op.role == "dendrite" and alone and bool(op.shift.max() <= _MAX_SHIFT)


def _summands(graph: Graph, x: str, gains: Ints) -> Iterator[tuple[Synapses, Ints]]:
    """gains · x as a sum of synapses, each with its gains."""
    op = graph.ops[x]
    if isinstance(op, Projection):
        yield synapses_of(graph, op), gains
    elif isinstance(op, Affine) and _is_partial_sum(graph, op):
        for source, own in zip(op.inputs, op.gain, strict=True):
            yield from _summands(graph, source, gains * own)
    else:
        yield _folded(graph, x, sparse.eye_array(len(gains), dtype=np.int64)), gains


def _is_partial_sum(graph: Graph, op: Affine) -> bool:
    exact = not op.shift.any() and not op.bias.any()
    return _is_dendrite(graph, op) and exact and op.out.bits == 32


def _folded(graph: Graph, x: str, weights: Any) -> Synapses:
    """The synapses that read x, traced back through what only moves or adds values."""
    lag, seen = 0, set()
    while x not in seen:  # delays alone can form a loop
        seen.add(x)
        op = graph.ops[x]
        if isinstance(op, Delay):
            lag += 1
        elif isinstance(op, SumPool) and (wider := _through_pool(op, weights)):
            weights = wider
        elif isinstance(op, SumPool) or (isinstance(op, Transpose) and sparse.issparse(weights)):
            weights = op.matrix @ Synapses(x, lag, weights).matrix
        else:
            break
        x = op.inputs[0]
    return Synapses(x, lag, weights)


def _through_pool(pool: SumPool, kernel: Any) -> Kernel | None:
    """After a pool that tiles its map, a kernel with each tap repeated over a tile."""
    if not isinstance(kernel, Kernel):
        return None
    before, after = pool.window, kernel.window
    covered = tuple(np.multiply(before.out_size, before.stride))
    tiles = before.kernel == before.stride and before.padding == (0, 0)
    if not tiles or {before.dilation, after.dilation} != {(1, 1)} or after.size != before.out_size:
        return None
    if covered != before.size and (after.padding != (0, 0) or not kernel.is_regular):
        return None  # what the pool leaves over would take the place of the padding
    (down, across), paths = before.stride, (after.kernel, after.stride, after.padding)
    taps, stride, padding = ((y * down, x * across) for y, x in paths)
    window = replace(after, size=before.size, kernel=taps, stride=stride, padding=padding)
    return Kernel(window, kernel.weights.repeat(down, 2).repeat(across, 3), kernel.groups)


def _pool_kernel(op: Pool) -> Kernel:
    window = op.window
    return Kernel(window, np.ones((window.channels, 1, *window.kernel), np.int64), window.channels)


def _any_spike(op: Op) -> LIF:
    """Neurons without memory that fire at any input, which is the largest of binary spikes."""
    zeros, whole = np.zeros(op.out.width, np.int32), 1 << DECAY_BITS
    du, dv = zeros + whole - 1, zeros + whole
    return LIF(
        name=op.name, inputs=op.inputs, out=op.out, du=du, dv=dv, bias=zeros, threshold=zeros
    )
