"""A float model to a checked integer graph: equalise, calibrate, lower, audit, code."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import JsonValue

from spikevox_neuro.converters.builder import Builder
from spikevox_neuro.converters.equalise import equalised
from spikevox_neuro.converters.lower_spike_driven import lower_spike_driven
from spikevox_neuro.converters.lower_spikegpt import lower_spikegpt
from spikevox_neuro.converters.spike_coding import spike_coded
from spikevox_neuro.errors import ConversionError, InputError
from spikevox_neuro.lm.audit import layer_errors
from spikevox_neuro.lm.defaults import LEVELS, MAX_ERROR
from spikevox_neuro.lm.sampling import sample
from spikevox_neuro.lm.sequences import Line, first_tokens
from spikevox_neuro.models.model import Floats, Model, Quantised

if TYPE_CHECKING:
    from spikevox_neuro.converters.calibration import Steps

Coding = Literal["graded", "spikes"]

_CALIBRATION_MACS = 2e11
_CALIBRATION_TOKENS = 768, 4096
_SAMPLED_LENGTH = 48


def convert(
    model: Model,
    calibration: Iterable[Line] | None = None,
    coding: Coding = "graded",
    levels: float = LEVELS,
    max_error: float = MAX_ERROR,
    compact: bool = False,
) -> Model:
    """The model with an integer graph, calibrated on `calibration` or on its own samples.

    With `compact`, matrices are kept only as int8, and `cpu` runs them dequantised.
    """
    if coding not in ("graded", "spikes") or not 1 / 16 <= levels <= 64 or not max_error > 0:
        raise InputError(
            "Coding is graded or spikes, levels 1/16 to 64, and the error bound above 0."
        )
    if model.config.architecture == "dense":
        if not compact:
            raise InputError(f"{model.name} is a dense transformer, which has no integer graph.")
        weights = model.weights()
        return _compacted(
            model, weights, {n: Quantised.of(w, False) for n, w in weights.items() if w.ndim == 2}
        )
    if model.config.features:
        raise InputError(f"{model.name} is a scorer, which is converted when it is trained.")
    config = model.config
    size = config.width * (2 * config.vocabulary + 13 * config.width * config.layers)
    budget = int(np.clip(_CALIBRATION_MACS / size, *_CALIBRATION_TOKENS))
    if calibration is None:
        sequences, source = own_samples(model, budget), "own samples"
    else:
        sequences, source = [line.ids for line in first_tokens(calibration, budget)], "text"
    return lowered(
        model, sequences, source, levels if coding == "spikes" else None, max_error, compact
    )


def lowered(
    model: Model,
    sequences: Sequence[Steps],
    source: str,
    levels: float | None = None,
    max_error: float = MAX_ERROR,
    compact: bool = False,
) -> Model:
    """The model with a graph calibrated on `sequences`, and spike-coded if `levels` is given."""
    from spikevox_neuro.converters.calibration import calibrate
    from spikevox_neuro.models.build import model_with

    config, spike_driven = model.config, model.config.architecture == "spike-driven"
    weights = model.weights() if spike_driven else equalised(model.weights())
    seen = calibrate(model_with(config, weights), sequences, config.input_name)

    builder = Builder(weights, seen.peaks, shifts_only=spike_driven)
    (lower_spike_driven if spike_driven else lower_spikegpt)(builder, config)
    graph = builder.graph()
    layers = layer_errors(graph, seen.samples, builder.saturating)
    for layer in layers:
        if not layer.error <= max_error:
            raise ConversionError(
                f"Layer {layer.name} differs from the float model by {layer.error:.1%}, with "
                f"{layer.saturation:.1%} of its values saturated; the bound is {max_error:.1%}. "
                "Calibrate on text like the model's own, or raise --max-error."
            )
    levels = None if spike_driven else levels
    if levels:  # its loss is asked for, so it is reported but not bounded
        graph = spike_coded(graph, levels)
        layers = layer_errors(graph, seen.samples, builder.saturating)
    conversion: JsonValue = {
        "coding": "spikes" if levels or spike_driven else "graded",
        "levels": levels,
        "calibration": source,
        "calibration_tokens": sum(map(len, sequences)),
    }
    history = {**model.history, "conversion": conversion}
    model = replace(model, graph=graph, layers=tuple(layers), history=history)
    return _compacted(model, weights, builder.quantised) if compact else model


def converted(model: Model) -> Model:
    """The model itself if it has a graph, else its conversion with the defaults."""
    return model if model.graph else convert(model)


def own_samples(model: Model, tokens: int) -> list[Sequence[int]]:
    """About `tokens` tokens that the float model samples, always the same."""
    from spikevox_neuro.simulators.floats import FloatBackend

    first = model.tokenizer.line_break if model.tokenizer else None
    count, start = -(-tokens // _SAMPLED_LENGTH), [first or 0]
    sampled = sample(FloatBackend("cpu", model), start, _SAMPLED_LENGTH - 1, count)
    return [start + ids for ids in sampled]


def _compacted(model: Model, weights: dict[str, Floats], matrices: dict[str, Quantised]) -> Model:
    stored: dict[str, Floats | Quantised] = {
        name: matrices.get(name, w) for name, w in weights.items()
    }
    return replace(model, stored=lambda: stored)
