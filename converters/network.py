"""An ordinary spiking network in discrete time: what importers give and lowering takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.ir.signals import Signal

Reals = NDArray[np.float64]
Source = tuple[str, int]
"""An input or a population, and its delay in time steps."""

TOLERANCE = 1e-6
"""Values this close, relative to their size, are equal: NIR files mostly hold float32."""


def signal_of(source: Source) -> str:
    name, ago = source
    return f"{name}.before{ago}" if ago else name


@dataclass(frozen=True)
class Drive:
    """bias + Σ source · weights. Weights are SciPy sparse arrays [source's channel, channel]."""

    weights: Mapping[Source, Any]
    bias: Reals


@dataclass(frozen=True)
class Population:
    """u = (1 − du) u + drive;  v = (1 − dv) v + u + leak;  fire if v > threshold, and then v = 0.

    v counts from the reset potential, where it starts, and u is in the units of v.
    """

    drive: Drive
    du: Reals
    dv: Reals
    leak: Reals
    threshold: Reals


@dataclass(frozen=True)
class FloatNetwork:
    inputs: Mapping[str, Signal]
    populations: Mapping[str, Population]
    """In the order that they run."""
    outputs: Mapping[str, Drive]
