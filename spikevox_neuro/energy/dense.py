"""A dense transformer's operations, counted from its sizes and each token's real position."""

from collections.abc import Mapping
from dataclasses import replace
from typing import get_args

from spikevox_neuro.defaults import Precision
from spikevox_neuro.ir.counts import Count, OpCount, Workload
from spikevox_neuro.models.shape import Projections, Shape

BYTES = {name: int(name.lstrip("intfp")) // 8 for name in get_args(Precision)}
"""Of a weight or a cached value, at each precision."""


def shape_workload(shape: Shape, context: float) -> Workload:
    """One token that attends to `context` positions, its own included.

    Its element-wise work is counted as cheaply as it could be done: GELU and exp are one look-up,
    and nothing is charged for rounding or saturation, which the integer graph does pay for.
    """
    d, q, heads = shape.width, shape.query_width, shape.heads
    norm = Count(adds=4 * d, multiplies=3 * d, lookups=1, weight_bytes=2 * d)
    rotated = shape.rotary * (q + shape.cache_width // 2)
    looked_up = 0 if shape.embedding else d
    ops = _projections(shape.embedding or {}, "embedding", "")
    if looked_up:
        row = d / max(d, shape.embedding_weights)
        ops.append(OpCount("emb", "embedding", "embedding", Count(weight_bytes=d), row))
    spans = [min(context, own.window or context) * (not own.taps) for own in shape.layers]
    for index, (layer, span) in enumerate(zip(shape.layers, spans, strict=True)):
        block, scores = f"blocks.{index}", heads * span
        hidden = max(inputs for inputs, _ in layer.projections.values())
        others = {
            "ln1": ("norm", norm),
            "att.rotation": ("attention", Count(adds=rotated, multiplies=2 * rotated)),
            "att.scores": (
                "attention",
                Count(macs=2 * q * span, state_bytes=shape.cache_width * span),
            ),
            "att.softmax": (
                "attention",
                Count(adds=3 * scores, lookups=scores, multiplies=q, divides=heads),
            ),
            "ln2": ("norm", norm),
            "gelu": ("activation", Count(lookups=hidden)),
            "sums": ("residual", Count(adds=2 * d)),
        }
        if layer.taps:  # its norm has no gain, and its activation is a rectifier
            others = {
                "ln": ("norm", Count(adds=3 * d, multiplies=2 * d, lookups=1)),
                "filter": ("filter", Count(macs=layer.taps * d, weight_bytes=layer.taps * d)),
                "past": ("filter", Count(state_bytes=(layer.taps + 2) * d)),
                "relu": ("activation", Count(adds=hidden)),
                "sum": ("residual", Count(adds=d)),
            }
        ops += _projections(layer.projections, block, f"{block}.", layer.experts)
        ops += [OpCount(f"{block}.{op}", block, *counted) for op, counted in others.items()]
    ops += [OpCount("ln_out", "head", "norm", norm), *_projections(shape.head, "head", "")]
    if shape.readout:
        ops.append(OpCount("readout", "head", "activation", Count(lookups=shape.readout)))
    read = int(sum(op.count.weight_bytes for op in ops))
    unread = int(sum(op.count.synapses - op.count.macs for op in ops if op.count.synapses))
    return Workload(
        ops=ops,
        weight_footprint=read + unread - looked_up + shape.embedding_weights,
        state_footprint=shape.cache_width * sum(spans),
        attended=sum(spans),
    )


def evaluated_densely(network: Workload) -> Workload:
    """A spiking network evaluated densely: every input is multiplied by every weight."""

    def dense(count: Count) -> Count:
        every = count.synapses
        return replace(count, acs=0, macs=every, weight_bytes=every, index_bytes=0)

    ops = [
        replace(op, count=dense(op.count), share_read=1) if op.count.synapses else op
        for op in network.ops
    ]
    return replace(network, ops=ops)


def at_precision(workload: Workload, precision: str) -> Workload:
    """An int8 model with its weights, cache and arithmetic at `precision`."""
    size = BYTES[precision]

    def wider(count: Count) -> Count:
        weights, state = size * count.weight_bytes, size * count.state_bytes
        return replace(count, weight_bytes=weights, state_bytes=state)

    return replace(
        workload,
        ops=[replace(op, count=wider(op.count)) for op in workload.ops]
        if size > 1
        else workload.ops,
        weight_footprint=size * workload.weight_footprint,
        state_footprint=size * workload.state_footprint,
        precision=precision,
    )


def _projections(
    sizes: Projections, block: str, prefix: str, experts: Mapping[str, int] | None = None
) -> list[OpCount]:
    ops = []
    for name, (n, m) in sizes.items():
        sets = (experts or {}).get(name, 1)
        count = Count(synapses=sets * n * m, macs=n * m, adds=m, weight_bytes=n * m + m)
        ops.append(OpCount(prefix + name, block, "synapse", count, 1 / sets))
    return ops
