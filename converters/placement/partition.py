"""Dividing a graph among Lava Processes. Every granularity is a list of tiles with their sites."""

from dataclasses import dataclass, replace
from pathlib import Path

from spikevox_neuro.converters.placement.packing import Placement, pack
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.tiles import HOST, Tile, whole
from spikevox_neuro.profiles.loader import load_hardware

_USUAL_PROCESSES = 32


@dataclass(frozen=True)
class Partition:
    tiles: list[Tile]
    names: dict[int, str]
    """The name of each site."""


def partitioned(
    graph: Graph, granularity: str, hardware: str | Path, cores_per_process: int | None
) -> Partition:
    if granularity == "core":
        return by_core(pack(graph, load_hardware(hardware)), cores_per_process)
    return by_op(graph) if granularity == "op" else by_block(graph)


def by_block(graph: Graph) -> Partition:
    return _by_name(graph, {op.name: op.block for op in graph.ops.values()})


def by_op(graph: Graph) -> Partition:
    return _by_name(graph, {name: name for name in graph.ops})


def by_core(placement: Placement, cores_per_process: int | None = None) -> Partition:
    """A Process for the host and for each group of cores; by default at most 32 groups."""
    cores = len(placement.cores)
    size = cores_per_process or max(1, -(-cores // _USUAL_PROCESSES))
    tiles = [t if t.site == HOST else replace(t, site=t.site // size) for t in placement.tiles]
    names = {HOST: "host"}
    for first in range(0, cores, size):
        last = min(cores, first + size) - 1
        names[first // size] = f"core {first}" if first == last else f"cores {first} to {last}"
    return Partition(tiles, names)


def _by_name(graph: Graph, owner: dict[str, str]) -> Partition:
    # Lava runs only Processes that are joined, and sharing one for the inputs joins them all.
    owner |= dict.fromkeys(graph.inputs, owner[graph.inputs[0]])
    sites = {name: site for site, name in enumerate(dict.fromkeys(owner.values()))}
    tiles = [whole(op, sites[owner[op.name]]) for op in graph.ops.values()]
    return Partition(tiles, {site: name for name, site in sites.items()})
