"""`--inputs` files: one row of numbers for each time step, below any title and header."""

import re
from collections.abc import Iterator, Sequence
from itertools import batched, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.data.ranges import InputRanges
from spikevox_neuro.errors import InputError
from spikevox_neuro.files import numbered_lines
from spikevox_neuro.ir.signals import Signal

ROWS_AT_ONCE = 512
_SURE_HEADER = 8
"""From this many columns on, a first row of 0, 1, 2, … is pandas' header and not a step."""

_NUMBER = re.compile(r"[-+]?[\d.]+(e[-+]?\d+)?", re.IGNORECASE)
_NAME = re.compile(r"(?!#?(n/?a|nan|null|none|inf|infinity|true|false)$|#.*!$)([^\W\d]|# )", re.I)
"""The start of a title or a column's name, but not of a value that is missing or misspelled."""


def numbered_rows(path: Path) -> Iterator[tuple[int, NDArray[np.float64]]]:
    """Cells are split by commas or spaces, or by semicolons or tabs with either decimal mark."""
    previous, empty, indexed, begun = 0, 0, False, False
    for number, line in numbered_lines(path):
        if ";" in line or "\t" in line:
            cells = re.split("[;\t]", line.replace('"', "").replace(",", "."))
        else:
            cells = line.replace('"', "").split(",")
        while len(cells) > 1 and not cells[-1].strip():
            cells.pop()
        if cells == [""]:  # refused below, unless a header follows it
            empty = empty or number
            continue
        if not begun and _is_header(cells, f"{path}, line {number}"):
            previous, empty, indexed = number, 0, not cells[0]
            continue
        cells = cells[1:] if indexed else cells if cells[1:] else cells[0].split()
        # A blank line is how one column, or columns between tabs, hold a row of empty cells.
        if number > previous + 1 and (len(cells) == 1 or "\t" in line):
            empty = previous + 1
        if empty := empty or number * (not cells or "" in cells):
            break
        previous, begun = number, True
        try:
            row = np.array(cells, np.float64)
        except ValueError as error:
            raise InputError(
                f"{path}, line {number}: {str(error).rpartition(': ')[2][:30]} is not a number. "
                "Below any header, the file has one row of numbers a step."
            ) from None
        if not np.isfinite(row).all():
            raise InputError(f"{path}, line {number}: it holds NaN or an infinite value.")
        yield number, row
    if empty:
        raise InputError(
            f"{path}, line {empty}: a cell is empty. Write 0 for no input, or delete the line if "
            "it is no step."
        )


def _is_header(cells: list[str], where: str) -> bool:
    """Whether they are a title or the columns' names. pandas leaves its index without one."""
    names = cells if cells[0] else cells[1:]
    if (numbered := " ".join(names).split()) and numbered == [*map(str, range(len(numbered)))]:
        # With fewer than three columns, it is more likely a row of spikes.
        if cells[0] and 2 < len(numbered) < _SURE_HEADER:
            raise InputError(
                f"{where}: {','.join(cells)} may be pandas' header. If so, save the file with "
                "header=False; if it is a step, write its 0 as 0.0."
            )
        return not cells[0] or len(numbered) >= _SURE_HEADER
    numbers = any(_NUMBER.fullmatch(name.strip()) for name in names)
    return bool(names and _NAME.match(names[0]) and not numbers)


def read_steps(
    path: Path, signals: Sequence[Signal], length: int | None = None
) -> Iterator[NDArray[np.float64]]:
    """The file as one sequence, or as sequences of `length` steps, checked against `signals`."""
    ranges, rows, found = InputRanges(signals), numbered_rows(path), False
    width, max_steps = len(ranges), ranges.max_steps

    def checked(batch: Sequence[tuple[int, NDArray[np.float64]]]) -> NDArray[np.float64]:
        for number, row in batch:
            if len(row) != width:
                raise InputError(
                    f"{path}, line {number}: it has {len(row):,} values, and the model takes "
                    f"{width:,} a step.{' Is a cell empty?' * (len(row) < width)}"
                )
        values = np.array([row for _, row in batch])
        if misfit := ranges.first_misfit(values):
            step, column, cause = misfit
            raise InputError(f"{path}, line {batch[step][0]}: column {column + 1} {cause}.")
        return values

    wanted = min(length or max_steps + 1, max_steps + 1)
    while parts := [*map(checked, batched(islice(rows, wanted), ROWS_AT_ONCE, strict=False))]:
        if sum(map(len, parts)) > max_steps:
            raise InputError(
                f"{path} has over {max_steps:,} steps. Cut it up with --sequence-length."
            )
        found = True
        yield np.concatenate(parts)
    if not found:
        raise InputError(f"{path} holds no numbers.")
