"""An ordinary spiking network in discrete time: what importers give and lowering takes.

Each node's `step` is its equation in float64, on values [sequence, channel].
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from spikevox_neuro.converters.drives import Drive, Reals, Source, signal_of
from spikevox_neuro.ir.recurrent import MESSAGE_SHIFT, SUM_SHIFT
from spikevox_neuro.ir.signals import Signal
from spikevox_neuro.ir.windows import Window

TOLERANCE = 1e-6
"""Values this close, relative to their size, are equal: most sources hold float32."""

Reset = Literal["none", "zero", "hold", "subtract"]
"""In the order of the op `Neuron`'s codes."""
Mode = Literal["relu", "delta", "sigma"]
"""In the order of the op `SigmaDelta`'s codes."""
Signals = Mapping[str, Reals]


@dataclass(frozen=True)
class Population:
    """u = (1 − du) u + drive;  v = (1 − dv) v + u + leak;  it fires if v > threshold.

    v counts from the reset potential, where it starts, and u is in the units of v. The resets are
    those of the op `Neuron`. With du and dv of 1 and no reset, v is just the drive.
    """

    drive: Drive
    du: Reals
    dv: Reals
    leak: Reals
    threshold: Reals
    reset: Reset = "zero"
    at_once: bool = True
    spiking: bool = True
    """Whether it sends its spikes, or else its potential."""
    tie: float = TOLERANCE
    """A potential within this share of the threshold equals it."""

    @property
    def sources(self) -> list[Source]:
        return [term.source for term in self.drive.terms]

    def step(self, signals: Signals, state: dict[str, Any]) -> Reals:
        level, before = self.threshold * (1 + self.tie), state.get("v", 0.0)
        was = before > level
        u = (1 - self.du) * state.get("u", 0.0) + self.drive(signals)
        v = (1 - self.dv) * (before * ~was if self.reset == "zero" else before) + u + self.leak
        if self.reset == "subtract":
            v = v - was * self.threshold
        elif self.reset == "hold":
            v = v * ~was
        fired = v > level
        if self.at_once and self.reset != "none":
            subtracted = self.reset == "subtract"
            v = v - (1.0 * fired - was) * self.threshold if subtracted else v * ~fired
        state["u"], state["v"] = u, v
        return np.asarray(fired if self.spiking else v, np.float64)


@dataclass(frozen=True)
class ChangeCoder:
    """The op `SigmaDelta` in a chip's own integers, which float64 holds, but without its bounds."""

    drive: Drive
    bias: Reals
    threshold: Reals
    first_sum: Reals
    first_level: Reals
    mode: Mode

    @property
    def sources(self) -> list[Source]:
        return [term.source for term in self.drive.terms]

    def step(self, signals: Signals, state: dict[str, Any]) -> Reals:
        return self.respond(self.drive(signals), state)

    def respond(self, x: Reals, state: dict[str, Any]) -> Reals:
        total, level = state.get("sum", self.first_sum) + x, state.get("level", self.first_level)
        one = 1 << SUM_SHIFT
        active = x * one if self.mode == "delta" else np.maximum(0, total + self.bias * one)
        change = (active - level) * (np.abs(active - level) >= self.threshold * one)
        state["sum"], state["level"] = total, level + change
        return np.asarray(total if self.mode == "sigma" else change // (1 << MESSAGE_SHIFT))


@dataclass(frozen=True)
class Pooling:
    source: Source
    window: Window
    kind: Literal["max", "sum", "mean"]

    @property
    def sources(self) -> list[Source]:
        return [self.source]

    def step(self, signals: Signals, state: dict[str, Any]) -> Reals:
        x = signals[signal_of(self.source)]
        patches = self.window.patches(x, -np.inf if self.kind == "max" else 0)
        return np.asarray(getattr(patches, self.kind)(axis=2).reshape(len(x), -1))


@dataclass(frozen=True)
class Transposition:
    """Between [channel, place] and [place, channel]."""

    source: Source
    rows: int

    @property
    def sources(self) -> list[Source]:
        return [self.source]

    def step(self, signals: Signals, state: dict[str, Any]) -> Reals:
        x = signals[signal_of(self.source)]
        return x.reshape(len(x), self.rows, -1).swapaxes(1, 2).reshape(x.shape)


Node = Population | ChangeCoder | Pooling | Transposition


@dataclass(frozen=True)
class FloatNetwork:
    inputs: Mapping[str, Signal]
    nodes: Mapping[str, Node]
    """In the order that they run."""
    outputs: Mapping[str, Source]
    sizes: Mapping[str, int]
    """Of each input and node."""
    channels: Mapping[str, int]
    """The layout of each, as `Drive.channels`. Inputs and outputs keep the source's order."""
    integer: bool = False
    """Whether its values are a chip's integers already, and must be kept."""
    checked: bool = False
    """Whether its importer measures the integers against the source, so no decay is refused."""
