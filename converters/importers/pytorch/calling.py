"""Finding how a module takes its samples and steps, by calling it in each usual way."""

import inspect
import math
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
import snntorch
import torch
from numpy.typing import NDArray

from spikevox_neuro.converters.importers.pytorch.copying import fresh_copy
from spikevox_neuro.converters.importers.pytorch.dataflow import Layer, LayoutError, Value
from spikevox_neuro.converters.importers.pytorch.neurons import Neurons
from spikevox_neuro.converters.importers.pytorch.recorder import Recorder, tensors_in
from spikevox_neuro.converters.importers.pytorch.returned import Output, Returned
from spikevox_neuro.defaults import Readout
from spikevox_neuro.errors import InputError

Way = Literal["one step a call", "[sample, step, …]", "[step, sample, …]", "one static input"]

_MAX_SAMPLES, _MIN_SAMPLES, _MAX_VALUES = 64, 4, 1 << 22


@dataclass(frozen=True)
class Recording:
    way: Way
    given: NDArray[Any]
    """[sample, step, …], or [sample, …] if it is static."""
    steps: int
    neurons: list[Neurons]
    output: Output

    @property
    def static(self) -> bool:
        return self.way == "one static input"

    @property
    def inputs(self) -> NDArray[Any]:
        """[sample, step, channel]."""
        rows = self.given.reshape(len(self.given), 1 if self.static else self.steps, -1)
        return np.broadcast_to(rows, (len(rows), self.steps, rows.shape[2]))


def recordings(
    module: torch.nn.Module, example: NDArray[Any], readout: Readout | None
) -> tuple[Recording, Recording]:
    """The module's run on the example in float64, and in its own precision."""
    name = type(module).__name__
    if not any(isinstance(part, snntorch.SpikingNeuron) for part in module.modules()):
        kinds = {type(part).__name__ for part in module.modules() if not [*part.children()]}
        raise InputError(
            f"{name} has none of snnTorch's neurons, only {', '.join(sorted(kinds))}. Export a "
            "network of another library to NIR, and use load_network."
        )
    few = int(np.clip(_MAX_VALUES // example[0].size, _MIN_SAMPLES, _MAX_SAMPLES))
    failures: dict[Way, LayoutError] = {}
    # A forward may have its batch size written into it.
    for batch in [example[:few], example][: 1 + (len(example) > few)]:
        attempts = [(way, batch) for way in get_args(Way)]
        if (batch == batch[:, :1]).all():
            attempts.insert(-1, (attempts[-1][0], batch[:, 0]))
        for way, given in attempts:
            try:
                exact = _record(module, way, given, readout, exact=True)
            except LayoutError as error:
                failures[way] = error
            else:
                return exact, _record(module, way, given, readout, exact=False)
    causes = " ".join(f"As {way}: {error}" for way, error in failures.items())
    raise InputError(
        f"{name} does not run on an example [sample, step, …] of the shape {list(example.shape)}. "
        f"{causes} A static input must be the same in every step, or have no step axis."
    )


def _record(
    source: torch.nn.Module, way: Way, given: NDArray[Any], readout: Readout | None, exact: bool
) -> Recording:
    static = way == "one static input"
    with fresh_copy(source, exact) as module:
        kinds = (x.dtype for x in module.parameters() if x.is_floating_point())
        dtype = torch.float64 if exact else next(kinds, torch.float32)
        recorder, x = Recorder(module, len(given), dtype), torch.tensor(given).to(dtype)
        layer = Layer("input", "input", math.prod(given.shape[1 if static else 2 :]))
        steps = [None] if static else range(given.shape[1])
        tags = np.stack([recorder.flow.tags(Value(layer, step)) for step in steps], axis=1)
        if way == "one step a call":
            calls = [(x[:, step], tags[:, step], step + 1) for step in range(len(steps))]
        elif way == "[step, sample, …]":
            calls = [(x.transpose(0, 1), tags.swapaxes(0, 1), len(steps))]
        else:
            calls = [(x, tags, 0 if static else len(steps))]
        returned, result = Returned(recorder), None
        for part, own, limit in calls:
            recorder.give(part := part.contiguous(), own)
            recorder.max_steps, states = limit or math.inf, _states(module, result)
            try:
                with recorder:
                    result = module(part, *states)
            except InputError:
                raise
            except Exception as error:  # the user's own code
                cause = " ".join(str(error).split()[:30]).rstrip(".")
                raise LayoutError(f"It raises {type(error).__name__}: {cause}.") from error
            returned.add(result)
            count = _steps_run(recorder.neurons, limit)
    return Recording(way, given, count, recorder.neurons, returned.output(readout))


def _states(module: torch.nn.Module, result: Any) -> list[Any]:
    """The further arguments of a forward that takes its states, and returns them last.

    Given None, a neuron goes on from the state that it keeps itself.
    """
    _, *others = inspect.signature(module.forward).parameters.values()
    count = sum(p.kind is p.POSITIONAL_OR_KEYWORD and p.default in (p.empty, None) for p in others)
    last = tensors_in(result)[any(p.default is None for p in others) :]  # past its own output
    return [*last[len(last) - count :]] if len(last) >= count else [None] * count


def _steps_run(layers: list[Neurons], given: int) -> int:
    """`given` is 0 for a static input, which the module repeats as it likes."""
    if not layers:
        raise LayoutError("It runs no neuron.")
    steps = given or max(len(own.spikes) for own in layers)
    for own in layers:
        if len(own.spikes) != steps or (steps == 1 and not given):
            if sum(other.module is own.module for other in layers) > 1:
                raise InputError(
                    f"Layer {own.name} starts again from a state of 0 within a sample. Give it "
                    "the state that its last step returned."
                )
            run = f"{len(own.spikes)} of {steps} steps" if steps > 1 else "only one step"
            raise LayoutError(f"Layer {own.name} runs for {run}.")
    return steps
