"""A recorded run as a float network: its last step, once the others are seen to repeat it."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from spikevox_neuro.converters.drives import Drive
from spikevox_neuro.converters.importers.builder import NetworkBuilder
from spikevox_neuro.converters.importers.pytorch.calling import Recording
from spikevox_neuro.converters.importers.pytorch.dataflow import Layer
from spikevox_neuro.converters.importers.pytorch.neurons import Neurons
from spikevox_neuro.converters.network import FloatNetwork
from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.signals import Signal

INPUT, OUTPUT = "input", "output"

_ANY_VALUE = Signal(1, "graded", scale=1e30)


def float_network(recording: Recording) -> tuple[FloatNetwork, dict[str, int]]:
    """The network, and for each node that fires its place among the recording's neurons.

    Its input takes any real value, and must be narrowed before it is lowered.
    """
    walk = _Walk(recording)
    places = {own.layers["spikes"]: index for index, own in enumerate(recording.neurons)}
    firing = {walk.nodes[layer]: index for layer, index in places.items() if layer in walk.nodes}
    return walk.builder.network(checked=True), firing


class _Walk:
    def __init__(self, recording: Recording) -> None:
        self.builder, self._static = NetworkBuilder(), recording.static
        self.nodes: dict[Layer, str] = {}
        self._names = {INPUT, OUTPUT}
        self._owners = {layer: own for own in recording.neurons for layer in own.layers.values()}
        self._drives: dict[tuple[Layer, int], Drive] = {}
        self._input = self.builder.input(INPUT, _ANY_VALUE, recording.inputs.shape[2:])
        # Which of a layer's spikes and potential are needed is known once all drives are read.
        drives = {own: self._into(own) for own in recording.neurons}
        output = self._drive(recording.output.layer, 0)
        for own, drive in drives.items():
            read = [layer for layer in own.layers.values() if layer in self.nodes]
            for layer in read or [own.layers["spikes"]]:
                with _blaming(own.name):
                    constants = own.constants(spiking=layer.kind == "spikes")
                    self.builder.population(self._node(layer), drive, own.shape, **constants)
        self.builder.output(OUTPUT, output)

    def _into(self, neurons: Neurons) -> Drive:
        """A loop's first steps read initial values, and are left to the check against the run."""
        layer, ago = last = neurons.drives[-1]
        first = max(0, min(layer.lag + ago, len(neurons.drives) - 2))
        for step, own in enumerate(neurons.drives[first:], first):
            if own != last or ago < 0:
                raise InputError(
                    f"Layer {neurons.name} is driven in another way in step {step} than in the "
                    "last. Every step must apply the same layers to its own input."
                )
        parts = [self._drive(layer, ago).scaled(neurons.gain)]
        if neurons.recurrent:
            parts.append(self._drive(neurons.recurrent, 1))
        return self.builder.sum(neurons.name, parts)

    def _drive(self, layer: Layer, ago: int) -> Drive:
        if (layer, ago) not in self._drives:
            inputs = [self._drive(x, ago + more) for x, more in layer.inputs]
            with _blaming(layer.name):
                own = self._through(layer, inputs) if inputs else self._source(layer, ago)
            self._drives[layer, ago] = own
        return self._drives[layer, ago]

    def _source(self, layer: Layer, ago: int) -> Drive:
        if layer.kind == "input":
            return self._input.later(0 if self._static else ago)
        if layer.kind == "current":
            raise InputError("has its synaptic current read by another layer")
        neurons = self._owners[layer]
        drive = self.builder.signal(self._node(layer), neurons.shape).later(ago)
        if layer.kind == "potential":
            return drive
        return drive.scaled(neurons.each(neurons.module.graded_spikes_factor))

    def _through(self, layer: Layer, inputs: list[Drive]) -> Drive:
        builder, name, constants = self.builder, self._unused(layer.name), layer.constants
        if not all(np.isfinite(c).all() for c in constants.values() if isinstance(c, np.ndarray)):
            raise InputError("holds NaN or infinite values")
        if layer.kind == "sum":
            parts = [x.scaled(gains) for x, gains in zip(inputs, constants["gains"], strict=True)]
            return builder.sum(name, parts).scaled(1, constants["bias"])
        if layer.kind == "pooling":
            return builder.pooling(name, inputs[0], constants["window"], constants["pool"])
        if layer.kind == "dense":
            return builder.dense(name, inputs[0], **constants)
        return builder.convolution(name, inputs[0], **constants)

    def _node(self, layer: Layer) -> str:
        if layer not in self.nodes:
            self.nodes[layer] = self._unused(layer.name)
        return self.nodes[layer]

    def _unused(self, stem: str) -> str:
        name, count = stem, 1
        while name in self._names:
            count += 1
            name = f"{stem}_{count}"
        self._names.add(name)
        return name


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Layer {name} {error}.") from None
