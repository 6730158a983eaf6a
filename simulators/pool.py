"""One model's backends, opened when first used and shared between threads."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial

from spikevox_neuro.errors import BackendError, InputError
from spikevox_neuro.models.model import Model
from spikevox_neuro.simulators.backend import Backend
from spikevox_neuro.simulators.registry import (
    BackendOptions,
    backend_type,
    default_backend,
    model_on,
    start_backend,
)


class BackendPool:
    def __init__(self, model: Model) -> None:
        """`model` is converted already, unless it is dense."""
        self.model, self.default = model, default_backend(model)
        self.model_on = cache(partial(model_on, model))
        self._open: dict[str, Backend] = {}
        self._locks: dict[str, threading.Lock] = {}

    @contextmanager
    def using(self, name: str) -> Iterator[Backend]:
        """The backend, with its counts at zero. One that fails is replaced for the next caller."""
        backend_type(name)
        with self._locks.setdefault(name, threading.Lock()):
            if name not in self._open:
                self._open[name] = start_backend(self.model, name, BackendOptions(count=True))
            try:
                yield self._open[name]
            except BackendError:
                self._open.pop(name).close()
                raise
            except InputError:
                self._open[name].take_activity()
                raise

    def close(self) -> None:
        for name, lock in list(self._locks.items()):
            with lock:
                if name in self._open:
                    self._open.pop(name).close()
