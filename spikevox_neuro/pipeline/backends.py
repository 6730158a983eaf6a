"""Opening a backend for any model."""

from typing import Any

from spikevox_neuro.models.model import Model
from spikevox_neuro.pipeline.convert import converted
from spikevox_neuro.simulators.backend import Backend
from spikevox_neuro.simulators.registry import (
    BackendOptions,
    backend_type,
    default_backend,
    start_backend,
)


def open_backend(model: Model, name: str | None = None, **options: Any) -> Backend:
    """By default `sim`, or `dense` for a transformer. `options` are fields of `BackendOptions`.

    A model is first converted, with the defaults, if the backend needs its integer graph.
    """
    name, chosen = name or default_backend(model), BackendOptions(**options)
    kind = backend_type(name)
    if kind.integer or (chosen.count and not kind.runs_baseline):
        model = converted(model)
    return start_backend(model, name, chosen)
