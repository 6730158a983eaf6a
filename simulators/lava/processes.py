"""A partition of a graph as connected Lava Processes."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spikevox_neuro.converters.placement.partition import Partition, by_block
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.tiles import Route, Tile, routes
from spikevox_neuro.simulators.lava import library as lava
from spikevox_neuro.simulators.lava.part import OUTSIDE, Part
from spikevox_neuro.simulators.sim import warm_up


class PartProcess(lava.AbstractProcess):  # type: ignore[misc]
    """A Lava Process with ports `s_in<i>` and `s_out<i>`, one for each of its part's routes."""

    def __init__(self, name: str, part: Part, **parameters: Any) -> None:
        super().__init__(name=name, part=part, **parameters)
        self.part = part
        self.port_of: dict[Route, Any] = {}
        for prefix, kind, own in (
            ("s_in", lava.InPort, part.incoming),
            ("s_out", lava.OutPort, part.outgoing),
        ):
            for index, route in enumerate(own):
                self.port_of[route] = kind(shape=(len(route.channels),))
                setattr(self, f"{prefix}{index}", self.port_of[route])


class PartModel(lava.PyLoihiProcessModel):  # type: ignore[misc]
    """Receives and then sends, so that a token falls through the whole graph in one step."""

    implements_process = PartProcess
    implements_protocol = lava.LoihiProtocol
    required_resources = (lava.CPU,)

    def run_spk(self) -> None:
        try:
            self.proc_params["part"].step(self.receive, self.send)
        except Exception as error:
            # Lava itself would hang, and print nothing.
            if tell := self.proc_params.get("on_error"):
                tell(f"{self.proc_params['name']} raised {type(error).__name__}: {error}")
            raise

    def receive(self, index: int) -> Any:
        return getattr(self, f"s_in{index}").recv()

    def send(self, index: int, values: Any) -> None:
        getattr(self, f"s_out{index}").send(values)


@dataclass
class LavaGraph:
    """Connected Processes whose `inputs` and `outputs` are free for other Processes or pipes.

    Ports carry int32: the integers of the graph's signals.
    """

    processes: list[Any] = field(default_factory=list)
    inputs: dict[str, Any] = field(default_factory=dict)
    outputs: dict[str, Any] = field(default_factory=dict)
    models: dict[Any, type] = field(default_factory=dict)
    """The ProcessModel of each Process."""
    delay: int = 0
    """Steps from an input to its output."""
    custom: list[str] = field(default_factory=list)
    """In the stock form, the ops that Processes of ours compute."""

    def run_config(self, others: dict[Any, type] | None = None) -> Any:
        """A run configuration for these Processes, and for `others` mapped to their models.

        The map is keyed by instance: for any other Process, Lava's compiler searches by running
        every Python file that lies beside its class.
        """
        return lava.Loihi2SimCfg(exception_proc_model_map=self.models | (others or {}))

    def add(self, process: PartProcess, base: type[PartModel] = PartModel) -> None:
        """Lava wants a model's ports as class attributes, so each Process gets its own class."""
        ports = {}
        for route, port in process.port_of.items():
            kind = lava.PyInPort if isinstance(port, lava.InPort) else lava.PyOutPort
            ports[port.name] = lava.LavaPyType(kind.VEC_DENSE, np.int32)
            if route.source == OUTSIDE:
                self.inputs[route.signal] = port
            if route.target == OUTSIDE:
                self.outputs[route.signal] = port
        self.processes.append(process)
        self.models[process] = type(base.__name__, (base,), ports)
        warm_up(process.part.program)  # once here, rather than in every child after the fork


def lava_processes(
    graph: Graph, partition: Partition | None = None, on_error: Callable[[str], None] | None = None
) -> LavaGraph:
    """The graph as Lava Processes: one for each site of `partition`, by default each block."""
    partition = partition or by_block(graph)
    found = routes(graph, partition.tiles)
    tiles: dict[int, list[Tile]] = defaultdict(list)
    for tile in partition.tiles:
        tiles[tile.site].append(tile)
    result, at = LavaGraph(), {}
    for site, own in tiles.items():
        at[site] = PartProcess(partition.names[site], Part(graph, own, found), on_error=on_error)
        result.add(at[site])
    for route in found:
        at[route.source].port_of[route].connect(at[route.target].port_of[route])
    return result
