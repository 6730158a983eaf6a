"""A PyTorch module as a model, checked against the module itself."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import tee
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.converters.lowering.real_inputs import input_signal, rounding_matters
from spikevox_neuro.converters.network import FloatNetwork, Population
from spikevox_neuro.data.batches import Data, as_sequences, first_batch
from spikevox_neuro.data.replay import replayed
from spikevox_neuro.data.sequences import InputSequence, Steps
from spikevox_neuro.data.survey import inspect_values
from spikevox_neuro.defaults import InputType, Readout
from spikevox_neuro.errors import InputError
from spikevox_neuro.models.loading import log_notes
from spikevox_neuro.models.model import Model
from spikevox_neuro.pipeline.source_agreement import agreement_notes, check_import, measured

if TYPE_CHECKING:
    from torch.nn import Module

_HEADROOM = 1.5
"""Times the example's real values, for later batches."""


def from_torch(
    module: Module,
    example: Data,
    input_type: InputType | None = None,
    span: tuple[float, float] | None = None,
    output: Readout | None = None,
) -> Model:
    """Import and convert a module with snnTorch's neurons, which is left as it was.

    `example` is a batch [sample, step, …]. It gives the inputs' type and span unless they are
    stated. `output` chooses between the last layer's spikes and potential, if both are returned.
    """
    example = first_batch(example)
    seen, (low, high) = inspect_values([example])
    if not input_type:
        input_type = "counts" if span and seen == "spikes" else seen
    room = _HEADROOM if input_type == "real" else 1
    imported = _Imported(module, example, output)
    return imported.converted(input_type, span or (room * low, room * high))


def with_model(source: Model | Module, data: Data, labelled: bool = True) -> tuple[Model, Data]:
    """A model and its data. A module is converted for the type and span of all the data."""
    if isinstance(source, Model):
        return source, data
    if data is None:
        raise InputError("A PyTorch module needs data: give a batch or a DataLoader.")
    data, ahead = tee(data) if isinstance(data, Iterator) else (data, data)
    imported = _Imported(source, first_batch(ahead), None)
    del ahead  # or it would keep every later batch in memory

    def model_then_lines() -> Iterator[Any]:
        """One generator, so that the stored lines last until they are read."""
        lines = as_sequences(imported.model, data, labelled)
        with replayed(map(_shortened, lines) if imported.model.static_steps else lines) as again:
            yield imported.converted(*inspect_values(line.values for line in again()))
            yield from again()

    stream = model_then_lines()
    return next(stream), stream


def _shortened(line: InputSequence) -> InputSequence:
    """A repeated step is stored once, and `as_sequences` repeats it again."""
    if isinstance(line, Steps) and not np.asarray(line.values).strides[0]:
        return Steps(line.values[:1], line.label)
    return line


class _Imported:
    def __init__(self, module: Module, example: NDArray[Any], output: Readout | None) -> None:
        from torch.nn import Module

        from spikevox_neuro.converters.importers.pytorch.calling import recordings
        from spikevox_neuro.converters.importers.pytorch.network import float_network
        from spikevox_neuro.models.families.network import ModuleConfig

        if not isinstance(module, Module):
            raise InputError(f"Give a Model or a PyTorch module, not {type(module).__name__}.")
        exact, self._run = recordings(module, example, output)
        self._network, self._firing = float_network(exact)
        config, steps = ModuleConfig(network=self._network), exact.steps if exact.static else None
        self.model = Model(type(module).__name__, config, dict, static_steps=steps)
        """It has no integer graph yet, and takes any input."""
        check_import(self.model, self._network, exact, self._firing)

    def converted(self, input_type: InputType, span: tuple[float, float]) -> Model:
        from spikevox_neuro.converters.lowering.network import lower_network

        signal = input_signal(input_type, span)
        inputs = {name: replace(signal, width=x.width) for name, x in self._network.inputs.items()}
        network = replace(self._network, inputs=inputs)
        config = self.model.config.model_copy(update={"network": network})
        model = replace(self.model, config=config, graph=lower_network(network))
        layers = measured(model, network, self._run, self._firing)
        notes = (*self._assumed(network, input_type), *agreement_notes(layers, self._run))
        samples = self._run.inputs[:, : 1 if self._run.static else None]
        if input_type == "real" and rounding_matters(network, samples):
            refusal = (
                f"Inputs reach {max(span, key=abs):g}, so their 12-bit values are multiples of "
                f"{signal.scale:g}, which loses the smaller ones. Clip or remove outliers, or use "
                "the backend cpu."
            )
            model = replace(model, refusal=refusal)
        return log_notes(replace(model, source_agreement=layers, notes=notes))

    def _assumed(self, network: FloatNetwork, input_type: InputType) -> Iterator[str]:
        run, (signal,) = self._run, network.inputs.values()
        span = f" from {signal.low * signal.scale:.4g} to {signal.high * signal.scale:.4g}"
        taken = {"spikes": "spikes", "counts": f"counts{span}", "real": f"real values{span}"}
        held = f", each held for {run.steps} steps" * run.static
        layer = run.output.layer
        kind = layer.kind if layer.kind in ("spikes", "potential") else "values"
        yield f"It takes {taken[input_type]}{held}, and gives the {kind} of layer {layer.name}."
        if not run.output.weights(run.steps).any(axis=0).all():
            yield "The module returns only some steps. Here accuracy is from the sum of them all."
        if not all(p.du.all() for p in network.nodes.values() if isinstance(p, Population)):
            yield "With an alpha of 1, the current still loses 1/4096 a step on sim and lava."
