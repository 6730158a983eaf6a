"""Making every synapse accumulate-only, with no retraining.

Each graded input is divided by a threshold set anew for every token and sent as signed bitwise
spikes. The sums are multiplied by the threshold afterwards, once for each output.
"""

from collections.abc import Iterator
from dataclasses import replace

from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.linear import Synapse
from spikevox_neuro.ir.nonlinear import LEVEL_BITS, Encode, Product, Threshold
from spikevox_neuro.ir.op import Op
from spikevox_neuro.ir.signals import INT16_MAX, Signal

_MAX_COUNT = 127
"""The largest count: seven bit planes."""


def spike_coded(graph: Graph, levels: float) -> Graph:
    """`levels` is the mean size of a count: more levels cost spikes and lose less."""
    coded = [
        op
        for op in graph.ops.values()
        if isinstance(op, Synapse) and not graph.inputs_of(op)[0].is_spikes
    ]
    kept_home = {op.inputs[0] for op in coded}
    renamed = {op.name: f"{op.name}.scaled" for op in coded}
    ops: list[Op] = []
    for op in graph.ops.values():
        if op.name in renamed:
            ops += _coded(op, graph.inputs_of(op)[0], renamed[op.name], levels)
        else:
            out = replace(op.out, kind="dense") if op.name in kept_home else op.out
            ops.append(replace(op, out=out, inputs=tuple(renamed.get(x, x) for x in op.inputs)))
    return Graph(ops)


def _coded(synapse: Op, x: Signal, result: str, levels: float) -> Iterator[Op]:
    (source,) = synapse.inputs
    threshold = Threshold(
        name=f"{synapse.name}.threshold",
        inputs=(source,),
        out=Signal(1, "dense", 0, INT16_MAX, x.scale),
        block=synapse.block,
        role="spike coding",
        levels=round(levels * (1 << LEVEL_BITS)),
        most=_MAX_COUNT,
    )
    spikes = Encode(
        name=f"{synapse.name}.spikes",
        inputs=(source, threshold.name),
        out=Signal(x.width, "bitwise", -_MAX_COUNT if x.low else 0, _MAX_COUNT),
        block=synapse.block,
        role="spike coding",
    )
    yield from (threshold, spikes)
    yield replace(synapse, inputs=(spikes.name,), out=replace(synapse.out, scale=1.0))
    yield Product(
        name=result,
        inputs=(synapse.name, threshold.name),
        out=synapse.out,
        block=synapse.block,
        role="spike coding",
        shift=0,
    )
