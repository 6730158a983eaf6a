"""NIR networks beside the language models and scorers, and what holds for all of them."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.linear import WEIGHT_BITS
from spikevox_neuro.ir.signals import INT16_MAX, Signal
from spikevox_neuro.lm.defaults import INPUT_TYPES
from spikevox_neuro.lm.inputs import in_batches, numbered_rows, read_steps
from spikevox_neuro.lm.loading import is_nir, load_model
from spikevox_neuro.models.config import Dialect
from spikevox_neuro.models.model import Model
from spikevox_neuro.models.network import Network, Population, Source

Runnable = Model | Network

_MOST_COUNT = 16
"""Whole numbers past this are taken for intensities rather than for counts of spikes."""

_REAL_LEVELS = 2047
"""Few enough that 8,000 inputs at their limit cannot pass a 32-bit sum."""

_ROUNDING_ERROR = 0.05
"""The share of a neuron's drive that the rounding of real inputs may change."""

_SUMMED_STEPS = 16
"""How long one input is taken to keep its rounding error, where only its span is known."""


def load_network(
    source: Any, dt: float, input_type: str = "spikes", span: tuple[float, float] = (0, 1)
) -> Network:
    """Import a `.nir` file or a `nir.NIRGraph`, to run in steps of `dt` seconds.

    Its inputs are `spikes`, `counts` or `real` values, the last two within `span`.
    """
    network = _imported(source, dt, input_type, span)
    step = inputs_of(network)[0].scale
    for p, weights in _first_layers(network) if input_type == "real" else ():
        largest = np.max([abs(matrix).max(axis=0).toarray() for matrix in weights.values()], axis=0)
        shift = step / 2 * largest / np.maximum(p.du * p.dv, 1 / _SUMMED_STEPS) / p.threshold
        if shift.max() > _ROUNDING_ERROR:
            warnings.warn(
                f"The span {span} rounds inputs to multiples of {step:g} on sim and lava, which "
                f"can move a neuron by {shift.max():.0%} of its threshold. Clip outliers and "
                "narrow the span, or check against cpu.",
                stacklevel=2,
            )
            break
    return network


def _imported(source: Any, dt: float, input_type: str, span: tuple[float, float]) -> Network:
    from spikevox_neuro.converters.nir_import import import_nir, read_nir

    signal = _input_signal(input_type, min(0, span[0]), max(0, span[1]))
    if not isinstance(source, str | Path):
        return import_nir(source, dt, signal, "network")
    path = Path(source)
    if not path.is_file():
        raise InputError(f"{path} is not a file.")
    return replace(import_nir(read_nir(path), dt, signal, path.stem), path=path)


def open_model(
    source: str | Path,
    dialect: Dialect | None = None,
    tokenizer: str | Path | None = None,
    dt: float | None = None,
    input_type: str | None = None,
    inputs: Path | None = None,
) -> Runnable:
    """Any MODEL. A NIR graph does not say what its inputs are, so the whole of `inputs` does."""
    if not is_nir(source):
        if dt is not None or input_type:
            raise InputError(f"--dt and --input-type are for a .nir file, which {source} is not.")
        return load_model(source, dialect, tokenizer)
    if dialect or tokenizer:
        raise InputError("A NIR graph has no dialect and no tokenizer.")
    if dt is None:
        raise InputError(f"{source} is in continuous time. Give its step in seconds with --dt.")
    low, high, whole, notes = 0.0, 0.0, True, []
    for batch in in_batches(numbered_rows(inputs)) if inputs else ():
        values = np.concatenate([row for _, row in batch])
        low, high = min(low, values.min()), max(high, values.max())
        whole = whole and bool((values == np.rint(values)).all())
        if batch[0][0] == 1 and batch[0][1].tolist() in ([0], [0, 1]):
            notes.append("Line 1 of the inputs is taken to be a step, not pandas' header.")
    counts = whole and max(-low, high) <= _MOST_COUNT
    seen = "real" if not counts else "spikes" if low == 0 and high <= 1 else "counts"
    network = _imported(source, dt, input_type or seen, (low, high if low or high else 1))
    if inputs and (input_type or seen) == "real" and _rounding_matters(network, inputs):
        refusal = (
            f"{inputs} holds {max(low, high, key=abs):g}, so its 12-bit values are multiples of "
            f"{inputs_of(network)[0].scale:g}, which loses the smaller ones. Clip or remove "
            "outliers, or run it with --backend cpu."
        )
        network = replace(network, refusal=refusal)
    if not input_type:
        notes.append(
            f"Its inputs are taken to be {seen}{' values' * (seen == 'real')}; see --input-type."
        )
    return replace(network, notes=(*network.notes, *notes))


def _first_layers(network: Network) -> Iterator[tuple[Population, dict[Source, Any]]]:
    """The populations that read inputs, each with those weights."""
    for p in network.populations.values():
        if own := {s: m for s, m in p.drive.weights.items() if s[0] in network.graph.inputs}:
            yield p, own


def _rounding_matters(network: Network, path: Path) -> bool:
    """Whether rounding the file's values changes a neuron's drive, beside what that drive is."""
    signals, layers = inputs_of(network), [*_first_layers(network)]
    scale, edges = signals[0].scale, np.cumsum([signal.width for signal in signals])[:-1]
    slack = [_ROUNDING_ERROR * p.threshold for p, _ in layers]
    for steps in read_steps(path, signals, 64):
        given = dict(zip(network.graph.inputs, np.split(steps.values, edges, axis=1), strict=True))
        errors = {name: np.rint(x / scale) * scale - x for name, x in given.items()}
        for left, (p, weights) in zip(slack, layers, strict=True):
            drive, error = (
                np.abs(sum(x[name] @ matrix for (name, _), matrix in weights.items()))
                for x in (given, errors)
            )
            # A step past the threshold fires either way, and must not excuse the others.
            allowed = _ROUNDING_ERROR * np.maximum(drive, (error > 0) * p.du * p.dv * p.threshold)
            left += np.where(drive - error > p.threshold, 0, allowed - error).sum(axis=0)
    return any(left.min() < 0 for left in slack)


def _input_signal(input_type: str, low: float, high: float) -> Signal:
    peak = max(-low, high)
    if input_type not in INPUT_TYPES or not 0 < peak < 1e30:
        raise InputError(f"Inputs are {', '.join(INPUT_TYPES)}, within a span that is not empty.")
    if input_type == "spikes":
        return Signal(1, "binary", 0, 1)
    if input_type == "counts":
        return Signal(1, "count", max(-INT16_MAX, math.floor(low)), min(INT16_MAX, math.ceil(high)))
    scale = 2.0 ** math.ceil(math.log2(peak / _REAL_LEVELS))
    return Signal(1, "graded", -_REAL_LEVELS if low else 0, _REAL_LEVELS, scale)


def is_dense(model: Runnable) -> bool:
    return isinstance(model, Model) and model.config.architecture == "dense"


def is_language_model(model: Runnable) -> bool:
    return isinstance(model, Model) and not model.config.features


def inputs_of(model: Runnable) -> list[Signal]:
    if isinstance(model, Model):
        return [model.config.input]
    return [model.graph.signals[name] for name in model.graph.inputs]


def prepared[R: Runnable](model: R) -> R:
    """The model with its integer graph, unless it is a transformer."""
    from spikevox_neuro.lm.conversion import converted

    if isinstance(model, Network) or model.graph or is_dense(model):
        return model
    return converted(model)  # type: ignore[return-value]


def graph_of(model: Runnable) -> Graph:
    """The model's integer graph. A checkpoint is converted first, with the defaults."""
    if isinstance(model, Network) and model.refusal:
        raise InputError(model.refusal)
    graph = prepared(model).graph
    if graph is None:
        raise InputError(f"{model.name} is a dense transformer, which has no integer graph.")
    return graph


def with_weight_bits(model: Runnable, bits: int) -> Runnable:
    """The model with its graph's weights rounded to `bits`. What `cpu` runs stays as it was."""
    from spikevox_neuro.converters.lower_network import lower_network
    from spikevox_neuro.converters.weight_bits import narrowed

    if not 2 <= bits <= WEIGHT_BITS:
        raise InputError(f"Weights have 2 to {WEIGHT_BITS} bits, not {bits}.")
    if bits == WEIGHT_BITS:
        return model
    if isinstance(model, Model):
        return replace(model, graph=narrowed(graph_of(model), bits))
    inputs = dict(zip(model.graph.inputs, inputs_of(model), strict=True))
    return replace(model, graph=lower_network(inputs, model.populations, model.outputs, bits))
