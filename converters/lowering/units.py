"""The unit in which each spiking neuron measures its potential.

Each neuron measures its potential in a unit of its own, chosen so that its threshold is a whole
number and its largest weight nearly fills the bits. So nothing between synapse and neuron
multiplies, and any core with LIF neurons can run all of it. Where a neuron's weights lie on a
lattice, as ternary ones do, the unit divides them: its potential often equals the threshold, and
any rounding would decide those ties.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from spikevox_neuro.converters.drives import Reals
from spikevox_neuro.converters.network import TOLERANCE, Population
from spikevox_neuro.ir.linear import WEIGHT_BITS
from spikevox_neuro.ir.recurrent import LIF_SHIFT
from spikevox_neuro.ir.signals import Signal

_MIN_THRESHOLD, _MAX_THRESHOLD = 128, 1 << 16
"""In a neuron's units. Its 16-bit input then holds up to 256 thresholds."""


_FEWEST_LEVELS = 16
"""A threshold of fewer units would leave the membrane too coarse for its decay."""


_ROOMY_THRESHOLD, _ROOMY_INPUT = 2048, 16
"""The 16-bit input holds 16 such thresholds, or 16 inputs of this size at the largest weight."""


def units(
    p: Population, matrices: Sequence[Any], signals: Sequence[Signal], bits: int
) -> tuple[Reals, Reals, Any]:
    """Each neuron's threshold in its unit, that unit, and whether its weights stay exact.

    `matrices` are sparse weights [input, neuron], one for each of `signals`.
    """
    spare = 1 << WEIGHT_BITS - bits
    largest, steps = 128 - spare, [finest_scales(matrix, bits) for matrix in matrices]
    peak = max(_ROOMY_INPUT, *(signal.peak * signal.scale for signal in signals))
    top = np.max(steps, axis=0) * largest
    top = np.where(top > 0, top, p.threshold)
    levels = p.threshold / top * largest
    most = np.clip(levels * _ROOMY_INPUT / peak, _ROOMY_THRESHOLD, _MAX_THRESHOLD) // 1
    # The threshold as a whole number of the coarsest weight steps, or of a fraction of one.
    finer = np.exp2(np.maximum(0, np.ceil(np.log2(_MIN_THRESHOLD / levels))))
    # Without decay a potential is whole too, and so passes n only when it passes n + ½.
    stays_whole = np.isin(p.dv, (0, 1)) & (p.du == 1)
    half = 0.5 * (stays_whole & ~is_whole(p.threshold / top))
    threshold = np.minimum(_floor(levels * finer - half), most)
    unit, exact = p.threshold / (threshold + half), np.zeros(len(top), bool)

    listed = [matrix.tocoo() for matrix in matrices]
    of_weights = np.ones(len(top), np.int64)
    for matrix in listed:
        np.lcm.at(of_weights, matrix.col, _denominators(matrix.data / top[matrix.col]))
    others = _denominators(np.array([p.threshold, p.drive.bias, p.leak]) / top)
    room = np.clip(levels, 2 * _MIN_THRESHOLD, most) / p.threshold * (1 + TOLERANCE)
    # From worst to best: a divisor of the weights, of all constants, and the network's own 1.
    spacings = top / np.maximum(1, [of_weights, np.lcm.reduce([of_weights, *others])])
    candidates = [*spacings / np.exp2(np.floor(np.log2(spacings * room)))]
    if all(signal.scale == 1 for signal in signals):
        constants = np.array([p.threshold, p.drive.bias, p.leak]) * (1 << LIF_SHIFT)
        quantised = is_whole(constants).all(axis=0) & (p.threshold >= _FEWEST_LEVELS)
        for matrix in listed:
            quantised[matrix.col[~is_whole(matrix.data)]] = False
        candidates.append(np.where(quantised, 1, candidates[-1]))
    for own in candidates:
        count = p.threshold / own
        fits = (stays_whole | is_whole(count)) & (_floor(count) <= _MAX_THRESHOLD)
        for finest, matrix in zip(steps, listed, strict=True):
            step = own * np.exp2(exponents(finest / own)) * spare
            fits[matrix.col[~is_whole(matrix.data / step[matrix.col])]] = False
        threshold[fits], unit[fits], exact[fits] = _floor(count)[fits], own[fits], True
    return threshold, unit, exact


def finest_scales(matrix: Any, bits: int) -> Reals:
    """For each column, the scale at which its largest weight fills the bits."""
    return np.asarray(abs(matrix).max(axis=0).toarray().ravel() / (128 - (1 << WEIGHT_BITS - bits)))


def exponents(steps: Reals) -> Reals:
    """Of the least powers of two that are no smaller; 0 for a neuron without weights."""
    return np.asarray(np.ceil(np.log2(np.where(steps > 0, steps, 1)) - 1e-6))


def is_whole(values: Reals) -> Any:
    return np.abs(values - np.rint(values)) <= TOLERANCE * np.abs(values)


def _floor(values: Reals) -> Reals:
    return np.floor(values * (1 + TOLERANCE))


@cache
def _fractions() -> tuple[Reals, Any]:
    """All from 0 to 1 with a denominator up to 128, in order, and the least denominator of each."""
    q, p = np.array(np.tril_indices(129))[:, 1:]
    fractions, first = np.unique(p / q, return_index=True)
    return fractions, q[first]


def _denominators(values: Reals) -> Any:
    """The least q up to 128 that makes q · value whole, or else 0."""
    fractions, denominators = _fractions()
    nearest = denominators[np.searchsorted((fractions[:-1] + fractions[1:]) / 2, values % 1)]
    return nearest * is_whole(values * nearest)
