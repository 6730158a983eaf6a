"""What an `--inputs` file holds, for a network that does not say what it reads."""

from collections.abc import Iterable, Iterator
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.data.arrays import read_values
from spikevox_neuro.data.npy import is_array_file
from spikevox_neuro.data.tables import ROWS_AT_ONCE, numbered_rows
from spikevox_neuro.defaults import InputType

_MAX_COUNT = 16
"""Whole numbers past this are taken for intensities rather than for counts of spikes."""


def inspect_inputs(inputs: Path | None) -> tuple[InputType, tuple[float, float], list[str]]:
    """The narrowest type that holds the file, its span, and what was assumed."""
    notes: list[str] = []
    return *inspect_values(_values(inputs, notes) if inputs else ()), notes


def inspect_values(arrays: Iterable[NDArray[Any]]) -> tuple[InputType, tuple[float, float]]:
    low, high, whole = 0.0, 0.0, True
    for values in arrays:
        low, high = min(low, float(values.min())), max(high, float(values.max()))
        whole = whole and (values.dtype.kind != "f" or bool((values == np.rint(values)).all()))
    counts = whole and max(-low, high) <= _MAX_COUNT
    seen: InputType = "real" if not counts else "spikes" if low == 0 and high <= 1 else "counts"
    return seen, (low, high if low or high else 1)


def _values(path: Path, notes: list[str]) -> Iterator[NDArray[Any]]:
    if is_array_file(path):
        yield from read_values(path)
        return
    for batch in batched(numbered_rows(path), ROWS_AT_ONCE, strict=False):
        if batch[0][0] == 1 and batch[0][1].tolist() in ([0], [0, 1]):
            notes.append("Line 1 of the inputs is taken to be a step, not pandas' header.")
        yield np.concatenate([row for _, row in batch])
