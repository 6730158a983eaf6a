"""How a network's inputs are held as integers, and what that loses of real values."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.converters.network import FloatNetwork, Population, Source
from spikevox_neuro.defaults import InputType
from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.signals import INT16_MAX, Signal

_REAL_LEVELS = 2047
"""Few enough that 8,000 inputs at their limit cannot pass a 32-bit sum."""


_ROUNDING_ERROR = 0.05
"""The share of a neuron's drive that the rounding of real inputs may change."""


_SUMMED_STEPS = 16
"""How long one input is taken to keep its rounding error, where only its span is known."""


def input_signal(input_type: str, low: float, high: float) -> Signal:
    peak = max(-low, high)
    if input_type not in (known := get_args(InputType)) or not 0 < peak < 1e30:
        raise InputError(f"Inputs are {', '.join(known)}, within a span that is not empty.")
    if input_type == "spikes":
        return Signal(1, "binary", 0, 1)
    if input_type == "counts":
        return Signal(1, "count", max(-INT16_MAX, math.floor(low)), min(INT16_MAX, math.ceil(high)))
    scale = 2.0 ** math.ceil(math.log2(peak / _REAL_LEVELS))
    return Signal(1, "graded", -_REAL_LEVELS if low else 0, _REAL_LEVELS, scale)


def span_warning(network: FloatNetwork) -> str | None:
    """What rounding could do to some input within the span, if that matters."""
    scale = next(iter(network.inputs.values())).scale
    for p, weights in _first_layers(network):
        largest = np.max([abs(matrix).max(axis=0).toarray() for matrix in weights.values()], axis=0)
        shift = scale / 2 * largest / np.maximum(p.du * p.dv, 1 / _SUMMED_STEPS) / p.threshold
        if shift.max() > _ROUNDING_ERROR:
            return (
                f"rounds inputs to multiples of {scale:g} on sim and lava, which can move a neuron "
                f"by {shift.max():.0%} of its threshold"
            )
    return None


def rounding_matters(network: FloatNetwork, batches: Iterable[NDArray[Any]]) -> bool:
    """Whether rounding these values changes a neuron's drive, beside what that drive is."""
    signals, layers = [*network.inputs.values()], [*_first_layers(network)]
    scale, edges = signals[0].scale, np.cumsum([signal.width for signal in signals])[:-1]
    slack = [_ROUNDING_ERROR * p.threshold for p, _ in layers]
    for rows in batches:
        given = dict(zip(network.inputs, np.split(rows, edges, axis=1), strict=True))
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


def _first_layers(network: FloatNetwork) -> Iterator[tuple[Population, dict[Source, Any]]]:
    """The populations that read inputs, each with those weights."""
    for p in network.populations.values():
        if own := {s: m for s, m in p.drive.weights.items() if s[0] in network.inputs}:
            yield p, own
