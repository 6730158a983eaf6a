"""Tiles of a graph packed into flat arrays for the interpreter.

`sim` packs the whole graph; each Lava Process packs only its own tiles.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.ir.graph import Graph, membrane_of
from spikevox_neuro.ir.linear import Input, Projection
from spikevox_neuro.ir.op import Int32s, Op
from spikevox_neuro.ir.recurrent import LIF
from spikevox_neuro.ir.tiles import Tile, reads
from spikevox_neuro.simulators.kernels import instruction
from spikevox_neuro.simulators.kernels.compiling import Array
from spikevox_neuro.simulators.kernels.execute import OP_CODES
from spikevox_neuro.simulators.kernels.vectors import CACHE_LINE

_TALLY_MODES = {"count": instruction.TALLY_COUNTS, "bitwise": instruction.TALLY_BITS}
_NOWHERE = (0, 0, 0, 0)


@dataclass(frozen=True)
class Listing:
    """Instructions, and where they keep each signal."""

    instructions: Array
    ends: dict[str, int]
    """For each op, the index after its last instruction. Feedback is latched after them all."""
    slots: dict[str, int]
    width: int
    """Integers of signal memory needed for each step."""


class Program:
    """Whoever runs tiles that sum only some inputs must clear the signals before each step."""

    def __init__(self, graph: Graph, tiles: Sequence[Tile]) -> None:
        order = {name: index for index, name in enumerate(graph.ops)}
        self.graph = graph
        self.tiles = sorted(tiles, key=lambda tile: order[tile.op])
        ops = [graph.ops[tile.op] for tile in self.tiles]
        for op in dict.fromkeys(ops):
            _check_runnable(graph, op)
        pairs = list(zip(ops, self.tiles, strict=True))
        channels = [
            [_cut(value, tile.channels) for _, value in op.constants("channels")]
            for op, tile in pairs
        ]
        # Equal tables are kept once, which lets them stay in the cache.
        owners = [op.table_key or op.name for op in ops]
        tables = {
            owner: [value for _, value in op.constants("table")]
            for owner, op in zip(owners, ops, strict=True)
        }
        matrices = [
            [_cut(value, tile.channels, tile.rows) for _, value in op.constants("matrix")]
            for op, tile in pairs
        ]
        self.constants, offsets = _packed([*channels, *tables.values()], np.int32)
        table_at = dict(zip(tables, offsets[len(ops) :], strict=False))
        self._channels_at, self._table_at = offsets[: len(ops)], [table_at[o] for o in owners]
        self.weights, self._matrix_at = _packed(matrices, np.int8)
        self._state_at = _offsets(op.state_words * len(tile.channels) for op, tile in pairs)
        self._tally_at = _offsets(
            0 if op.out.kind == "dense" else 2 * len(tile.channels) for op, tile in pairs
        )
        self.state_size, self.tally_size = self._state_at[-1], self._tally_at[-1]

    def listing(self, keep: Collection[str], count: bool = True) -> Listing:
        """Instructions that leave the signals in `keep` intact, and reuse the memory of others."""
        slots, width = self._allocate(keep)
        rows, latches, ends = [], [], {}

        def place(name: str, channels: range) -> tuple[int, int, int, int]:
            return slots[name], self.graph.signals[name].width, channels.start, len(channels)

        for index, tile in enumerate(self.tiles):
            op = self.graph.ops[tile.op]
            y = place(op.name, tile.channels)
            sources = [place(name, channels) for name, channels in reads(self.graph, tile)]
            scalars = [value for _, value in op.constants("scalar")]
            if isinstance(op, LIF):
                sources.append(place(membrane_of(op), tile.channels))
            if isinstance(op, Projection):
                partial = tile.rows is not None  # partial sums add to what is there
                scalars = [partial, self.graph.inputs_of(op)[0].peak]
            operands = (
                *(y, *sources, _NOWHERE, _NOWHERE)[:3],
                *(op.out.low, op.out.high),
                *(self._channels_at[index], self._table_at[index], self._matrix_at[index]),
                *(self._state_at[index], *scalars, 0, 0)[:3],
            )
            if op.name in self.graph.feedback:
                rows.append((instruction.RECALL, *operands))
                latches.append((instruction.LATCH, *operands))
            elif not isinstance(op, Input):
                rows.append((OP_CODES[op.type_name], *operands))
            if count and op.out.kind != "dense":
                mode = _TALLY_MODES.get(op.out.kind, instruction.TALLY_EVENTS)
                rows.append((instruction.TALLY, *operands[:-3], self._tally_at[index], mode, 0))
            ends[op.name] = len(rows)
        return Listing(np.array(rows + latches, instruction.INSTRUCTION), ends, slots, width)

    def add_tallies(self, tallies: NDArray[np.int64], totals: dict[str, NDArray[np.int64]]) -> None:
        """Move this program's counts into per-signal totals, and clear them."""
        for tile, start in zip(self.tiles, self._tally_at, strict=False):
            signal = self.graph.signals[tile.op]
            if signal.kind != "dense":
                counted = tallies[start : start + 2 * len(tile.channels)].reshape(2, -1)
                total = totals.setdefault(tile.op, np.zeros((2, signal.width), np.int64))
                own = _cut(total, tile.channels)
                own += counted if signal.kind in _TALLY_MODES else counted[0]
        tallies[:] = 0

    def _allocate(self, keep: Collection[str]) -> tuple[dict[str, int], int]:
        """Give each signal a slot, reusing those of equal width that nothing will read again."""
        graph = self.graph
        touched = []
        for tile in self.tiles:
            op = graph.ops[tile.op]
            touched.append([op.name, *op.inputs, *[membrane_of(op)] * isinstance(op, LIF)])
        last_use = {name: index for index, names in enumerate(touched) for name in names}
        # Inputs are written before the first instruction, and feedback is read after the last.
        early = [name for name in graph.inputs if name in last_use]
        pinned = {*keep, *early, *(graph.ops[name].inputs[0] for name in graph.feedback)}
        slots: dict[str, int] = {}
        free: dict[int, list[int]] = {}
        width = 0
        for index, names in enumerate(touched):
            for name in [*early, *names]:
                if name not in slots:
                    size = graph.signals[name].width
                    reused = free.get(size)
                    slots[name] = reused.pop() if reused else width
                    width = max(width, slots[name] + size)
            for name in dict.fromkeys(names):
                if last_use[name] == index and name not in pinned:
                    free.setdefault(graph.signals[name].width, []).append(slots[name])
        return slots, width


def signal_in(memory: Int32s, slot: int, width: int, steps: int) -> Int32s:
    """The view [step, channel] of a signal in a program's signal memory."""
    return memory[slot * steps : (slot + width) * steps].reshape(steps, width)


def aligned_zeros(size: int, dtype: type) -> Array:
    """Zeros that begin on a cache line, so that a vector does not have to be read from two."""
    zeros: Array = np.zeros(size + CACHE_LINE, dtype)
    return zeros[-zeros.ctypes.data % CACHE_LINE // zeros.itemsize :][:size]


def _check_runnable(graph: Graph, op: Op) -> None:
    """Refuse an op that would otherwise be skipped, cut short or left out of the counts."""
    op.require(isinstance(op, Input) or op.type_name in OP_CODES, "has no kernel")
    # A LIF's membrane takes the place of an input, and a projection has no room but for `bits`.
    sources = instruction.MAX_SOURCES - isinstance(op, LIF)
    scalars = 1 if isinstance(op, Projection) else instruction.MAX_SCALARS
    for kind, given, room in (
        ("inputs", len(op.inputs), sources),
        ("scalars", len([*op.constants("scalar")]), scalars),
    ):
        op.require(given <= room, f"has {given} {kind}; its instruction holds {room}")
    op.work(graph.inputs_of(op))


def _cut(array: Array, channels: range, rows: range | None = None) -> Array:
    array = array[..., channels.start : channels.stop]
    return array if rows is None else array[rows.start : rows.stop]


def _offsets(sizes: Iterable[int]) -> list[int]:
    return [0, *np.cumsum(list(sizes), dtype=np.int64).tolist()]


def _packed(groups: list[list[Array]], dtype: type) -> tuple[Array, list[int]]:
    """All arrays end to end, and where each group begins."""
    flat = [np.zeros(0, dtype), *(array.ravel() for group in groups for array in group)]
    offsets = _offsets(sum(a.size for a in group) for group in groups)
    return np.concatenate(flat, out=aligned_zeros(offsets[-1], dtype)), offsets
