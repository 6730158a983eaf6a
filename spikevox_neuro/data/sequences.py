"""Text, ids and rows of numbers as sequences, each to be run from a fresh state."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched, tee
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.data.arrays import read_rows, read_samples
from spikevox_neuro.data.npy import is_array_file
from spikevox_neuro.data.tables import read_steps
from spikevox_neuro.errors import InputError
from spikevox_neuro.files import numbered_lines
from spikevox_neuro.models.loading import NOTES, tokenizer_of
from spikevox_neuro.models.model import Model
from spikevox_neuro.models.tokenizer import MAX_TEXT_LINE

NO_TARGET = -1

_LINES_AT_ONCE = 1024


@dataclass(frozen=True)
class Line:
    """The tokens to feed, and the one that should follow the last of them, if that is known."""

    ids: Sequence[int]
    after: int = NO_TARGET
    text: str | None = field(default=None, compare=False, repr=False)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def values(self) -> NDArray[np.int64]:
        return np.array(self.ids, np.int64)[:, None]

    @property
    def targets(self) -> NDArray[np.int64]:
        return np.array([*self.ids[1:], self.after], np.int64)

    def first(self, count: int) -> Line:
        return Line(self.ids[:count], self.ids[count])


@dataclass(frozen=True)
class Steps:
    """A sequence of values [step, channel]. The channels of several inputs lie side by side."""

    values: NDArray[np.number]
    label: int | None = None
    """The sample's class, which is the index of an output channel."""

    def __post_init__(self) -> None:
        if self.label is not None and not (0 <= self.label < 1 << 31 and self.label % 1 == 0):
            raise InputError(f"A label is a class from 0 up, not {self.label}.")

    def __len__(self) -> int:
        return len(self.values)

    @property
    def targets(self) -> NDArray[np.int64]:
        targets = np.full(len(self), NO_TARGET)
        targets[-1:] = NO_TARGET if self.label is None else int(self.label)
        return targets

    def first(self, count: int) -> Steps:
        return Steps(self.values[:count])


InputSequence = Line | Steps


def digested[G: InputSequence](lines: Iterable[G], update: Callable[[bytes], None]) -> Iterator[G]:
    """The lines, passed through a hash. Text is hashed as written, whatever the tokenizer."""
    for line in lines:
        if isinstance(line, Line) and line.text is not None:
            content = line.text.encode()
        else:
            content = (np.asarray(line.values, "<f8") + 0.0).tobytes()  # the sum makes −0 into 0
        update(len(content).to_bytes(8) + content)
        if isinstance(line, Steps) and line.label is not None:
            update(b"label" + int(line.label).to_bytes(8))
        yield line


def from_text(model: Model, text: str | Path | Iterable[str]) -> Iterator[Line]:
    """One sequence for each non-blank line: of a file's Path, a string, or a list."""
    tokenizer = tokenizer_of(model)
    if isinstance(text, Path):
        lines = (line for _, line in numbered_lines(text, MAX_TEXT_LINE))
    else:
        given = text.splitlines() if isinstance(text, str) else text
        lines = (line.strip() for line in given if line.strip())
    found = False
    for batch in batched(lines, _LINES_AT_ONCE, strict=False):
        for line, ids in zip(batch, tokenizer.sequences(batch), strict=True):
            if ids:
                found, after = True, NO_TARGET if tokenizer.line_break is None else ids.pop()
                yield Line(ids, after, line)
    if not found:
        raise InputError(f"{text if isinstance(text, Path) else 'The input'} holds no text.")


def from_ids(model: Model, path: Path) -> Iterator[Line]:
    """One sequence for each line of token ids, separated by spaces or commas."""
    found, size = False, model.vocabulary
    for number, line in numbered_lines(path):
        words = line.replace(",", " ").split()
        for word in words:
            if not (word.isdecimal() and len(word) < 20 and int(word) < size):
                raise InputError(
                    f"{path}, line {number}: {word[:20]!r} is not a token id from 0 to {size - 1}."
                )
        if words:
            found = True
            yield Line([int(word) for word in words])
    if not found:
        raise InputError(f"{path} holds no ids.")


def sequence_of(model: Model, rows: NDArray[Any], label: int | None = None) -> InputSequence:
    """Values [step, channel] as what the model reads."""
    if not model.reads_tokens:
        return Steps(rows, label)
    if (wrong := ~((rows >= 0) & (rows < model.vocabulary) & (rows == np.rint(rows)))).any():
        raise InputError(f"{rows[wrong][0]} is not a token id from 0 to {model.vocabulary - 1}.")
    return Line(rows[:, 0].astype(int).tolist())


def from_inputs(
    model: Model, path: Path | str, length: int | None = None, quiet: bool = False
) -> Iterator[InputSequence]:
    """The samples of an `.npy` or `.npz`, or a table as one sequence. `length` cuts them up.

    Unless `quiet`, it logs what it assumed about the file.
    """
    if is_array_file(path := Path(path)):
        note = (lambda _: None) if quiet else NOTES.warning
        for rows, label in read_samples(path, model, length, note):
            yield sequence_of(model, rows, label)
    else:
        for rows in read_steps(path, [*model.config.inputs.values()], length):
            yield sequence_of(model, rows)


def steps_in(model: Model, path: Path, count: int) -> Iterator[NDArray[Any]]:
    """Every step of an `--inputs` file, whatever its sample, at most `count` at a time."""
    if is_array_file(path):
        return read_rows(path, model, count)
    return read_steps(path, [*model.config.inputs.values()], count)


def from_files(
    model: Model,
    text: Path | None = None,
    ids: Path | None = None,
    inputs: Path | None = None,
    length: int | None = None,
    quiet: bool = False,
) -> Iterator[InputSequence] | None:
    """The sequences of whichever file is given."""
    if sum(map(bool, (text, ids, inputs))) > 1:
        raise InputError("Give only one of --text, --ids and --inputs.")
    if length and not inputs:
        raise InputError("--sequence-length cuts up --inputs, which was not given.")
    if inputs:
        return from_inputs(model, inputs, length, quiet)
    if (other := text or ids) and is_array_file(other):
        raise InputError(f"{other} is a NumPy file, which --inputs reads.")
    return from_text(model, text) if text else from_ids(model, ids) if ids else None


def first_tokens(lines: Iterable[InputSequence], count: int) -> list[InputSequence]:
    """The lines that hold the first `count` tokens, the last of them cut short."""
    taken = []
    for line in lines:
        taken.append(line if len(line) <= count else line.first(count))
        count -= len(line)
        if count <= 0:
            break
    return taken


def with_opening(
    lines: Iterable[InputSequence], count: int
) -> tuple[list[InputSequence], Iterator[InputSequence]]:
    """The first `count` steps, and a stream that still has them."""
    lines, ahead = tee(lines)
    return first_tokens(ahead, count), lines
