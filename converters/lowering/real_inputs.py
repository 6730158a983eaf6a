"""How a network's inputs are held as integers, and what that loses of real values."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.converters.drives import Term
from spikevox_neuro.converters.network import FloatNetwork, Node, Pooling, Population, Transposition
from spikevox_neuro.defaults import InputType
from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.signals import INT16_MAX, Signal

_REAL_LEVELS = 2047
"""Few enough that 8,000 inputs at their limit cannot pass a 32-bit sum."""


_ROUNDING_ERROR = 0.05
"""The share of a neuron's drive that the rounding of real inputs may change."""


_SUMMED_STEPS = 16
"""How long one input is taken to keep its rounding error, where only its span is known."""

_OUTLIER = 16
"""Times the median drive, in a layer that has no threshold."""


def input_signal(input_type: str, span: tuple[float, float]) -> Signal:
    """The span is widened to hold 0, which is no input."""
    low, high = min(0, span[0]), max(0, span[1])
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
    for p, terms in _first_layers(network):
        tops = [np.resize(abs(term.columns).max(axis=0).toarray(), len(p.dv)) for term in terms]
        shift = scale / 2 * np.max(tops, axis=0) / np.maximum(p.du * p.dv, 1 / _SUMMED_STEPS)
        if p.spiking and (share := (shift / p.threshold).max()) > _ROUNDING_ERROR:
            return (
                f"rounds inputs to multiples of {scale:g} on sim and lava, which can move a neuron "
                f"by {share:.0%} of its threshold"
            )
    return None


def rounding_matters(network: FloatNetwork, batches: Iterable[NDArray[Any]]) -> bool:
    """Whether rounding these values changes a neuron's drive, beside what that drive is."""
    signals, layers = [*network.inputs.values()], [*_first_layers(network)]
    scale, edges = signals[0].scale, np.cumsum([signal.width for signal in signals])[:-1]
    slack = [_ROUNDING_ERROR * p.threshold * p.spiking for p, _ in layers]
    for rows in batches:
        given = dict(zip(network.inputs, np.split(rows, edges, axis=1), strict=True))
        rounded = {name: np.rint(x / scale) * scale for name, x in given.items()}
        for name, node in _input_copies(network).items():
            given[name], rounded[name] = node.step(given, {}), node.step(rounded, {})
        for left, (p, terms) in zip(slack, layers, strict=True):
            exact, moved = (sum(t(x[t.source[0]]) for t in terms) for x in (given, rounded))
            drive, error = np.abs(exact), np.abs(np.subtract(moved, exact))
            usual = p.threshold if p.spiking else np.median(drive[drive > 0] if drive.any() else 0)
            # A step past the threshold fires either way, and an outlier must not excuse the others.
            level = usual if p.spiking else _OUTLIER * usual
            allowed = _ROUNDING_ERROR * np.maximum(drive, (error > 0) * p.du * p.dv * usual)
            left += np.where(drive - error > level, 0, allowed - error).sum(axis=0)
    return any(left.min() < 0 for left in slack)


def _input_copies(network: FloatNetwork) -> dict[str, Node]:
    """The nodes that only rearrange or pool the inputs."""
    found: dict[str, Node] = {}
    for name, node in network.nodes.items():
        if isinstance(node, Pooling | Transposition) and node.source in [
            (x, 0) for x in (*network.inputs, *found)
        ]:
            found[name] = node
    return found


def _first_layers(network: FloatNetwork) -> Iterator[tuple[Population, list[Term]]]:
    """The populations that read inputs, each with those terms."""
    inputs = {*network.inputs, *_input_copies(network)}
    for p in network.nodes.values():
        if isinstance(p, Population) and (
            own := [t for t in p.drive.terms if t.source[0] in inputs]
        ):
            yield p, own
