"""The `cpu` backend of a NIR network: its equations in float64."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spikevox_neuro.ir.activity import EVENTS, SPIKES, counts_in
from spikevox_neuro.models.network import TOLERANCE, Drive, Network, Reals, signal_of
from spikevox_neuro.simulators.backend import Backend, State, Values


class NetworkBackend(Backend):
    name = "cpu"

    def __init__(self, network: Network) -> None:
        graph = network.graph
        self._network = network
        self._counted = {n: s for n, s in graph.signals.items() if s.kind != "dense"}
        inputs = {name: graph.signals[name] for name in graph.inputs}
        super().__init__(inputs, graph.outputs, [*graph.outputs, *self._counted])
        self._delays = {n: op.inputs[0] for n, op in graph.ops.items() if op.type_name == "delay"}
        drives = {name: p.drive for name, p in network.populations.items()} | dict(network.outputs)
        self._terms = {
            name: [(signal_of(source), m.T.tocsr()) for source, m in drive.weights.items()]
            for name, drive in drives.items()
        }

    def new_state(self) -> State:
        return State({})  # its arrays are replaced, never changed, so a shallow copy is enough

    def feed(
        self,
        inputs: Mapping[str, ArrayLike],
        states: State | Sequence[State],
        lengths: Sequence[int] | None = None,
        read: Sequence[str] | None = None,
    ) -> Values:
        self._unrounded = inputs  # the reference must not share the integer graph's rounding
        return super().feed(inputs, states, lengths, read)

    def _feed(
        self,
        inputs: dict[str, NDArray[np.int32]],
        states: Sequence[State],
        lengths: Sequence[int],
        read: Sequence[str],
    ) -> Values:
        owners = (state for state, n in zip(states, lengths, strict=True) for _ in range(n))
        reals = {n: np.asarray(self._unrounded[n], float).reshape(inputs[n].shape) for n in inputs}
        steps = [
            self._step({n: x[t].copy() for n, x in reals.items()}, state.memory)
            for t, state in enumerate(owners)
        ]
        values = {name: np.stack([step[name] for step in steps]) for name in self.readable}
        for name, signal in self._counted.items():
            whole = np.rint(values[name] / signal.scale).astype(np.int64)
            counts = np.stack([counts_in(whole, signal, row).sum(0) for row in (EVENTS, SPIKES)])
            self._activity.tallies[name] = self._activity.tallies.get(name, 0) + counts
        return {name: values[name] for name in read}

    def _step(self, now: dict[str, Reals], memory: dict[object, Reals]) -> dict[str, Reals]:
        def total(name: str, drive: Drive) -> Reals:
            return sum((matrix @ now[heard] for heard, matrix in self._terms[name]), drive.bias)

        for name in self._delays:
            now[name] = memory.get(name, np.zeros(self._counted[name].width))
        for name, p in self._network.populations.items():
            u = (1 - p.du) * memory.get((name, "u"), 0) + total(name, p.drive)
            v = (1 - p.dv) * memory.get((name, "v"), 0) + u + p.leak
            now[name] = (v > p.threshold * (1 + TOLERANCE)).astype(np.float64)
            memory[name, "u"], memory[name, "v"] = u, v * (1 - now[name])
        memory.update({name: now[source] for name, source in self._delays.items()})
        return now | {name: total(name, drive) for name, drive in self._network.outputs.items()}
