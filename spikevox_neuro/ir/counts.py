"""Operations and memory traffic of a run, for any op or any tile of one."""

from collections.abc import Iterable
from dataclasses import dataclass
from operator import add

from spikevox_neuro.ir.activity import EVENTS, SPIKES, Activity
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.linear import Embed, Input, Output, Projection
from spikevox_neuro.ir.op import Op
from spikevox_neuro.ir.tiles import Tile, reads, whole

_INDEX_BYTES = 2


@dataclass(frozen=True)
class Count:
    """Totals over a run. Traffic assumes batch 1, with one byte for a constant or a weight."""

    synapses: float = 0
    """What a dense evaluation of the projections would multiply."""
    acs: float = 0
    macs: float = 0
    adds: float = 0
    """Element-wise adds, shifts and compares."""
    multiplies: float = 0
    lookups: float = 0
    divides: float = 0
    neuron_updates: float = 0
    """Channels computed, of any op."""
    spikes: float = 0
    """Single spikes fired."""
    weight_bytes: float = 0
    state_bytes: float = 0
    """Read and written: a recurrent state, or a transformer's cache."""
    index_bytes: float = 0
    """Addresses of the inputs that are not silent, written once and read once."""

    @property
    def operations(self) -> float:
        return self.acs + self.macs + self.adds + self.multiplies + self.lookups + self.divides

    def __add__(self, other: Count) -> Count:
        return Count(*map(add, vars(self).values(), vars(other).values(), strict=True))

    def __mul__(self, steps: float) -> Count:
        return Count(*(value * steps for value in vars(self).values()))

    def __truediv__(self, steps: float) -> Count:
        return Count(*(value / steps for value in vars(self).values()))


@dataclass(frozen=True)
class OpCount:
    name: str
    block: str
    role: str
    count: Count
    share_read: float = 1
    """The share of its weights that one token reads, on which a batch's saving depends."""


@dataclass(frozen=True)
class Workload:
    """What one token costs on average, op by op, and how much memory the model needs."""

    ops: list[OpCount]
    weight_footprint: int
    state_footprint: float
    wkv_channels: int = 0
    attended: float = 0
    """Positions that a token attends to, summed over layers."""
    precision: str = "int8"

    @property
    def total(self) -> Count:
        return total(op.count for op in self.ops)


def total(counts: Iterable[Count]) -> Count:
    return sum(counts, Count())


def count_tile(graph: Graph, tile: Tile, activity: Activity) -> Count:
    op = graph.ops[tile.op]
    if isinstance(op, Input | Output):
        return Count()
    inputs, size = graph.inputs_of(op), len(tile.channels)
    work, updates = op.work(inputs), size * activity.steps
    fires = op.out.is_spikes and not op.passes_on
    count = Count(
        adds=work.adds * updates,
        multiplies=work.multiplies * updates,
        lookups=work.lookups * updates,
        divides=work.divides * updates,
        neuron_updates=updates,
        spikes=activity.spikes(op.name, tile.channels) if fires else 0,
        weight_bytes=(op.varying_constants + isinstance(op, Embed)) * updates,
        state_bytes=2 * op.state_bytes * updates,
    )
    if not isinstance(op, Projection):
        return count
    x, ((source, rows),) = inputs[0], reads(graph, tile)
    each = op.fan_out(rows, tile.channels)
    events, reached = activity.events(source, rows), activity.total(EVENTS, source, rows, each)
    return count + Count(
        synapses=op.connections(rows, tile.channels) * activity.steps,
        acs=activity.total(SPIKES, source, rows, each) if x.is_spikes else 0,
        macs=0 if x.is_spikes else reached,
        weight_bytes=reached * op.bits / 8,
        index_bytes=0 if x.kind == "dense" else 2 * _INDEX_BYTES * events,
    )


def graph_workload(graph: Graph, activity: Activity) -> Workload:
    ops = list(graph.ops.values())
    counts = [count_tile(graph, whole(op), activity) / activity.steps for op in ops]
    matrices = sum(op.weights.size for op in ops if isinstance(op, Embed))
    matrices += sum(op.codes.size * op.bits // 8 for op in ops if isinstance(op, Projection))
    return Workload(
        ops=[
            OpCount(op.name, op.block, op.role, count, _share_read(op, count))
            for op, count in zip(ops, counts, strict=True)
        ],
        weight_footprint=matrices + sum(op.varying_constants * op.out.width for op in ops),
        state_footprint=sum(op.state_bytes * op.out.width for op in ops),
        wkv_channels=sum(op.out.width for op in ops if op.type_name == "wkv"),
    )


def _share_read(op: Op, count: Count) -> float:
    if isinstance(op, Projection):
        return min(1, count.weight_bytes * 8 / op.bits / max(1, count.synapses))
    return 1 / len(op.weights) if isinstance(op, Embed) else 1
