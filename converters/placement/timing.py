"""How long steps take: as long as the busiest core or link, and then a barrier."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from spikevox_neuro.converters.placement.ledger import Ledger, Reals
from spikevox_neuro.converters.placement.mesh import Ints
from spikevox_neuro.converters.placement.packing import Placement
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.tiles import HOST
from spikevox_neuro.profiles.estimate import Estimate
from spikevox_neuro.profiles.hardware import Figure

CAUSES = ("synapses", "neurons", "host", "links", "chip links", "barriers")
"""A core's synapses take in messages while its neurons update, fire and send."""

_VALUES_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class TokenTiming:
    """Means over a run. The causes are those of the upper end."""

    token_ns: Estimate
    """From one token to the next."""
    latency_ns: Estimate
    """From a token to its output."""
    shares: dict[str, float] = field(default_factory=dict)
    """The share of the time for which each cause holds the others up."""
    bottleneck: str | None = None


@dataclass(frozen=True)
class _Loads:
    """ns of work [row, counter]. A row is a worker, in one stage or in all."""

    matrix: Any
    workers: Ints
    edges: list[int]
    """The rows from each edge to the next work at the same time."""


class Clock:
    """A worker is the synapses of a core, its neurons, the host or a link, numbered so."""

    def __init__(self, ledger: Ledger, placement: Placement) -> None:
        self._ledger, self._cores, self._mesh = ledger, len(placement.cores), placement.mesh
        self._hardware = placement.hardware
        self._causes = np.concatenate(
            [np.repeat([0, 1, 2], [self._cores, self._cores, 1]), 3 + self._mesh.leaves_chip()]
        )
        self._routers = len({slot // self._mesh.per_router for slot in placement.slots})
        sent = ledger.entries["message"]
        self._crossings = self._mesh.paths(*ledger.ends(placement))
        route, link = self._crossings
        self.links = sparse.csr_array(
            (sent.amounts[route], (link, sent.counters[route])),
            shape=(len(self._mesh.leaves_chip()), len(ledger.counter_stages)),
        )
        """Messages [link, counter]."""
        self._timed = not placement.cores or self._hardware.events_ns is not None
        self._loads = [self._loads_at(upper) for upper in (False, True)] if self._timed else []

    def timings(self, readings: Reals) -> tuple[TokenTiming, TokenTiming]:
        """Generation, where a token passes the stages alone, and prefill, where all stages work."""
        if not self._timed:
            unknown = Estimate(unpriced=frozenset(["events_ns"]))
            return TokenTiming(unknown, unknown), TokenTiming(unknown, unknown)
        ledger, steps = self._ledger, readings.shape[1]
        alone = self._timing([own[0] for own in self._loads], readings, sum(ledger.barriers))
        # In a pipeline, stage s has the token that came s steps ago.
        lagged = (np.arange(steps) - ledger.counter_stages[:, None]) % steps
        readings = np.take_along_axis(readings, lagged, axis=1)
        step = self._timing([own[1] for own in self._loads], readings, max(ledger.barriers))
        token_ns = step.token_ns * ledger.loop_stages
        if token_ns.high > alone.token_ns.high:  # feedback leaves nothing to overlap
            return alone, alone
        return alone, TokenTiming(
            token_ns, step.token_ns * ledger.stages, step.shares, step.bottleneck
        )

    def _timing(self, ends: list[_Loads], readings: Reals, barriers: int) -> TokenTiming:
        low, high = (self._holding_up(loads, readings) for loads in ends)
        waits = self._barrier_ns() * barriers
        time = Estimate(float(low.sum()), float(high.sum())) + waits
        by_cause = np.bincount(self._causes, high, len(CAUSES))
        by_cause[-1] = waits.high
        if not time.high:
            return TokenTiming(time, time)
        cause = int(by_cause.argmax())
        worker = int((high * (self._causes == cause)).argmax())
        shares = dict(zip(CAUSES, (by_cause / time.high).tolist(), strict=True))
        return TokenTiming(time, time, shares, self._describe(CAUSES[cause], worker))

    def _holding_up(self, loads: _Loads, readings: Reals) -> Reals:
        """For each worker, the mean ns per token for which it is the busiest."""
        held, steps = np.zeros(len(self._causes)), readings.shape[1]
        chunk = max(1, _VALUES_AT_ONCE // max(1, len(loads.workers)))
        for start in range(0, steps, chunk):
            busy = loads.matrix @ readings[:, start : start + chunk]
            for first, last in pairwise(loads.edges):
                own = busy[first:last]
                np.add.at(held, loads.workers[first + own.argmax(axis=0)], own.max(axis=0))
        return np.asarray(held / steps)

    def _loads_at(self, upper: bool) -> tuple[_Loads, _Loads]:
        def ns(time: Figure | None) -> float:
            return time.at(upper) if time else 0

        times, host, ledger = self._hardware.events_ns, 2 * self._cores, self._ledger
        parts = []
        for name, entries in ledger.entries.items():
            time = (
                self._hardware.processor.op_ns if name == "host_op" else getattr(times, name, None)
            )
            first = 0 if name in ("synaptic_op", "message_in") else self._cores
            workers = np.where(entries.sites == HOST, host, first + entries.sites)
            costs = entries.amounts * ns(time) * ((entries.sites != HOST) | (name != "message_in"))
            parts.append((workers, entries.counters, costs))
        if times:
            (route, link), sent, hop = self._crossings, ledger.entries["message"], times.hop
            each = np.where(self._mesh.leaves_chip(), ns(times.chip_hop or hop), ns(hop))[link]
            if times.back_pressure and times.back_pressure.value:
                # A message that waits for its core backs up through every router on its way.
                taking = ns(times.message_in) + ns(times.synaptic_op) * ledger.fan_outs[route]
                each = np.maximum(each, taking / (np.bincount(route)[route] + 1))
            parts.append((host + 1 + link, sent.counters[route], sent.amounts[route] * each))
        workers, counters, costs = map(np.concatenate, zip(*parts, strict=True))

        def loads(stages: Ints) -> _Loads:
            keys, rows = np.unique(stages * len(self._causes) + workers, return_inverse=True)
            shape = len(keys), len(ledger.counter_stages)
            edges = np.unique(keys // len(self._causes), return_index=True)[1].tolist()
            matrix = sparse.csr_array((costs, (rows, counters)), shape=shape)
            return _Loads(matrix, keys % len(self._causes), [*edges, len(keys)])

        return loads(ledger.counter_stages[counters]), loads(np.zeros(len(counters), np.int64))

    def _barrier_ns(self) -> Estimate:
        """At the upper end, it has to cross the grid of chips one chip after another."""
        times = self._hardware.events_ns
        if times is None:
            return Estimate()
        barrier, mesh = times.barrier_among(self._routers), self._mesh
        return Estimate(
            barrier.at(upper=False),
            barrier.at(upper=True) * (mesh.chips_across + mesh.chips_down - 1),
        )

    def _describe(self, cause: str, worker: int) -> str:
        if cause in ("synapses", "neurons"):
            return f"{cause}, most of all on core {worker % self._cores}"
        if cause.endswith("links"):
            return f"{cause}, most of all {self._mesh.describe(worker - 2 * self._cores - 1)}"
        return f"the {cause}"


_PREPARED: WeakKeyDictionary[Placement, tuple[Ledger, Clock]] = WeakKeyDictionary()


def ledger_and_clock(graph: Graph, placement: Placement) -> tuple[Ledger, Clock]:
    """Kept with the placement, so that pricing one more run only reads its counters."""
    if placement not in _PREPARED:
        ledger = Ledger(graph, placement)
        _PREPARED[placement] = ledger, Clock(ledger, placement)
    return _PREPARED[placement]
