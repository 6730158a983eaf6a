"""Rounding a neuron's weights so that their errors cancel."""

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.converters.drives import Reals
from spikevox_neuro.converters.lowering.units import is_whole
from spikevox_neuro.ir.op import Int32s

_GOLDEN = (5**0.5 - 1) / 2


def balanced(values: Reals, neurons: Int32s, channels: NDArray[np.intp], most: int) -> Reals:
    """Round so that each neuron's weights keep their sum, and hence its mean input.

    A feature map's channels fire at rates of their own, so the sum over each is kept too.
    """
    stride = int(channels.max()) + 1
    pairs, groups = np.unique(neurons * np.int64(stride) + channels, return_inverse=True)
    sums, owners = np.bincount(groups, values), pairs // stride
    sums = _to_sums(sums, owners, np.rint(np.bincount(owners, sums)))
    codes = _to_sums(np.where(is_whole(values), values, _dithered(values, neurons)), groups, sums)
    return np.clip(codes, np.where(is_whole(values), -most - 1, -most), most)


def _to_sums(values: Reals, groups: NDArray[np.intp], sums: Reals) -> Reals:
    """The values that come nearest to rounding the other way do, until each group has its sum."""
    codes = np.rint(values)
    owed = (sums - np.bincount(groups, codes))[groups]
    order = np.lexsort(((codes - values) * np.sign(owed), groups))
    rank = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    moved = order[rank < np.abs(owed[order])]
    codes[moved] += np.sign(owed[moved])
    return codes


def _dithered(values: Reals, neurons: Int32s) -> Reals:
    """Spread equal weights evenly over one step, so that their errors cancel when rounded.

    Every copy of a repeated weight would round the same way.
    """
    order = np.lexsort((neurons, values))
    rank = np.arange(len(order)) - np.searchsorted(values[order], values[order])
    spread = values.copy()
    spread[order] += (rank * _GOLDEN + 0.5) % 1 - 0.5
    return spread
