"""A feed-forward classifier as a family of models. One time step is one decision."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.converters.lowering.builder import Lowered
from spikevox_neuro.converters.lowering.layers import LayerBuilder
from spikevox_neuro.converters.lowering.quantise import Floats
from spikevox_neuro.ir.activity import Activity
from spikevox_neuro.ir.signals import Kind, Signal, Values
from spikevox_neuro.models.config import Memory, ModelConfig, Weights, register_family
from spikevox_neuro.models.model import Model
from spikevox_neuro.pipeline.backends import open_backend

LayerWeights = tuple[Floats, Floats]
"""Weights [output, input] and biases. There is a ReLU between two layers."""

MAX_Z = 4
"""Inputs are z-scores, clipped to this magnitude."""
_INT8_MAX = 127


@register_family
class ClassifierConfig(ModelConfig):
    family = architecture = "voice classifier"
    features: int
    layers: tuple[str, ...]
    levels: int | None
    """Spikes for a value of typical size, or None for dense int8."""

    @property
    def inputs(self) -> dict[str, Signal]:
        kind: Kind = "count" if self.levels else "dense"
        unit = self.levels or 16
        return {"features": Signal(self.features, kind, -MAX_Z * unit, MAX_Z * unit, 1 / unit)}

    def reference(self, weights: Weights, device: str) -> _FloatClassifier:
        return _FloatClassifier(
            [(weights[f"{n}.weight"], weights[f"{n}.bias"]) for n in self.layers]
        )

    def lower(self, weights: Weights, sequences: Sequence[NDArray[Any]]) -> Lowered:
        """Quantisation scales are powers of two, so only a dense synapse multiplies."""
        x, signals = np.concatenate(sequences, dtype=np.float32), []
        for name in self.layers:
            sums = x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]
            x = np.maximum(sums, 0)
            signals.append(_rectified(x, self.levels))
        builder = LayerBuilder(weights, {name: float(np.abs(sums).max())}, shifts_only=True)
        builder.block = "classifier"
        source = builder.input("features", self.input)
        for name, out in zip(self.layers, [*signals[:-1], None], strict=True):
            source = builder.projection(name, source, out)
        builder.output("logits", source)
        return Lowered(builder.graph())


@dataclass
class _FloatClassifier:
    layers: Sequence[LayerWeights]
    outputs: Sequence[str] = ("logits",)
    readable: Collection[str] = ("logits",)

    def run(self, inputs: Values, memories: Sequence[Memory], read: Collection[str]) -> Values:
        return {"logits": forward(self.layers, inputs["features"])}


def classifier_model(layers: Sequence[LayerWeights], levels: int | None) -> Model:
    names = (*(f"hidden{index}" for index in range(1, len(layers))), "head")
    weights = dict[str, Floats]()
    for name, (matrix, bias) in zip(names, layers, strict=True):
        weights |= {f"{name}.weight": matrix, f"{name}.bias": bias}
    config = ClassifierConfig(features=layers[0][0].shape[1], layers=names, levels=levels)
    return Model("The classifier", config, lambda: weights)


def run(model: Model, z: NDArray[Any], backend: str) -> tuple[NDArray[np.float64], Activity]:
    """The logits for each row of z-scores, and what the backend counted."""
    with open_backend(model, backend) as opened:
        if opened.rounds_inputs:  # at a scale of 1, a backend takes only whole numbers
            z = np.rint(z / model.config.input.scale) * model.config.input.scale
        logits = opened.feed({"features": z}, opened.new_state())["logits"]
        return logits.astype(float), opened.take_activity()


def forward(layers: Sequence[LayerWeights], z: NDArray[Any]) -> NDArray[Any]:
    for index, (matrix, bias) in enumerate(layers):
        z = np.matmul(np.maximum(z, 0) if index else z, matrix.T) + bias
    return z


def log_odds(logits: NDArray[Any]) -> NDArray[Any]:
    """Of the second label, from one output unit or from two."""
    return logits[:, 0] if logits.shape[1] == 1 else logits[:, 1] - logits[:, 0]


def _rectified(values: Floats, levels: int | None) -> Signal:
    width, peak = values.shape[1], max(float(values.max()), 1e-6)
    if not levels:
        return Signal(width, "dense", 0, _INT8_MAX, 2.0 ** math.ceil(math.log2(peak / _INT8_MAX)))
    typical = max(float(values.sum()), 1e-6) / max(1, int(np.count_nonzero(values)))
    scale = 2.0 ** round(math.log2(typical / levels))
    return Signal(width, "count", 0, min(_INT8_MAX, math.ceil(peak / scale)), scale)
