"""`--inputs` files of NumPy arrays: [sample, step, …], and in an `.npz` perhaps labels."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.data.labels import class_indices, label_axis
from spikevox_neuro.data.layout import ONE_STEP, as_steps, sample_axis
from spikevox_neuro.data.npy import StoredArray, open_arrays
from spikevox_neuro.data.ranges import MAX_VALUES, InputRanges
from spikevox_neuro.errors import InputError
from spikevox_neuro.models.model import Model

_LIKE_LABELS = "label", "target", "targets", "y", "classes"


def read_values(path: Path) -> Iterator[NDArray[Any]]:
    """Every value of the inputs, in any order, for when the model is not yet known."""
    with _opened(path) as (inputs, _, _):
        for values in inputs.values():
            if not np.isfinite(values).all():
                raise InputError(f"{inputs.name} holds NaN or an infinite value.")
            yield values


def read_rows(path: Path, model: Model, count: int) -> Iterator[NDArray[Any]]:
    """Every step of every sample, at most `count` at a time."""
    width = len(InputRanges(model.config.inputs.values()))
    with _opened(path) as (inputs, _, _):
        sample_axis(inputs.shape, width, None, inputs.name)
        for block in inputs.blocks():
            rows = as_steps(block).reshape(-1, width)
            yield from (rows[start : start + count] for start in range(0, len(rows), count))


def read_samples(
    path: Path, model: Model, length: int | None, note: Callable[[str], None]
) -> Iterator[tuple[NDArray[Any], int | None]]:
    """Each sample [step, channel] with its label. `length` cuts up those that have none."""
    ranges = InputRanges(model.config.inputs.values())
    with _opened(path) as (inputs, labels, others):
        axis = _sample_axis(inputs, labels, len(ranges), length)
        if axis is None:
            samples = _cut(inputs, length or inputs.shape[0], ranges)
        else:
            samples = (sample for block in inputs.blocks(axis) for sample in block)
            if labels and length and length != inputs.shape[1 - axis]:
                raise InputError(f"{path} labels whole samples, so --sequence-length cannot cut.")
        if axis is None and not (length or labels):
            note(
                f"{inputs.name} has no axis of samples, so it is one of {inputs.shape[0]:,} steps."
            )
        if axis == 1:
            note(f"{inputs.name} is read as [step, sample, …], which fits the number of labels.")
        if axis is not None and inputs.shape[1 - axis] == 1:
            note(ONE_STEP)
        if not labels and (like := [name for name in others if name.lower() in _LIKE_LABELS]):
            note(f"{path} has {like[0]}, which is not read. For accuracy, name it labels.")
        for _ in _classes(labels, inputs, model) if labels else ():
            pass  # a wrong label is refused before any work
        classes = _classes(labels, inputs, model) if labels else repeat(None)
        for number, (sample, label) in enumerate(zip(samples, classes, strict=False)):
            steps = as_steps(sample)
            if misfit := ranges.first_misfit(steps):
                step, channel, cause = misfit
                where = f"sample {number}, step {step}, channel {channel}"
                raise InputError(f"{inputs.name}: {where} {cause}.")
            for start in range(0, len(steps), length or len(steps)):
                yield steps[start : start + (length or len(steps))], label


@contextmanager
def _opened(path: Path) -> Iterator[tuple[StoredArray, StoredArray | None, list[str]]]:
    """The inputs, any labels, and the names of all the arrays. A lone array may have any name."""
    with open_arrays(path) as arrays:
        names = [*arrays]
        if "inputs" not in names and (len(names) != 1 or names == ["labels"]):
            listed = ", ".join(repr(name[:20]) for name in names[:8]) or "nothing"
            raise InputError(
                f"{path} has no array named inputs; it holds {listed}. Save it with "
                "np.savez(file, inputs=…, labels=…)."
            )
        inputs = arrays["inputs" if "inputs" in names else names[0]]()
        if math.prod(inputs.shape[1:]) > MAX_VALUES:
            raise InputError(
                f"{inputs.name} has the shape {list(inputs.shape)}; the limit is {MAX_VALUES:,} "
                "values in a sample."
            )
        yield inputs, arrays["labels"]() if "labels" in names else None, names


def _sample_axis(
    inputs: StoredArray, labels: StoredArray | None, width: int, length: int | None
) -> int | None:
    shape, count = inputs.shape, None
    if labels and shape:
        count = (labels.shape or (1,))[label_axis(labels.shape, shape)]
        if length and math.prod(shape[1:]) == width and count == -(-shape[0] // length):
            return None  # a table of steps, with a label for each sequence that is cut from it
    axis = sample_axis(shape, width, count, inputs.name)
    if axis is None and labels and length and length < shape[0]:
        raise InputError(f"{labels.name} is for one sample, so --sequence-length cannot cut it.")
    return axis


def _cut(inputs: StoredArray, length: int, ranges: InputRanges) -> Iterator[NDArray[Any]]:
    """An array [step, …] as sequences of `length` steps."""
    if (length := min(length, inputs.shape[0])) > ranges.max_steps:
        raise InputError(
            f"{inputs.name} has over {ranges.max_steps:,} steps. Cut it up with --sequence-length."
        )
    for block in inputs.blocks(0, length):
        yield from (block[start : start + length] for start in range(0, len(block), length))


def _classes(labels: StoredArray, inputs: StoredArray, model: Model) -> Iterator[int]:
    axis = label_axis(labels.shape, inputs.shape)
    if math.prod(labels.shape[axis + 1 :]) > MAX_VALUES:
        raise InputError(f"{labels.name} has the shape {list(labels.shape)}, not one a sample.")
    for block in labels.blocks(axis):
        yield from class_indices(block, model, labels.name)
