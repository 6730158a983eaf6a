"""The search for a good placement, by the traffic that a run measured.

It tiles the graph in several ways, moves each tiling's cores about the mesh, and keeps the best.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from statistics import fmean
from typing import get_args

import numpy as np

from spikevox_neuro.converters.placement.ledger import Ledger
from spikevox_neuro.converters.placement.packing import Placement, pack
from spikevox_neuro.converters.placement.tiling import Plan
from spikevox_neuro.converters.placement.timing import ledger_and_clock
from spikevox_neuro.defaults import PlacementMethod
from spikevox_neuro.errors import InputError, PlacementError
from spikevox_neuro.ir.activity import Activity
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.linear import Projection, Steer, Synapse
from spikevox_neuro.ir.nonlinear import Norm
from spikevox_neuro.profiles.hardware import Hardware

_STRIPES = (0.25, 0.5, 1, 2)
"""Times √fan-out, near which a sender's time for one more copy equals the time that it saves."""

_MAX_PARTS = 32
_SCATTERINGS = 20
_TRIAL_STEPS = 32


def place(
    graph: Graph, hardware: Hardware, method: str = "order", activity: Activity | None = None
) -> Placement:
    """`order` fills the cores in turn, and `random` scatters those over the mesh.

    The other two need the traffic of a run: `cores` seeks the fewest cores and then the fewest
    hops, and `latency` the fastest token.
    """
    check_method(method, hardware)
    if method in ("order", "random") or hardware.cores is None:
        best = pack(graph, hardware)
        best = _scattered(best, 0) if method == "random" else best
    elif activity is None:
        raise InputError(f"The placement {method} needs the activity of a run.")
    elif method == "cores":
        tilings = _tilings(graph, hardware, _tight_plans(graph, hardware, activity))
        fewest = min(len(tiling.cores) for tiling in tilings)
        moved = (_moved(graph, t, activity) for t in tilings if len(t.cores) == fewest)
        best = min(moved, key=lambda placement: _hops(graph, placement, activity))
    else:
        plans = [*_tight_plans(graph, hardware, activity), *_wide_plans(graph, hardware, activity)]
        tilings, few = _tilings(graph, hardware, plans), _thinned(activity)
        tilings.sort(key=lambda tiling: _latency(graph, tiling, few))
        # Fewer hops are nearly always faster, but they can crowd one link.
        finalists = [*(_moved(graph, tiling, activity) for tiling in tilings[:2]), tilings[0]]
        best = min(finalists, key=lambda placement: _latency(graph, placement, activity))
    return replace(best, method=method)


def check_method(method: str, hardware: Hardware) -> None:
    if method not in (known := get_args(PlacementMethod)):
        raise InputError(f"The placements are {', '.join(known)}, not {method!r}.")
    if method == "latency" and hardware.cores and hardware.events_ns is None:
        raise PlacementError(f"{hardware.name} has no events_ns, so it has no latency to lower.")


def memory_bound(graph: Graph, placement: Placement) -> int:
    """The cores that the placed synapses would fill if they could be cut anywhere."""
    ops = (op for name, op in graph.ops.items() if name not in placement.on_host)
    bits = sum(op.codes.size * op.bits for op in ops if isinstance(op, Projection))
    return -(-bits // (8 * placement.hardware.limits(["synapse_bytes"]).get("synapse_bytes", 1)))


def usual_hops(graph: Graph, hardware: Hardware, activity: Activity) -> tuple[float, float]:
    """Hops per token in order, and their mean with those cores scattered over their chips."""
    in_order = pack(graph, hardware)
    ledger = Ledger(graph, in_order)
    messages = ledger.entries["message"].means(ledger.means(activity))

    def hops(placement: Placement) -> float:
        within, between = placement.mesh.hops(*ledger.ends(placement))
        return float((within + between) @ messages)

    return hops(in_order), fmean(hops(_scattered(in_order, seed)) for seed in range(_SCATTERINGS))


def _scattered(placement: Placement, seed: int) -> Placement:
    slots = np.random.default_rng(seed).permutation(placement.mesh.slots)
    return replace(placement, slots=slots[: len(placement.cores)].tolist())


def _tilings(graph: Graph, hardware: Hardware, plans: list[Plan]) -> list[Placement]:
    found = []
    for index, plan in enumerate(plans):
        with suppress(PlacementError):
            found += [] if plan in plans[:index] else [pack(graph, hardware, plan)]
    return found or [pack(graph, hardware)]  # which says why nothing fits


def _tight_plans(graph: Graph, hardware: Hardware, activity: Activity) -> list[Plan]:
    parts = _fan_in_parts(graph, hardware, activity, {})
    return [Plan(), Plan(narrowest=1), Plan(fan_in_parts=parts), Plan(1, parts)]


def _wide_plans(graph: Graph, hardware: Hardware, activity: Activity) -> Iterator[Plan]:
    synapses = [op for op in graph.ops.values() if isinstance(op, Projection)]
    # A norm lies on one core, and the ops that follow it would all stay there.
    after_norms = (graph.readers[op.name] for op in graph.ops.values() if isinstance(op, Norm))
    narrow = [op for readers in after_norms for op in readers[:1] if not op.reads_whole]
    narrow += [op for op in graph.ops.values() if isinstance(op, Steer)]
    for factor in _STRIPES:
        stripes = {
            op.name: math.ceil(
                factor
                * math.sqrt(op.connections(range(op.fan_in), range(op.out.width)) / op.fan_in)
            )
            for op in synapses
        }
        parts = _fan_in_parts(graph, hardware, activity, stripes)
        yield Plan(stripes=stripes)
        stripes = stripes | {op.name: math.ceil(factor * math.sqrt(op.out.width)) for op in narrow}
        yield Plan(stripes=stripes)
        yield Plan(stripes=stripes, fan_in_parts=parts)


def _fan_in_parts(
    graph: Graph, hardware: Hardware, activity: Activity, stripes: dict[str, int]
) -> dict[str, int]:
    """For each synapse, the cut of its inputs that sends least.

    With more parts each input goes to fewer cores, but more partial sums have to be gathered.
    """
    limits = hardware.limits(["synapse_bytes", "spike_bits"])
    chosen: dict[str, int] = {}
    for op in graph.ops.values():
        if isinstance(op, Synapse):
            counted = (
                activity.spikes if hardware.sends_singly(*graph.inputs_of(op)) else activity.events
            )
            sent = counted(op.inputs[0], range(op.fan_in)) / activity.steps
            cores = max(
                op.weights.size * op.bits / 8 / limits["synapse_bytes"], stripes.get(op.name, 1)
            )
            sums = op.out.width * math.ceil(op.out.bits / limits["spike_bits"])
            parts = np.arange(1, _MAX_PARTS + 1)
            best = int(parts[np.argmin(sent * np.ceil(cores / parts) + sums * (parts - 1))])
            chosen |= {op.name: best} if best > 1 else {}
    return chosen


def _moved(graph: Graph, placement: Placement, activity: Activity) -> Placement:
    from spikevox_neuro.converters.placement.annealing import annealed

    ledger, cores = Ledger(graph, placement), len(placement.cores)
    sent, taken = ledger.entries["message"], ledger.entries["message_in"]
    apart = sent.sites != taken.sites
    ends = sent.sites[apart] % (cores + 1), taken.sites[apart] % (cores + 1)
    slots = annealed(placement.mesh, cores, *ends, sent.means(ledger.means(activity))[apart])
    return replace(placement, slots=slots.tolist())


def _hops(graph: Graph, placement: Placement, activity: Activity) -> float:
    ledger, clock = ledger_and_clock(graph, placement)
    return float((clock.links @ ledger.means(activity)).sum())


def _thinned(activity: Activity) -> Activity:
    """A few real steps. The mean step would hide that a token's work falls on one expert."""
    sample = {name: own[:: -(-len(own) // _TRIAL_STEPS)] for name, own in activity.sample.items()}
    return replace(activity, sample=sample)


def _latency(graph: Graph, placement: Placement, activity: Activity) -> float:
    ledger, clock = ledger_and_clock(graph, placement)
    return clock.timings(ledger.steps(activity))[0].latency_ns.high
