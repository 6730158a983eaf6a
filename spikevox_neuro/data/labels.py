"""Labels as people hold them, to one class index for each sample."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.errors import InputError
from spikevox_neuro.models.model import Model


def label_axis(shape: tuple[int, ...], inputs: tuple[int, ...]) -> int:
    """The axis of the labels that runs over samples: the first, but for a row as MATLAB saves."""
    return int(len(shape) == 2 and shape[0] == 1 != inputs[0] and shape[1] in inputs[:2])


def class_indices(labels: NDArray[Any], model: Model, name: str) -> list[int]:
    """`labels` is [sample], a column [sample, 1], or one-hot [sample, class]."""
    if model.reads_tokens:
        raise InputError(f"{model.name} is scored by perplexity, so give it ids without labels.")
    graph, rows = model.graph, labels.reshape(len(labels), -1)
    classes = sum(graph.signals[output].width for output in graph.outputs) if graph else None
    if rows.shape[1] > 1:
        one_hot = np.isin(rows, (0, 1)).all() and (np.count_nonzero(rows, axis=1) == 1).all()
        if not one_hot or labels.ndim > 2:
            raise InputError(
                f"{name} has {rows.shape[1]:,} values for each sample, and they are not one-hot. "
                "A label is one class for a whole sample; for no accuracy, give the inputs alone."
            )
        if classes and rows.shape[1] != classes:
            raise InputError(
                f"{name} is one-hot in {rows.shape[1]:,} classes, and the model has {classes:,} "
                "outputs."
            )
        rows = rows.argmax(axis=1)
    indices = rows.ravel().astype(np.float64)
    if (wrong := ~np.isfinite(indices) | (indices != np.rint(indices))).any():
        raise InputError(
            f"{name} holds {indices[wrong][0]:g}, which is no class. For no accuracy, give the "
            "inputs alone."
        )
    found = [*map(int, indices)]
    if classes:
        check_classes(found, classes, name)
    return found


def check_classes(labels: list[int], classes: int, name: str) -> None:
    if classes < 2:
        raise InputError(
            "Accuracy needs an output for each class, and the model has one. Give the inputs alone."
        )
    for label in labels:
        if not 0 <= label < classes:
            raise InputError(
                f"{name} holds {label}, and the model's outputs are the classes 0 to "
                f"{classes - 1}.{' If labels count from 1, subtract 1.' * (label == classes)}"
            )
