"""Imported networks of LIF neurons, and their equations in float64."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, InstanceOf

from spikevox_neuro.converters.lowering.builder import Lowered
from spikevox_neuro.converters.lowering.network import lower_network
from spikevox_neuro.converters.network import TOLERANCE, Drive, FloatNetwork, Reals, signal_of
from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.signals import Signal, Values
from spikevox_neuro.models.config import Memory, ModelConfig, Reference, Weights


class NetworkConfig(ModelConfig):
    """Its weights are part of `network`. It is not registered: its file is its source's."""

    family = architecture = "nir"
    task = "spikes"

    network: InstanceOf[FloatNetwork] = Field(repr=False)

    @property
    def inputs(self) -> Mapping[str, Signal]:
        return self.network.inputs

    def reference(self, weights: Weights, device: str) -> Reference:
        if device != "cpu":
            raise InputError("An imported network runs on the CPU; a device is for PyTorch models.")
        return _NetworkReference(self.network)

    def lower(self, weights: Weights, sequences: Sequence[NDArray[Any]]) -> Lowered:
        return Lowered(lower_network(self.network))

    def with_weight_bits(self, graph: Graph, bits: int) -> Graph:
        return lower_network(self.network, bits)


class _NetworkReference(Reference):
    def __init__(self, network: FloatNetwork) -> None:
        self._network = network
        drives = {name: p.drive for name, p in network.populations.items()} | {**network.outputs}
        self._terms = {
            name: [(signal_of(source), m.T.tocsr()) for source, m in drive.weights.items()]
            for name, drive in drives.items()
        }
        self._delays = {
            signal_of((name, lag + 1)): (signal_of((name, lag)), matrix.shape[0])
            for drive in drives.values()
            for (name, ago), matrix in drive.weights.items()
            for lag in range(ago)
        }
        self.outputs = list(network.outputs)
        self.readable = [*network.inputs, *self._delays, *drives]

    def run(self, inputs: Values, memories: Sequence[Memory], read: Collection[str]) -> Values:
        memory = {key: np.stack([own[key] for own in memories]) for key in memories[0]}
        steps = []
        for given in zip(*(x.swapaxes(0, 1) for x in inputs.values()), strict=True):
            now = self._step(dict(zip(inputs, given, strict=True)), memory, len(memories))
            steps.append({name: now[name] for name in read})
        for index, own in enumerate(memories):
            own.update({key: values[index] for key, values in memory.items()})
        return {name: np.stack([step[name] for step in steps], axis=1) for name in read}

    def _step(self, now: Values, memory: Memory, sequences: int) -> Values:
        def total(name: str, drive: Drive) -> Reals:
            return sum(((matrix @ now[x].T).T for x, matrix in self._terms[name]), drive.bias)

        for name, (_, width) in self._delays.items():
            now[name] = memory.get(name, np.zeros((sequences, width)))
        for name, p in self._network.populations.items():
            u = (1 - p.du) * memory.get((name, "u"), 0) + total(name, p.drive)
            v = (1 - p.dv) * memory.get((name, "v"), 0) + u + p.leak
            now[name] = (v > p.threshold * (1 + TOLERANCE)).astype(np.float64)
            memory[name, "u"], memory[name, "v"] = u, v * (1 - now[name])
        memory.update({name: now[source] for name, (source, _) in self._delays.items()})
        return now | {name: total(name, drive) for name, drive in self._network.outputs.items()}
