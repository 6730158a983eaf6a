"""Holding a graph's weights in fewer bits, with no retraining."""

from dataclasses import replace

import numpy as np

from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.linear import WEIGHT_BITS, Projection, Sparse, Synapse
from spikevox_neuro.ir.op import Op
from spikevox_neuro.ir.signals import INT32_MAX, Signal


def narrowed(graph: Graph, bits: int) -> Graph:
    """Round each weight to its top `bits` bits. Every scale stays, so nothing else changes."""
    return Graph(
        _rounded(op, graph.inputs_of(op)[0], bits) if isinstance(op, Synapse | Sparse) else op
        for op in graph.ops.values()
    )


def _rounded(op: Synapse | Sparse, x: Signal, bits: int) -> Op:
    if bits >= op.bits:
        return op
    step, every = 1 << WEIGHT_BITS - bits, np.arange(256, dtype=np.uint8).view(np.int8)

    def by(whole: np.ufunc) -> Projection:
        table = np.minimum(whole(every / step) * step, 128 - step).astype(op.weights.dtype)
        return replace(op, bits=bits, weights=table[op.weights])

    nearest = by(np.rint)
    # An input is as wide as its sums allow, and rounding up can carry them just past 32 bits.
    return nearest if nearest.reach * x.peak <= INT32_MAX else by(np.trunc)
