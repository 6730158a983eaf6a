"""How a chip runs each op, and whether the op's values fit the chip's widths."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from spikevox_neuro.converters.placement.packing import Placement
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.linear import Projection
from spikevox_neuro.ir.op import Op
from spikevox_neuro.ir.signals import Signal
from spikevox_neuro.ir.windows import Conv
from spikevox_neuro.profiles.hardware import Hardware

RunsOn = Literal["stock", "microcode", "host"]


@dataclass(frozen=True)
class OpSupport:
    """Bits, with the sign, are of a synapse's sums, and of any other op's values and state."""

    runs_on: RunsOn
    bits: int
    """Enough for any input in range."""
    chip_bits: int | None
    """None on the host, or if the profile does not say."""
    fits: bool | None
    seen_bits: int | None
    """What a synapse's sums needed in the steps that were watched."""


def op_support(
    graph: Graph, placement: Placement, peaks: Mapping[str, int] | None = None
) -> dict[str, OpSupport]:
    """`peaks` are the largest sums of a run, by synapse."""
    widths, found = placement.hardware.limits(["accumulator_bits", "state_bits"]), {}
    for name, op in graph.ops.items():
        runs_on = "host" if name in placement.on_host else _on_a_core(graph, op, placement.hardware)
        if isinstance(op, Projection):
            bits, limit = _signed(_largest_sum(op, *graph.inputs_of(op))), "accumulator_bits"
        else:
            # A dendrite is only its neuron's input, whatever its partial sums are declared to hold.
            held = (
                graph.inputs_of(graph.ops[graph.wiring[name]])[0]
                if name in graph.wiring
                else op.out
            )
            bits, limit = max(min(op.out.bits, held.bits), op.state_bits), "state_bits"
        chip_bits = None if runs_on == "host" else widths.get(limit)
        fits = bits <= chip_bits if chip_bits else None
        seen = _signed(peaks[name]) if peaks and name in peaks else None
        found[name] = OpSupport(runs_on, bits, chip_bits, fits, seen)
    return found


def _on_a_core(graph: Graph, op: Op, hardware: Hardware) -> RunsOn:
    assert hardware.cores is not None
    stock = (hardware.cores.stock_ops or hardware.cores.ops).value
    neuron = graph.ops[graph.wiring.get(op.name, op.name)]
    return "stock" if {op.type_name, op.stand_in, neuron.type_name} & {*stock} else "microcode"


def _largest_sum(op: Projection, x: Signal) -> int:
    if x.low:
        return op.reach * x.peak
    weights = op.kernel if isinstance(op, Conv) else op.matrix
    totals, sizes = weights.sum(axis=0, dtype=np.int64), abs(weights.astype(np.int16)).sum(axis=0)
    return int((sizes + np.abs(totals)).max()) // 2 * x.high  # the weights of one sign


def _signed(peak: int) -> int:
    return peak.bit_length() + 1
