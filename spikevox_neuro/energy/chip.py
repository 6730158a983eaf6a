"""Events, time and energy of a placed graph."""

from collections import defaultdict
from dataclasses import dataclass, field, fields

import numpy as np

from spikevox_neuro.converters.placement.ledger import Ledger, Reals
from spikevox_neuro.converters.placement.mesh import Ints
from spikevox_neuro.converters.placement.packing import Placement
from spikevox_neuro.converters.placement.timing import TokenTiming, ledger_and_clock
from spikevox_neuro.energy.pricing import with_memory_pj
from spikevox_neuro.ir.activity import Activity
from spikevox_neuro.ir.counts import Count, Workload, count_tile
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.tiles import HOST
from spikevox_neuro.profiles.estimate import Estimate, priced
from spikevox_neuro.profiles.hardware import EventPrices, Processor

_PJ_PER_WATT_NS = 1e3


@dataclass
class Events:
    """What cores do, under the names of the profile's prices."""

    synaptic_op: float = 0
    neuron_access: float = 0
    neuron_update: float = 0
    spike: float = 0
    message: float = 0
    hop: float = 0
    chip_hop: float = 0


@dataclass(frozen=True)
class ChipCost:
    """Means for one token."""

    events: dict[int, Events]
    """By site. The host's are only the messages that it sends."""
    counts: dict[int, Count]
    energy_pj: dict[str, Estimate]
    """By cause: each kind of event, the host, and static power while generating."""
    stages: int
    generation: TokenTiming
    prefill: TokenTiming
    prefill_static_pj: Estimate = field(default_factory=Estimate)
    link_messages: Reals = field(default_factory=lambda: np.zeros(0))
    timed_steps: int = 0
    """How many of the run's own steps were timed; with none, its mean step was."""

    @property
    def latency_ns(self) -> Estimate:
        return self.generation.latency_ns

    @property
    def hops(self) -> float:
        return float(self.link_messages.sum())


def events_pj(events: Events, prices: EventPrices) -> dict[str, Estimate]:
    price = dict(prices) | {"chip_hop": prices.chip_hop or prices.hop}
    return {f.name: priced(getattr(events, f.name), price[f.name], f.name) for f in fields(events)}


def chip_cost(
    graph: Graph, placement: Placement, activity: Activity, workload: Workload
) -> ChipCost:
    hardware, (ledger, clock) = placement.hardware, ledger_and_clock(graph, placement)
    counts: dict[int, Count] = defaultdict(Count)
    for tile in placement.tiles:
        counts[tile.site] += count_tile(graph, tile, activity)
    per_token = {site: count / activity.steps for site, count in counts.items()}
    means = ledger.means(activity)
    by_site = _events(ledger, placement, means)
    steps = ledger.steps(activity)
    generation, prefill = clock.timings(steps)
    energy = events_pj(Events(*by_site.sum(axis=0).tolist()), hardware.events_pj)
    energy["host"] = with_memory_pj(per_token[HOST], workload, hardware.processor)
    energy["static"] = _static_pj(placement, generation.token_ns)
    return ChipCost(
        events={site: Events(*row) for site, row in enumerate(by_site.tolist(), HOST)},
        counts=per_token,
        energy_pj=energy,
        stages=ledger.stages,
        generation=generation,
        prefill=prefill,
        prefill_static_pj=_static_pj(placement, prefill.token_ns),
        link_messages=clock.links @ means,
        timed_steps=steps.shape[1] if activity.sample else 0,
    )


def _events(ledger: Ledger, placement: Placement, means: Reals) -> Reals:
    """[site, kind of event], from the host on. Every neuron is counted as active in every step."""
    entries = ledger.entries
    within, between = placement.mesh.hops(*ledger.ends(placement))
    sites = len(placement.cores) + 1

    def by_site(name: str, times: Ints | int = 1) -> Reals:
        own = entries[name]
        return np.bincount(own.sites - HOST, own.means(means) * times, sites).astype(np.float64)

    events = map(by_site, ("synaptic_op", "neuron", "neuron", "spike", "message"))
    return np.column_stack([*events, by_site("message", within), by_site("message", between)])


def _static_pj(placement: Placement, time_ns: Estimate) -> Estimate:
    """From powering only the cores in use, up to powering their whole chips."""
    cores = placement.hardware.cores
    if cores is None or not placement.cores:
        return Estimate()
    watts = priced(_PJ_PER_WATT_NS, cores.static_w_per_chip, "static_w_per_chip")
    if watts.value == 0:  # it is inside an all-in price, and so needs no time
        return Estimate()
    return Estimate(
        watts.low * time_ns.low * len(placement.cores) / cores.per_chip.value,
        watts.high * time_ns.high * placement.chips,
        watts.unpriced | time_ns.unpriced,
    )


def host_only_cost(workload: Workload, processor: Processor) -> ChipCost:
    """The cost of a model that has no graph to place."""
    count = workload.total
    energy = {"host": with_memory_pj(count, workload, processor)}
    time = priced(count.operations, processor.op_ns, "")
    timing = TokenTiming(time, time, {"host": 1.0}, "the host")
    return ChipCost({}, {HOST: count}, energy, 1, timing, timing)
