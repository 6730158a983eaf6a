"""A graph on Lava's own, unmodified Processes, with the delays balanced.

Stock synapses answer one step late, so this form is a pipeline: it suits inputs that are known
ahead, not generation. It shares no synapse or neuron arithmetic with `sim`, and so checks it.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from spikevox_neuro.converters.exporters.loihi_layers import (
    Ints,
    Layer,
    Synapses,
    layer_of,
    synapses_of,
)
from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.linear import Delay, Input, Output, Projection
from spikevox_neuro.ir.recurrent import LIF, Neuron, SigmaDelta
from spikevox_neuro.ir.tiles import Route, whole
from spikevox_neuro.ir.windows import Transpose
from spikevox_neuro.simulators.lava import library as lava
from spikevox_neuro.simulators.lava import stock_neurons, stock_synapses
from spikevox_neuro.simulators.lava.part import OUTSIDE, Part
from spikevox_neuro.simulators.lava.processes import LavaGraph, PartModel, PartProcess

_ELSEWHERE = -3
"""The site of every other Process, as one of ours sees them."""


class WaitingModel(PartModel):
    """Holds back its earlier inputs, and stays silent until the first token has reached it."""

    def __init__(self, proc_params: Any) -> None:
        super().__init__(proc_params)
        part = proc_params["part"]
        self._lines = [
            deque([np.zeros(len(route.channels), np.int32)] * lag)
            for route, lag in zip(part.incoming, proc_params["lags"], strict=True)
        ]

    def run_spk(self) -> None:
        part = self.proc_params["part"]
        if self.time_step > self.proc_params["start"]:
            super().run_spk()
            return
        for index in range(len(part.incoming)):
            self.receive(index)
        for index, route in enumerate(part.outgoing):
            self.send(index, np.zeros(len(route.channels), np.int32))

    def receive(self, index: int) -> Any:
        self._lines[index].append(super().receive(index))
        return self._lines[index].popleft()


def stock_processes(graph: Graph) -> LavaGraph:
    """Stock Processes for synapses and neurons, and ours for the ends and any other op."""
    for op in graph.ops.values():
        foreign = isinstance(op, Neuron) and op.out.is_spikes
        op.require(not foreign, "needs microcode: a stock LIF only resets to 0, as it fires")
    return _Assembly(_Schedule(graph)).result


class _Schedule:
    """What is left of a graph once its layers are folded, and how late each part runs."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.layers: dict[str, Layer] = {}
        self.bare: dict[str, Synapses] = {}
        """Synapses whose sums go to an op of ours."""
        self._reads: dict[str, list[tuple[str, int]]] = {}
        """Each part's sources, with the fewest steps that it runs after them."""
        needed = [*graph.outputs, *graph.inputs]
        for name in needed:
            self._reads[name] = self._take(name)
            needed += {x for x, _ in self._reads[name]}.difference(needed)
        self.names = [name for name in graph.ops if name in self._reads]
        self.late = self._latencies()

    def sites(self) -> list[list[str]]:
        """Our ops share a Process if they run equally late, after equally many stock Processes."""
        depth: dict[str, int] = {}
        found = defaultdict(list)
        for name in self.names:
            stock = name in self.layers or name in self.bare
            depth[name] = max((depth.get(x, 0) for x, _ in self._reads[name]), default=0) + stock
            if not stock:
                found[self.late[name], depth[name]].append(name)
        return list(found.values())

    def _take(self, name: str) -> list[tuple[str, int]]:
        op = self.graph.ops[name]
        if isinstance(op, Projection):
            own = self.bare[name] = synapses_of(self.graph, op)
            return [(own.source, 1 - own.lag)]
        layer = layer_of(self.graph, op)
        if layer is None or isinstance(op, Neuron):
            op.require(name not in self.graph.feedback, "closes a loop without a synapse")
            return [(x, 0) for x in op.inputs]
        self.layers[name] = layer
        if layer.wire:
            return [(layer.wire, 0)]
        paths = (layer.synapses, 1), (layer.fine, 2)
        return [(own.source, steps - own.lag) for parts, steps in paths for own in parts]

    def _latencies(self) -> dict[str, int]:
        """The longest path to each part. A LIF also waits for any drive from a timer."""
        late = dict.fromkeys(self.names, 0)
        for name, layer in self.layers.items():
            late[name] = 2 if layer.fine else int(isinstance(layer.neurons, LIF) and not layer.wire)
        for _ in range(len(late) + 1):
            before = dict(late)
            for name in self.names:
                late[name] = max([late[name], *(late[x] + n for x, n in self._reads[name])])
            late |= dict.fromkeys(self.graph.outputs, max(late[n] for n in self.graph.outputs))
            if late == before:
                return late
        looped = next(name for name in self.names if late[name] != before[name])
        raise InputError(
            f"The loop through {looped} has more synapses than steps of delay, and each of Lava's "
            "stock synapses takes a step. Use lava_processes."
        )


class _Assembly:
    def __init__(self, schedule: _Schedule) -> None:
        graph = self._graph = schedule.graph
        self._late = schedule.late
        self.result = LavaGraph(delay=self._late[graph.outputs[0]])
        self._sends: dict[str, list[Any]] = {}
        """The ports whose sum is each signal."""
        self._wires: list[tuple[str, Any]] = []
        """Each signal with a port that reads it."""
        self._timers: dict[int, Any] = {}
        for name, own in schedule.bare.items():
            self._sends[name] = list(self._synapses(name, [own], self._late[name]))
        for name, layer in schedule.layers.items():
            self._layer(name, layer)
        sites = schedule.sites()
        wanted = {x for own in sites for n in own for x in graph.ops[n].inputs if x not in own}
        wanted |= {signal for signal, _ in self._wires}
        for site, names in enumerate(sites):
            self._ours(site, names, wanted)
        for signal, port in self._wires:
            _join(self._sends[signal], port)

    def _layer(self, name: str, layer: Layer) -> None:
        op, late, drive = layer.neurons, self._late[name], layer.bias
        if isinstance(op, LIF):
            process, drive = stock_neurons.lif(op, drive, late)
        else:
            assert isinstance(op, SigmaDelta)
            process = stock_neurons.sigma_delta(op, late)
        self._sends[name] = [self._add(process).s_out]
        if layer.wire:
            self._wires.append((layer.wire, process.a_in))
        _join(self._synapses(name, layer.synapses, late), process.a_in)
        _join(self._constant(name, drive, late), process.a_in)
        if layer.fine:
            shifter = self._add(stock_synapses.shifter(op.out.width, layer.shift))
            signals = self._graph.signals
            fine = [stock_synapses.within_24_bits(s, signals[s.source].peak) for s in layer.fine]
            _join(self._synapses(name, fine, late - 1), shifter.s_in)
            _join(self._constant(name, np.asarray(layer.fraction), late - 1), shifter.s_in)
            _join([shifter.a_out], process.a_in)

    def _synapses(self, name: str, parts: Iterable[Synapses], late: int) -> Iterator[Any]:
        """Ports whose sum arrives `late`."""
        timed = [replace(p, lag=p.lag + late - self._late[p.source] - 1) for p in parts]
        if (lag := max((part.lag for part in timed), default=0)) > stock_synapses.MAX_DELAY:
            raise InputError(
                f"{name} needs a delay of {lag} steps; Lava's stock synapses hold "
                f"{stock_synapses.MAX_DELAY}. Use lava_processes."
            )
        signals = {part.source: self._graph.signals[part.source] for part in timed}
        bits = {source: 0 if x.kind == "binary" else x.bits for source, x in signals.items()}
        for source, process in stock_synapses.connections(timed, bits):
            self._wires.append((source, self._add(process).s_in))
            yield process.a_out

    def _constant(self, name: str, drive: Ints, late: int) -> Iterator[Any]:
        """Ports whose sum is 0 for `late` steps, and from then on the drive."""
        if not drive.any():
            return
        self._graph.ops[name].require(late, "has a bias that no stock Process holds")
        if late not in self._timers:
            self._timers[late] = self._add(stock_neurons.timer(late - 1))
        for process in stock_synapses.byte_planes(sparse.csr_array(drive[None])):
            _join([self._timers[late].s_out], self._add(process).s_in)
            yield process.a_out

    def _ours(self, site: int, names: list[str], wanted: set[str]) -> None:
        graph, start = self._graph, self._late[names[0]]
        ops = [graph.ops[name] for name in names]

        def route(signal: str, source: int, target: int) -> Route:
            return Route(signal, range(graph.signals[signal].width), source, target)

        read = dict.fromkeys(x for op in ops for x in op.inputs if x not in names)
        incoming = [route(signal, _ELSEWHERE, site) for signal in read]
        outgoing = [route(name, site, _ELSEWHERE) for name in names if name in wanted]
        part = Part(graph, [whole(op, site) for op in ops], incoming + outgoing)
        lags = [0 if r.source == OUTSIDE else start - self._late[r.signal] for r in part.incoming]
        process = PartProcess(names[0], part, start=start, lags=lags)
        self.result.add(process, WaitingModel)
        self._wires += [(own.signal, process.port_of[own]) for own in incoming]
        self._sends |= {own.signal: [process.port_of[own]] for own in outgoing}
        moves = Input | Output | Transpose | Delay
        self.result.custom += [op.name for op in ops if not isinstance(op, moves)]

    def _add(self, process: Any) -> Any:
        self.result.processes.append(process)
        self.result.models[process] = lava.STOCK_MODELS[type(process)]
        return process


def _join(ports: Iterable[Any], target: Any) -> None:
    """Lava sums whatever is connected to one port."""
    for port in ports:
        (port if port.shape == target.shape else port.reshape(target.shape)).connect(target)
