"""Comparing an imported module, layer by layer, with the module's own run on the example."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.converters.drives import by_place
from spikevox_neuro.converters.network import TOLERANCE, FloatNetwork
from spikevox_neuro.errors import ConversionError
from spikevox_neuro.models.model import Model, SourceAgreement
from spikevox_neuro.pipeline.backends import open_backend

if TYPE_CHECKING:
    from spikevox_neuro.converters.importers.pytorch.calling import Recording

_VALUES_AT_ONCE = 1 << 23

Run = dict[str, NDArray[Any]]
"""By layer, [sample, step, channel] in the module's order."""


def check_import(
    model: Model, network: FloatNetwork, exact: Recording, firing: Mapping[str, int]
) -> None:
    """Against a float64 run, nothing but a misreading can change a spike."""
    theirs, ours = _recorded(exact, firing), _run(model, network, "cpu", exact, firing)
    slack = TOLERANCE * np.abs(theirs["output"]).max()
    for name, own in theirs.items():
        same = own == ours[name] if name in firing else np.abs(own - ours[name]) <= slack
        if not same.all():
            raise ConversionError(
                f"The import of {model.name} differs from the module at "
                f"{'layer ' + name if name in firing else 'the output'}, in {(~same).sum():,} of "
                f"{same.size:,} values. The module does something there that was not read, such "
                "as a neuron with a forward of its own, or a first step unlike the others."
            )


def measured(
    model: Model, network: FloatNetwork, run: Recording, firing: Mapping[str, int]
) -> tuple[SourceAgreement, ...]:
    cpu, sim = (_run(model, network, backend, run, firing) for backend in ("cpu", "sim"))
    layers = []
    for name, own in _recorded(run, firing).items():
        both = cpu[name], sim[name]
        if name in firing:
            on_cpu, on_sim = (float(np.mean(x == own)) for x in both)
            spikes = (int(x.sum()) for x in (own, *both))
            layers.append(SourceAgreement(name, on_cpu, on_sim, *spikes))
        elif run.output.layer.kind != "spikes":
            size = float(np.linalg.norm(own)) or 1
            on_cpu, on_sim = (max(0, 1 - float(np.linalg.norm(x - own)) / size) for x in both)
            layers.append(SourceAgreement(name, on_cpu, on_sim))
    return tuple(layers)


def agreement_notes(layers: Sequence[SourceAgreement], run: Recording) -> Iterator[str]:
    worst = min(layers, key=lambda layer: layer.sim)
    theirs = sum(layer.module_spikes or 0 for layer in layers)
    ours = sum(layer.sim_spikes or 0 for layer in layers)
    yield (
        f"On {len(run.given)} samples its float form equals the module. Its integers fire {ours:,} "
        f"times against {theirs:,}, and agree least in layer {worst.name}: {worst.sim:.2%}."
    )
    if silent := [layer.name for layer in layers if layer.module_spikes == 0]:
        yield f"Silent on the example, so the check shows little of them: {', '.join(silent)}."


def _recorded(run: Recording, firing: Mapping[str, int]) -> Run:
    spikes = {name: np.stack(run.neurons[index].spikes, axis=1) for name, index in firing.items()}
    return spikes | {"output": np.stack(run.output.arrays, axis=1)}


def _run(
    model: Model, network: FloatNetwork, backend: str, run: Recording, firing: Mapping[str, int]
) -> Run:
    """The output is reduced over steps as the module's was."""
    inputs, parts = run.inputs, []
    count = max(1, _VALUES_AT_ONCE // (run.steps * sum(network.sizes.values())))
    with open_backend(model, backend) as running:
        for batch in np.split(inputs, range(count, len(inputs), count)):
            states, read = [running.new_state() for _ in batch], [*firing, "output"]
            values = running.feed({"input": np.concatenate(batch)}, states, read=read)
            parts.append({name: x != 0 if name in firing else x for name, x in values.items()})
    found = {
        name: np.concatenate([part[name] for part in parts]).reshape(len(inputs), run.steps, -1)
        for name in parts[0]
    }
    for name in firing:
        order = np.argsort(by_place(network.sizes[name], network.channels[name]))
        found[name] = found[name][..., order]
    return found | {"output": run.output.weights(run.steps) @ found["output"]}
