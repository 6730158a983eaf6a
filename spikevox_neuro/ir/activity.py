"""What a run counted: how often each channel was active."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.ir.signals import Signal
from spikevox_neuro.ir.tiles import Route

EVENTS, SPIKES = 0, 1
"""The rows of a tally."""


class Sink(Protocol):
    """Takes a run step by step from a backend."""

    signals: Mapping[str, Signal]

    def add(self, steps: int, sent: Callable[[str], NDArray[np.int32]]) -> None:
        """The next `steps` steps. `sent(name)` is [step, channel], and lasts for this call only."""


def counts_in(values: NDArray[Any], signal: Signal, row: int) -> NDArray[Any]:
    """What each of a signal's integers adds to a row of its tally."""
    if row == SPIKES and signal.kind == "count":
        return np.asarray(np.abs(values))
    if row == SPIKES and signal.kind == "bitwise":
        return np.asarray(np.bitwise_count(np.abs(values).astype(np.int32)), np.int32)
    return np.asarray(values != 0)


@dataclass
class Activity:
    """Totals per channel, from which the counts of any op, core or route follow exactly.

    Dense signals are not listed: every channel of theirs is active in every time step.
    """

    steps: int = 0
    attended: int = 0
    """Σ over steps of the tokens so far in the sequence, the present one included."""
    tallies: dict[str, NDArray[np.int64]] = field(default_factory=dict)
    """Per signal, [2, channel]: steps with a value other than 0, and single spikes sent."""
    received: dict[Route, int] = field(default_factory=dict)
    """Messages that Lava Processes saw arrive; empty on other backends."""
    sample: dict[str, NDArray[np.signedinteger[Any]]] = field(default_factory=dict)
    """Per signal, the integers [step, channel] that a `StepSample` kept; else empty."""

    def __add__(self, other: Activity) -> Activity:
        """The totals of two runs of one model, without their samples or Lava's messages."""
        tallies = {name: own + self.tallies.get(name, 0) for name, own in other.tallies.items()}
        return Activity(
            self.steps + other.steps, self.attended + other.attended, self.tallies | tallies
        )

    def events(self, signal: str, channels: range) -> int:
        """Values sent: those other than 0, or all of a dense signal."""
        return self.total(EVENTS, signal, channels)

    def spikes(self, signal: str, channels: range) -> int:
        """Single spikes sent: Σ|n| for counts, set bits for bitwise coding, else the events."""
        return self.total(SPIKES, signal, channels)

    def covers(self, signals: Mapping[str, Signal]) -> bool:
        """Whether a backend tallied all that it must for the run to be priced."""
        return all(name in self.tallies for name, s in signals.items() if s.kind != "dense")

    def same_counts(self, other: Activity) -> bool:
        return (
            (self.steps, self.attended) == (other.steps, other.attended)
            and self.tallies.keys() == other.tallies.keys()
            and all(
                np.array_equal(mine, other.tallies[name]) for name, mine in self.tallies.items()
            )
        )

    def total(
        self, row: int, signal: str, channels: range, each: int | NDArray[np.int64] = 1
    ) -> int:
        """A row of a tally summed over channels, each of which counts `each` times."""
        if signal in self.tallies:
            own = self.tallies[signal][row, channels.start : channels.stop]
            return int(own.sum()) * each if isinstance(each, int) else int(own @ each)
        return self.steps * (len(channels) * each if isinstance(each, int) else int(each.sum()))
