"""snnTorch's neurons as the constants of a `Population`."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import snntorch
from numpy.typing import NDArray

from spikevox_neuro.converters.drives import Reals
from spikevox_neuro.converters.importers.builder import Shape
from spikevox_neuro.converters.importers.pytorch.dataflow import Kind, Layer
from spikevox_neuro.converters.importers.pytorch.operations import reals
from spikevox_neuro.errors import InputError

KINDS = snntorch.Leaky, snntorch.Synaptic, snntorch.RLeaky, snntorch.RSynaptic, snntorch.Lapicque

TIE = 1e-10
"""Far under float32's rounding, which the module has, and far over float64's."""

STATES: dict[str, Kind] = {"spk": "spikes", "syn": "current", "mem": "potential"}
"""By the names of the arguments and attributes that hold them, in the arguments' order."""


@dataclass(eq=False)
class Neurons:
    """One layer's run. A module that is given several states makes several layers."""

    module: Any
    name: str
    shape: Shape
    layers: dict[Kind, Layer]
    drives: list[tuple[Layer, int]] = field(default_factory=list)
    """For each step, the layer that drove it and how many steps ago."""
    recurrent: Layer | None = None
    spikes: list[NDArray[np.bool_]] = field(default_factory=list)
    peak: float = 0
    """Its highest potential, as a share of the threshold."""

    def each(self, constant: Any) -> Reals:
        return np.broadcast_to(reals(constant), (1, *self.shape)).ravel()

    @property
    def gain(self) -> Reals:
        """Of the input."""
        if isinstance(self.module, snntorch.Lapicque):
            return self.each(self.module.time_step) / self.each(self.module.C)
        return self.each(1)

    def constants(self, spiking: bool) -> dict[str, Any]:
        module = self.module
        if isinstance(module, snntorch.Lapicque):
            dv = self.gain / self.each(module.R)
            if not ((dv >= 0) & (dv <= 1)).all():
                raise InputError("has a time constant R·C shorter than its time_step")
        else:
            dv = 1 - self.each(module.beta).clip(0, 1)
        du = 1 - self.each(getattr(module, "alpha", 0)).clip(0, 1)
        # RSynaptic computes its reset without delay, and then discards it.
        delayed = getattr(module, "reset_delay", True) or isinstance(module, snntorch.RSynaptic)
        reset, threshold = module.reset_mechanism, self.each(module.threshold)
        if reset == "zero" and delayed and not isinstance(module, snntorch.Leaky):
            reset = "hold"
        if not spiking and (reset == "none" or np.isposinf(threshold).all()):
            reset, threshold = "none", self.each(1)
        if not (np.isfinite([du, dv, threshold]).all() and threshold.min() > 0):
            raise InputError("needs finite constants, and thresholds above 0")
        behaviour = {"reset": reset, "at_once": not delayed, "spiking": spiking}
        return {"du": du, "dv": dv, "threshold": threshold, "tie": TIE, **behaviour}


def check_supported(module: Any) -> None:
    if not isinstance(module, KINDS):
        known = ", ".join(kind.__name__ for kind in KINDS)
        raise InputError(f"is not one of the neurons that are imported: {known}")
    for option in "inhibition", "state_quant":
        if getattr(module, option):
            raise InputError(f"has the option {option}, which has no integer op")
