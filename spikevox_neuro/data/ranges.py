"""The values that a model's inputs can take, and how many of them one sequence may hold."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.ir.signals import Signal

MAX_VALUES = 1 << 28
"""In one sequence, which is held in memory."""


class InputRanges:
    """For each channel of inputs that lie side by side."""

    def __init__(self, signals: Collection[Signal]) -> None:
        widths = [signal.width for signal in signals]
        self._lows = np.repeat([signal.low * signal.scale for signal in signals], widths)
        self._highs = np.repeat([signal.high * signal.scale for signal in signals], widths)
        self._whole = np.repeat([s.kind != "graded" and s.scale == 1 for s in signals], widths)
        self.max_steps = MAX_VALUES // (len(self) + 32)

    def __len__(self) -> int:
        return len(self._lows)

    def first_misfit(self, values: NDArray[Any]) -> tuple[int, int, str] | None:
        """The step and channel of the first value that the model cannot take, and why."""
        wrong = ~((values >= self._lows) & (values <= self._highs))
        if values.dtype.kind == "f":
            wrong |= self._whole & (values != np.rint(values))
        if not wrong.any():
            return None
        step, channel = divmod(int(wrong.argmax()), len(self))
        cause = (
            f"holds {values[step, channel]:.10g}; the model takes "
            f"{'whole ' * bool(self._whole[channel])}numbers from {self._lows[channel]:.10g} to "
            f"{self._highs[channel]:.10g}"
        )
        return step, channel, cause
