"""Telling which axes of an array of inputs are its samples and its time steps."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.errors import InputError

ONE_STEP = "Each sample has one time step. If the second axis is not time, add one that is."


def sample_axis(shape: tuple[int, ...], width: int, samples: int | None, name: str) -> int | None:
    """0 for [sample, step, …], 1 for [step, sample, …], and None for one sample [step, …].

    A step has `width` values. `samples` is how many there are, if labels or a loader say.
    """
    batch = len(shape) >= 2 and math.prod(shape[2:]) == width
    single = len(shape) >= 1 and math.prod(shape[1:]) == width
    if single and (samples == 1 or (samples is None and (not batch or len(shape) == 2))):
        return None
    if batch and samples in (None, shape[0]):
        return 0
    if batch and samples == shape[1]:
        return 1
    has = f"{name} has the shape {list(shape)}"
    if batch or (single and samples != shape[0]):
        raise InputError(f"{has}, which is [sample, step, …] for other than {samples:,} labels.")
    if single or math.prod(shape) == width:
        raise InputError(
            f"{has}, with no axis of time steps. To show each sample for T steps, use "
            "np.repeat(inputs[:, None], T, axis=1)."
        )
    last = width in (math.prod(shape[1:-1]), math.prod(shape[:-1]))
    raise InputError(
        f"{has}, and the model takes [sample, step, …] with {width:,} values a step."
        + " If time is the last axis, move it with np.moveaxis." * last
    )


def as_steps(sample: NDArray[Any]) -> NDArray[Any]:
    """[step, channel] in C order, and in a type that arithmetic on this machine keeps exact."""
    kind = sample.dtype.newbyteorder("=")
    if kind.kind in "bf":
        kind = np.dtype(np.uint8 if kind.kind == "b" else f"f{4 if kind.itemsize <= 4 else 8}")
    return np.ascontiguousarray(sample, kind).reshape(len(sample), -1)
