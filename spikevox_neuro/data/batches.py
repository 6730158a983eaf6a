"""Arrays, tensors, Datasets and DataLoaders as sequences. It never imports PyTorch."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sized
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.data.labels import class_indices, label_axis
from spikevox_neuro.data.layout import ONE_STEP, as_steps, sample_axis
from spikevox_neuro.data.npy import check_numbers
from spikevox_neuro.data.sequences import InputSequence, Steps, from_inputs, sequence_of
from spikevox_neuro.errors import InputError
from spikevox_neuro.models.loading import NOTES
from spikevox_neuro.models.model import Model

type Data = Any
"""Whatever `as_sequences` takes."""

_INPUTS, _LABELS = "The array of inputs", "The array of labels"
_EXAMPLE_SAMPLES = 64


def as_sequences(model: Model, data: Data, labelled: bool = True) -> Iterator[InputSequence]:
    """The samples of `data`, read only as they are needed.

    `data` is a `Line` or `Steps`; an array or tensor [sample, step, …]; such inputs with their
    labels, as a pair or under the keys `inputs` and `labels`; the Path of an `--inputs` file; or
    a Dataset, DataLoader or other iterable of these. Unless `labelled`, labels serve only to
    tell the axis of samples, and so may be any targets.
    """
    return _Reader(model, labelled).read(data)


def first_batch(data: Data) -> NDArray[Any]:
    """The first inputs in `data`, [sample, …], for a module whose width is not yet known."""
    inputs, labels = _first_inputs(data)
    if _shape(inputs) is None:  # samples, which may differ in length
        samples = [_array(sample, _INPUTS) for sample in inputs[:_EXAMPLE_SAMPLES]]
        inputs = [sample for sample in samples if sample.shape == samples[0].shape]
    batch, count = _array(inputs, _INPUTS), _shape(labels)
    if batch.ndim < 2 or not batch.size or not np.isfinite(batch).all():
        raise InputError(
            f"An example is finite numbers [sample, step, …]; this has the shape {[*batch.shape]}."
        )
    padded = getattr(getattr(data, "collate_fn", None), "batch_first", True)
    time_first = not padded or (count == batch.shape[1:2] != batch.shape[:1])
    return batch.swapaxes(0, 1) if time_first else batch


def _first_inputs(data: Data) -> tuple[Any, Any]:
    """With their labels, if they are a batch that has any."""
    if isinstance(data, Steps):
        return [data.values], None
    if isinstance(data, Mapping) and "inputs" in data:
        return data["inputs"], data.get("labels")
    if _is_pair(data):
        return data[0], data[1]
    if _shape(data) is not None:
        return data, None
    if isinstance(data, Iterable):
        for item in () if isinstance(data, str | Mapping) else data:
            return _first_inputs(item)
    elif isinstance(data, Sized) and hasattr(data, "__getitem__"):
        return [_first_inputs(data[i])[0] for i in range(min(len(data), _EXAMPLE_SAMPLES))], None
    raise InputError(
        f"A module needs arrays, a Dataset or a DataLoader; this {type(data).__name__} has none."
    )


class _Reader:
    def __init__(self, model: Model, labelled: bool) -> None:
        self._model, self._labelled = model, labelled
        self._width = sum(signal.width for signal in model.config.inputs.values())
        self._axis: int | None = None
        """Of samples in the batches so far. It decides for a batch that does not show its own."""
        self._noted = False

    def read(self, data: Data, samples: int | None = None) -> Iterator[InputSequence]:
        """`samples` is how many `data` holds, if its Dataset or DataLoader says."""
        if isinstance(data, InputSequence):
            yield self._held(data)
        elif isinstance(data, Path | str):
            if self._model.reads_tokens and isinstance(data, str):
                raise InputError("Make text into sequences first, with from_text(model, text).")
            yield from from_inputs(self._model, Path(data))
        elif isinstance(data, Mapping):
            if "inputs" not in data:
                raise InputError(f"A batch has the keys {[*data][:8]}, and none named inputs.")
            yield from self._batch(data["inputs"], data.get("labels"), samples)
        elif _is_pair(data):
            yield from self._batch(data[0], data[1], samples)
        elif _shape(data) is not None:
            yield from self._batch(data, None, samples)
        elif hasattr(data, "collate_fn") and hasattr(data, "batch_size"):
            yield from self._loader(data)
        elif isinstance(data, Iterable):
            alone = isinstance(data, list | tuple) and len(data) == 1  # as from a TensorDataset
            for item in data:
                yield from self.read(item, samples if alone else None)
        elif isinstance(data, Sized) and hasattr(data, "__getitem__"):
            for index in range(len(data)):
                yield from self.read(data[index], 1)
        else:
            raise InputError(
                f"Inputs are arrays, tensors, a Dataset or a DataLoader, not {type(data).__name__}."
            )

    def _loader(self, loader: Any) -> Iterator[InputSequence]:
        if not getattr(loader.collate_fn, "batch_first", True):  # Tonic's PadTensors
            self._axis = 1
        size = loader.batch_size
        if size and isinstance(loader.dataset, Sized):
            size = min(size, len(loader.dataset))
        for batch in loader:
            yield from self.read(batch, size)
            size = None  # the last batch may be smaller

    def _batch(self, given: Any, targets: Any, samples: int | None) -> Iterator[InputSequence]:
        if _shape(given) is None:  # a list of samples, which may differ in length
            if targets is not None and len(given) != len(targets):
                raise InputError(f"There are {len(given):,} samples and {len(targets):,} labels.")
            for index, sample in enumerate(given):
                yield from self._batch(sample, None if targets is None else targets[index], 1)
            return
        inputs, labels = _array(given, _INPUTS), None
        if not inputs.size or not inputs.ndim:
            raise InputError(f"{_INPUTS} has the shape {list(inputs.shape)}, and so no steps.")
        # Targets for each step may be time-first too, and so do not tell the axis.
        if targets is not None and (self._labelled or len(_shape(targets) or ()) in (0, 1)):
            labels = np.atleast_1d(_array(targets, _LABELS))
            if samples == 1 and len(labels) > 1:  # one sample's own one-hot label
                labels = labels[None]
            elif samples != 1:
                labels = np.moveaxis(labels, label_axis(labels.shape, inputs.shape), 0)
            samples = len(labels)
        elif samples and samples > 1 and samples not in inputs.shape[:2]:
            samples = None  # a sampler or a stream gave fewer
        batch = self._samples_first(inputs, samples)
        classes: list[int] | list[None] = [None] * len(batch)
        if labels is not None and self._labelled:
            classes = class_indices(labels, self._model, _LABELS)
        for sample, label in zip(batch, classes, strict=True):
            yield self._held(sequence_of(self._model, as_steps(sample), label))

    def _held(self, line: InputSequence) -> InputSequence:
        if (steps := self._model.static_steps) and isinstance(line, Steps) and len(line) == 1:
            return Steps(np.broadcast_to(line.values, (steps, np.size(line.values))), line.label)
        return line

    def _samples_first(self, inputs: NDArray[Any], samples: int | None) -> NDArray[Any]:
        if self._model.static_steps and inputs.size == self._width * (samples or len(inputs)):
            return inputs.reshape(-1, 1, self._width)
        axis = sample_axis(inputs.shape, self._width, samples, _INPUTS)
        if axis is None:
            batch = inputs[None]
        else:
            if samples is None or inputs.shape[0] == inputs.shape[1]:
                axis = self._axis or 0
            elif self._axis not in (None, axis):
                raise InputError(
                    f"A batch of the shape {list(inputs.shape)} has its samples on another axis "
                    "than was taken for the earlier ones. Give every batch as [sample, step, …]."
                )
            self._axis, batch = axis, np.moveaxis(inputs, axis, 0)
        if batch.shape[1] == 1 and not self._noted:
            self._noted = True
            NOTES.warning(ONE_STEP)
        return batch


def _shape(data: Data) -> tuple[int, ...] | None:
    """Of an array, a tensor, or nested lists of numbers, which are judged by their first."""
    if isinstance(data, int | float | np.number):
        return ()
    if isinstance(data, list | tuple | range) and data:
        first = data[0]
        inner = None if getattr(first, "ndim", 0) else _shape(first)
        return None if inner is None else (len(data), *inner)
    return tuple(data.shape) if hasattr(data, "shape") and hasattr(data, "__array__") else None


def _is_pair(data: Data) -> bool:
    """Whether it is inputs and labels, and not two samples. NeuroBench adds a dict of options."""
    if not isinstance(data, list | tuple) or len(data) < 2:
        return False
    if len(data) > 2 and not (len(data) == 3 and isinstance(data[2], Mapping)):
        return False
    inputs, labels = _shape(data[0]), _shape(data[1])
    if inputs is None:
        listed = isinstance(data[0], list) and data[0] and _shape(data[0][0])
        return bool(listed and labels and isinstance(data, tuple))
    if labels is None:
        return not isinstance(data[1], InputSequence)
    return len(labels) < len(inputs) or (len(inputs) > 1 and labels[-1] != inputs[-1])


def _array(data: Any, name: str) -> NDArray[Any]:
    torch = sys.modules.get("torch")
    if torch and isinstance(data, torch.Tensor):
        data = data.detach().cpu().to_dense()
        data = data.float() if data.dtype == torch.bfloat16 else data
        data = data.numpy()
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError(f"{name} is ragged. Give a list of arrays, one a sample.") from None
    check_numbers(array.dtype, name)
    return array
