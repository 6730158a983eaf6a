"""Units in which a layer of LIF neurons suits Lava's Processes and NetX files.

Those have one weight exponent a layer and whole biases, and are made for one threshold a layer.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spikevox_neuro.converters.drives import Reals
from spikevox_neuro.converters.lowering.units import finest_scales, is_whole
from spikevox_neuro.converters.network import TOLERANCE, Population
from spikevox_neuro.ir.linear import WEIGHT_BITS
from spikevox_neuro.ir.signals import Signal

_MAX_SPREAD = 2
"""The layer's largest weight over the median neuron's, if that is to lose at most one bit."""
_FEWEST_STEPS = 32
"""Of the weights' scale in a threshold."""
_ROOMY_THRESHOLD, _ROOMY_INPUT = 2048, 16
"""The 16-bit input holds 16 such thresholds, or 8 inputs of this size at the largest weight."""
_BIAS_ERROR, _SUMMED_STEPS = 0.02, 16
"""The share of the threshold by which rounding a bias may move a potential in so many steps."""


@dataclass(frozen=True)
class LayerUnit:
    threshold: Reals
    unit: Reals
    exponent: int | None = None
    """If all weights share one scale: it is 2^exponent units."""
    whole_bias: bool = False
    """Whether biases can be rounded to whole units."""


def layer_unit(
    p: Population,
    matrices: Sequence[Any],
    signals: Sequence[Signal],
    bits: int,
    own: tuple[Reals, Reals, Any],
) -> LayerUnit | None:
    """None if the neurons' `own` units keep weights exact, which others might not."""
    thresholds, units, exact = own
    scales = [finest_scales(m, bits) * s.scale for m, s in zip(matrices, signals, strict=True)]
    shares = np.max(scales, axis=0) / p.threshold
    if exact[shares > 0].any() or not shares.any():
        return None
    small = all(s.is_spikes and s.peak * s.scale <= _ROOMY_INPUT for s in signals)
    if not small or shares.max() > 1 / _FEWEST_STEPS:
        return LayerUnit(thresholds, units)
    alike = shares.max() <= _MAX_SPREAD * np.median(shares[shares > 0])
    steps = 1 / np.where(alike | (shares == 0), shares.max(), shares)
    # With a scale of two units, which Loihi's even weights allow, a bias is twice as fine.
    exponent = int(2 * steps.max() <= _ROOMY_THRESHOLD)
    # Without decay a potential is whole, and so passes n only when it passes n + ½.
    stays_whole = np.isin(p.dv, (0, 1)).all() and (p.du == 1).all()
    half = 0.5 * stays_whole * ~is_whole(steps / (128 - (1 << WEIGHT_BITS - bits)))
    most = np.maximum(_ROOMY_THRESHOLD, thresholds.min() if alike else thresholds)
    threshold = np.minimum(np.floor(steps * 2**exponent * (1 + TOLERANCE / 2) - half), most)
    unit = p.threshold / (threshold + half)
    missed = sum(np.abs(b / unit - np.rint(b / unit)) for b in (p.drive.bias, p.leak))
    moved = missed / np.maximum(p.du * p.dv, 1 / _SUMMED_STEPS)
    return LayerUnit(threshold, unit, exponent, bool((moved <= _BIAS_ERROR * threshold).all()))
