"""Watching the float model work, to learn how large each signal gets."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from spikevox_neuro.converters.lowering.quantise import Floats
from spikevox_neuro.converters.lowering.taps import tap_names, tapping
from spikevox_neuro.errors import ConversionError

_STEPS_AT_ONCE = 256
_CHECK_STEPS = 128


@dataclass(frozen=True)
class Calibration:
    peaks: dict[str, float]
    """The largest size of each value."""
    samples: dict[str, Floats]
    """Each value [step, channel] on tokens that did not set the peaks, for checking layers."""


def calibrate(model: nn.Module, sequences: Sequence[NDArray[Any]], input_name: str) -> Calibration:
    """Run each sequence [step, channel] from a fresh state, and all of them joined as one."""
    joined = np.concatenate(sequences)
    checked = min(_CHECK_STEPS, max(1, len(joined) // 4))
    check, long = joined[-checked:], joined[: -checked % len(joined) or None]
    by_length = defaultdict(list)
    for rows in sequences[: len(sequences) // 2]:
        by_length[len(rows)].append(rows)
    peaks: dict[str, float] = defaultdict(float)
    samples = {input_name: check.astype(np.float32)}

    def note_peak(name: str, value: Tensor) -> None:
        peak = float(value.abs().max())
        if not np.isfinite(peak):
            raise ConversionError(f"Layer {name} overflows already in the float model.")
        peaks[name] = max(peaks[name], peak)

    def keep(name: str, value: Tensor) -> None:
        samples[name] = value[0].numpy()

    names = tap_names(model)
    with torch.no_grad():
        with tapping(model, names, note_peak):
            for batch in [[long], *by_length.values()]:
                state: dict[torch.nn.Module, object] = {}
                for chunk in torch.from_numpy(np.stack(batch)).split(_STEPS_AT_ONCE, dim=1):
                    model(chunk, state)
        with tapping(model, names, keep):
            model(torch.from_numpy(check[None]))
    return Calibration(dict(peaks), samples)
