"""Keeping a run's steps, so that it can be timed later on any hardware and placement."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.signals import Signal

WINDOW = 64
"""Steps that are kept or dropped together, since a pipeline mixes neighbouring steps."""

_MAX_STEPS, _MAX_VALUES = 2048, 1 << 23
_GOLDEN = 0x9E3779B9
"""2³² over the golden ratio, whose multiples spread evenly over a run of any length."""


class StepSample:
    """A sink that keeps what each channel sent: all of a short run, and windows of a long one.

    Which windows stay depends only on their places in the run, so the samples of its parts merge
    into the sample of the whole. `start` is the place of this part's first step.
    """

    def __init__(self, graph: Graph, start: int = 0) -> None:
        self.signals: Mapping[str, Signal] = {
            name: signal for name, signal in graph.signals.items() if signal.kind != "dense"
        }
        self._edges = np.cumsum([0, *(signal.width for signal in self.signals.values())]).tolist()
        most = max(1, min(_MAX_STEPS, _MAX_VALUES // max(1, self._edges[-1])) // WINDOW)
        self._next = start
        narrow = all(signal.peak <= np.iinfo(np.int8).max for signal in self.signals.values())
        self._kept = np.zeros((most, WINDOW, self._edges[-1]), np.int8 if narrow else np.int16)
        self._filled = np.zeros((most, WINDOW), bool)
        self._places: dict[int, int] = {}
        """Where in `_kept` each window lies."""

    def add(self, steps: int, sent: Callable[[str], NDArray[np.int32]]) -> None:
        start, self._next = self._next, self._next + steps
        signals: list[NDArray[np.int32]] = []
        for window in range(start // WINDOW, -(-self._next // WINDOW)):
            if (place := self._place_for(window)) is not None:
                signals, origin = signals or [*map(sent, self.signals)], window * WINDOW
                first, last = max(start, origin), min(self._next, origin + WINDOW)
                own = place, slice(first - origin, last - origin)
                self._filled[own], rows = True, self._kept[own]
                for values, edge in zip(signals, self._edges, strict=False):
                    rows[:, edge : edge + values.shape[1]] = values[first - start : last - start]

    def merge(self, other: StepSample) -> None:
        for window, theirs in other._places.items():
            if (place := self._place_for(window)) is not None:
                filled = other._filled[theirs]
                self._kept[place, filled] = other._kept[theirs, filled]
                self._filled[place] |= filled

    def values(self) -> dict[str, NDArray[np.signedinteger[Any]]]:
        """The kept steps in order, for `Activity.sample`. Take it once the run is over."""
        steps = np.arange(self._filled.size).reshape(self._filled.shape)
        places = [self._places[window] for window in sorted(self._places)]
        rows = steps[places][self._filled[places]]
        kept = self._kept.reshape(steps.size, self._edges[-1])
        kept = kept[: len(rows)] if np.array_equal(rows, range(len(rows))) else kept[rows]
        return dict(zip(self.signals, np.split(kept, self._edges[1:-1], axis=1), strict=False))

    def _place_for(self, window: int) -> int | None:
        if window not in self._places:
            place = len(self._places)
            if place == len(self._kept):
                if _rank(window) > _rank(last := max(self._places, key=_rank)):
                    return None
                place = self._places.pop(last)
            self._places[window], self._filled[place] = place, False
        return self._places[window]


def _rank(window: int) -> int:
    return window * _GOLDEN % (1 << 32)
