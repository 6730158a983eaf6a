"""A model's outputs for a batch, as an array."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.data.batches import Data, as_sequences
from spikevox_neuro.errors import InputError
from spikevox_neuro.models.model import Model
from spikevox_neuro.pipeline.backends import open_backend
from spikevox_neuro.pipeline.from_torch import with_model
from spikevox_neuro.pipeline.run import chunks

if TYPE_CHECKING:
    from torch.nn import Module

_STEPS_AT_ONCE = 192


def simulate(
    model: Model | Module, batch: Data, backend: str | None = None, **options: Any
) -> NDArray[np.floating]:
    """The outputs [sample, step, channel], each sample run from a fresh state.

    Several outputs lie side by side, and a sample shorter than the longest is followed by zeros.
    `backend`, by default `sim`, and `options` are as for `open_backend`.
    """
    model, batch = with_model(model, batch, labelled=False)
    lines, outputs, positions = as_sequences(model, batch, labelled=False), [], []
    with open_backend(model, backend, **options) as running:
        for chunk in chunks(running, lines, running.outputs, _STEPS_AT_ONCE):
            outputs.append(np.hstack([chunk.values[name] for name in running.outputs]))
            positions.append(chunk.positions)
    if not outputs:
        raise InputError("There are no samples to run.")
    rows, steps = np.concatenate(outputs), np.concatenate(positions)
    samples = np.cumsum(steps == 0) - 1
    result = np.zeros((samples[-1] + 1, steps.max() + 1, rows.shape[1]), rows.dtype)
    result[samples, steps] = rows
    return result
