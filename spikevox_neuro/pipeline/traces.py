"""The trace file: logits and spikes for each token of a run, written as they come."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.files import legible
from spikevox_neuro.ir.signals import Values
from spikevox_neuro.ir.storage import creating, format_kind
from spikevox_neuro.models.model import Model
from spikevox_neuro.simulators.backend import Backend

FORMAT, VERSION = "spikevox-trace", 1
TRACE_FILE = format_kind("a trace", FORMAT)


class TraceWriter:
    def __init__(self, file: h5py.File, model: Model, backend: Backend) -> None:
        file.attrs["model"], file.attrs["backend"] = legible(model.name), backend.name
        self._file, self._model, self._outputs = file, model, backend.outputs
        self._neurons = [name for name in model.config.traced if name in backend.readable]
        self.signals = [*backend.outputs, *self._neurons]

    def add(self, values: Values, given: NDArray[Any], positions: NDArray[np.int64]) -> None:
        if self._model.reads_tokens:
            self._append("ids", given[:, 0].astype(np.int64))
        self._append("positions", positions)
        outputs = np.hstack([values[name] for name in self._outputs]).astype(np.float32)
        self._append("spikes" if self._model.config.task == "spikes" else "logits", outputs)
        if self._neurons:
            self._append("spikes", np.stack([values[n] for n in self._neurons], 1).astype(np.int8))

    def _append(self, name: str, rows: NDArray[Any]) -> None:
        if name not in self._file:
            shape = rows.shape[1:]
            chunk = (max(1, (1 << 16) // rows[0].nbytes), *shape)
            self._file.create_dataset(
                name, (0, *shape), rows.dtype, maxshape=(None, *shape), chunks=chunk
            )
        stored = self._file[name]
        stored.resize(len(stored) + len(rows), axis=0)
        stored[-len(rows) :] = rows


@contextmanager
def tracing(path: Path, model: Model, backend: Backend) -> Iterator[TraceWriter]:
    with creating(path, TRACE_FILE, FORMAT, VERSION) as file:
        yield TraceWriter(file, model, backend)
