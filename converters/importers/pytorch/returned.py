"""Which of the things that a module returns is its output."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spikevox_neuro.converters.drives import Reals
from spikevox_neuro.converters.importers.pytorch.dataflow import Layer, Value
from spikevox_neuro.converters.importers.pytorch.operations import reals
from spikevox_neuro.converters.importers.pytorch.recorder import Recorder, tensors_in
from spikevox_neuro.defaults import Readout
from spikevox_neuro.errors import InputError

_OUT_OF_REACH = 0.01
"""A threshold that the potential stays so far under was set so as never to fire."""


@dataclass
class Output:
    """What was returned of one layer: single steps, or sums over steps."""

    layer: Layer
    gains: list[dict[int, float]] = field(default_factory=list)
    """For each returned array, the gain of each step in it."""
    arrays: list[Reals] = field(default_factory=list)
    """[sample, channel]."""

    def weights(self, steps: int) -> Reals:
        """[array, step]."""
        weights = np.zeros((len(self.gains), steps))
        for row, gains in zip(weights, self.gains, strict=True):
            row[[*gains]] = [*gains.values()]
        return weights


class Returned:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._outputs: dict[Layer, Output] = {}
        self._refusals: list[InputError] = []

    def add(self, result: Any) -> None:
        flow = self._recorder.flow
        for tensor in tensors_in(result):
            try:
                tags = self._recorder.tags_of(tensor)
            except InputError as error:
                self._refusals.append(error)
                continue
            if tags is None:
                continue
            try:
                positions = flow.positions(tags)
                values = flow.values(tags, positions)
            except InputError:
                self._refusals.append(InputError("The module returns only a part of a layer."))
                continue
            for value, array in zip(values, reals(tensor).ravel()[positions], strict=True):
                layer, gains = _over_time(value)
                output = self._outputs.setdefault(layer, Output(layer))
                output.gains.append(gains)
                output.arrays.append(array)

    def output(self, wanted: Readout | None) -> Output:
        """The deepest layer. Of neurons that is their spikes, unless they do not fire."""
        last = max(self._recorder.neurons, key=lambda neurons: neurons.layers["spikes"].depth)
        never = last.module.reset_mechanism == "none" or last.peak < _OUT_OF_REACH
        unwanted = "spikes" if never and not np.any(last.spikes) else "potential"
        found = [
            output
            for layer, output in self._outputs.items()
            if layer.kind != "current" and wanted in (None, layer.kind)
        ]
        best = max(
            found,
            key=lambda own: (own.layer.depth, own.layer.kind != unwanted, len(own.gains)),
            default=None,
        )
        if not best or best.layer.depth < last.layers["spikes"].depth:
            what = wanted or "spikes or potential"
            missing = InputError(f"The module does not return the {what} of layer {last.name}.")
            raise next(iter(self._refusals), missing)
        if best.layer.lag and len(best.gains) < 2:
            raise InputError(
                "The module filters its output over time, which has no integer op. Return it for "
                'each step, or filter it with a Leaky that has reset_mechanism="none".'
            )
        return best


def _over_time(value: Value) -> tuple[Layer, dict[int, float]]:
    """The layer of which a value is the sum or mean over steps, or else its own."""
    gains: dict[Value, float] = defaultdict(float)
    pending = [(value, 1.0)]
    while pending:
        own, gain = pending.pop()
        layer = own.layer
        if layer.kind == "sum" and layer.lag and _is_uniform(layer):
            for (x, ago), each in zip(layer.inputs, layer.constants["gains"], strict=True):
                pending.append((Value(x, (own.step or 0) - ago), gain * each[0]))
        else:
            gains[own] += gain
    layers, sizes = {own.layer for own in gains}, [*gains.values()]
    if len(layers) == 1 and sizes[0] > 0 and np.allclose(sizes, sizes[0]):
        return layers.pop(), {own.step or 0: gain for own, gain in gains.items()}
    return value.layer, {value.step or 0: 1}


def _is_uniform(layer: Layer) -> bool:
    return not (np.diff(layer.constants["gains"]).any() or layer.constants["bias"].any())
