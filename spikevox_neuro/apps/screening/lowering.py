"""A small feed-forward classifier as an integer graph: one step is one decision."""

import math
from collections.abc import Sequence

import numpy as np

from spikevox_neuro.converters.lowering.layers import LayerBuilder
from spikevox_neuro.converters.lowering.quantise import Floats
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.signals import Kind, Signal

Layer = tuple[Floats, Floats]
"""Weights [output, input] and biases. A rectifier stands between two layers."""

REACH = 4
"""Inputs are standard scores, and lie within this far of 0."""
_MOST = 127


def lower_classifier(layers: Sequence[Layer], examples: Floats, levels: int | None) -> Graph:
    """With `levels`, a value of typical size is that many spikes; without, it is a dense byte.

    `examples` set each layer's step. Steps are powers of two, so only a dense synapse multiplies.
    """
    names = [*(f"hidden{index}" for index in range(1, len(layers))), "head"]
    weights, hidden, x = dict[str, Floats](), [], examples
    for name, (matrix, bias) in zip(names, layers, strict=True):
        weights |= {f"{name}.weight": matrix, f"{name}.bias": bias}
        sums = x @ matrix.T + bias
        x = np.maximum(sums, 0)
        hidden.append(_rectified(x, levels))
    b = LayerBuilder(weights, {"head": float(np.abs(sums).max())}, shifts_only=True)
    b.block = "classifier"
    steps = levels or 16
    kind: Kind = "count" if levels else "dense"
    signal = Signal(examples.shape[1], kind, -REACH * steps, REACH * steps, 1 / steps)
    source = b.input("features", signal)
    for name, out in zip(names, [*hidden[:-1], None], strict=True):
        source = b.projection(name, source, out)
    b.output("logits", source)
    return b.graph()


def _rectified(values: Floats, levels: int | None) -> Signal:
    width, peak = values.shape[1], max(float(values.max()), 1e-6)
    if not levels:
        return Signal(width, "dense", 0, _MOST, 2.0 ** math.ceil(math.log2(peak / _MOST)))
    typical = max(float(values.sum()), 1e-6) / max(1, int(np.count_nonzero(values)))
    step = 2.0 ** round(math.log2(typical / levels))
    return Signal(width, "count", 0, min(_MOST, math.ceil(peak / step)), step)
