"""Checking each integer layer against the float model, on the float model's own inputs."""

from collections.abc import Collection, Mapping

import numpy as np

from spikevox_neuro.converters.lowering.quantise import Floats
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.linear import Input, Output
from spikevox_neuro.ir.op import Op
from spikevox_neuro.ir.signals import Signal
from spikevox_neuro.models.model import LayerError
from spikevox_neuro.simulators.sim import SimBackend


def layer_errors(
    graph: Graph, samples: Mapping[str, Floats], saturating: Collection[str]
) -> list[LayerError]:
    """A layer is the ops that lead to one sampled signal from the sampled signals before it."""
    errors = []
    for name, op in graph.ops.items():
        if name in samples and op.inputs:
            layer = _layer(graph, op, samples)
            backend = SimBackend(layer, threads=1)
            inputs = {x: _clipped(samples[x], graph.signals[x]) for x in layer.inputs}
            (result,) = backend.feed(inputs, backend.new_state()).values()
            held = _clipped(samples[name], op.out)
            wanted = (held if name in saturating else samples[name]).astype(np.float64)
            size = max(np.sqrt(np.mean(wanted**2)), op.out.scale)
            error = np.sqrt(np.mean((result - wanted) ** 2)) / size
            beyond = np.abs(held - samples[name]) > op.out.scale
            errors.append(LayerError(name, float(error), float(beyond.mean())))
    return errors


def _layer(graph: Graph, last: Op, samples: Collection[str]) -> Graph:
    ops: dict[str, Op] = {}

    def include(op: Op) -> None:
        for name in op.inputs:
            if name in samples:
                ops.setdefault(name, Input(name=name, out=graph.signals[name]))
            elif name not in ops:
                include(graph.ops[name])
        ops[op.name] = op

    include(last)
    return Graph([*ops.values(), Output(name="result", inputs=(last.name,), out=last.out)])


def _clipped(values: Floats, signal: Signal) -> Floats:
    return np.clip(
        values, np.float32(signal.low * signal.scale), np.float32(signal.high * signal.scale)
    )
