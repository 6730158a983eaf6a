"""`--inputs` files: one row of numbers for each time step, with no header."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.errors import InputError
from spikevox_neuro.files import numbered_lines
from spikevox_neuro.ir.signals import Signal

MAX_VALUES = 1 << 28
"""In one sequence, which is held in memory."""

_ROWS_AT_ONCE = 512


@dataclass(frozen=True)
class Steps:
    """A sequence of values [step, channel]. The channels of several inputs lie side by side."""

    values: NDArray[np.number]


def numbered_rows(path: Path) -> Iterator[tuple[int, NDArray[np.float64]]]:
    """Cells are split by commas or spaces, or by semicolons or tabs with either decimal mark."""
    for number, line in numbered_lines(path):
        if ";" in line or "\t" in line:
            cells = re.split("[;\t]", line.replace('"', "").replace(",", ".").rstrip("; \t"))
        else:
            cells = line.replace('"', "").rstrip(", ").split("," if "," in line else None)
        if not any(cells):
            continue
        try:
            row = np.array(cells, np.float64)
        except ValueError as error:
            raise InputError(
                f"{path}, line {number}: {str(error).rpartition(': ')[2][:30]} is not a number. "
                "The file has one row of numbers a step, and no header."
            ) from None
        if not np.isfinite(row).all():
            raise InputError(f"{path}, line {number}: it holds NaN or an infinite value.")
        yield number, row


def read_steps(path: Path, signals: Sequence[Signal], length: int | None = None) -> Iterator[Steps]:
    """The file as one sequence, or as sequences of `length` steps, checked against `signals`."""
    widths = [signal.width for signal in signals]
    lows = np.repeat([signal.low * signal.scale for signal in signals], widths)
    highs = np.repeat([signal.high * signal.scale for signal in signals], widths)
    whole = np.repeat([s.kind != "graded" and s.scale == 1 for s in signals], widths)
    rows, most, found = numbered_rows(path), MAX_VALUES // (len(lows) + 32), False

    def checked(batch: list[tuple[int, NDArray[np.float64]]]) -> NDArray[np.float64]:
        for number, row in batch:
            if len(row) != len(lows):
                raise InputError(
                    f"{path}, line {number}: it has {len(row):,} values, and the model takes "
                    f"{len(lows):,} a step."
                )
        values = np.array([row for _, row in batch])
        wrong = (values < lows) | (values > highs) | (whole & (values != np.rint(values)))
        if wrong.any():
            step, column = np.unravel_index(wrong.argmax(), wrong.shape)
            raise InputError(
                f"{path}, line {batch[step][0]}: column {column + 1} holds "
                f"{values[step, column]:.10g}; the model takes {'whole ' * bool(whole[column])}"
                f"numbers from {lows[column]:.10g} to {highs[column]:.10g}."
            )
        return values

    while parts := [*map(checked, in_batches(islice(rows, min(length or most + 1, most + 1))))]:
        if sum(map(len, parts)) > most:
            raise InputError(f"{path} has over {most:,} steps. Cut it up with --sequence-length.")
        found = True
        yield Steps(np.concatenate(parts))
    if not found:
        raise InputError(f"{path} holds no numbers.")


def in_batches[Item](items: Iterator[Item]) -> Iterator[list[Item]]:
    """So that numpy is called for many rows at once, and few of them are objects at a time."""
    while batch := list(islice(items, _ROWS_AT_ONCE)):
        yield batch
