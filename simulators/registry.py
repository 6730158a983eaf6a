"""The backends by name. Each imports its libraries only when it is started."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from spikevox_neuro.defaults import HARDWARE, Granularity
from spikevox_neuro.errors import InputError
from spikevox_neuro.simulators.lava.install import lava_missing

if TYPE_CHECKING:
    from spikevox_neuro.models.model import Model
    from spikevox_neuro.simulators.backend import Backend


@dataclass(frozen=True)
class BackendOptions:
    device: str = "cpu"
    """A torch device, for float backends."""
    count: bool = False
    """Whether a float backend counts events. Integer ones always do."""
    granularity: str = "block"
    """What one Lava Process holds. With `core`, the cores are placed on `hardware`."""
    hardware: str | Path = HARDWARE
    cores_per_process: int | None = None

    def __post_init__(self) -> None:
        if self.granularity not in (known := get_args(Granularity)):
            raise InputError(f"Lava's granularities are {', '.join(known)}.")


@dataclass(frozen=True)
class BackendType:
    start: Callable[[Model, BackendOptions], Backend]
    integer: bool = False
    """Whether it runs the integer graph, and so must agree exactly with others that do."""
    runs_baseline: bool = False
    """Whether it runs the model's dense baseline in its place."""
    missing: Callable[[], str | None] = lambda: None
    """Why it cannot run here, if it cannot."""


BACKENDS: dict[str, BackendType] = {}


def register_backend(
    name: str, start: Callable[[Model, BackendOptions], Backend], **traits: Any
) -> None:
    """Offer a backend wherever one is chosen by name. `traits` are fields of `BackendType`."""
    BACKENDS[name] = BackendType(start, **traits)


def backend_type(name: str) -> BackendType:
    if name not in BACKENDS:
        raise InputError(f"There is no backend {name}; choose from {', '.join(BACKENDS)}.")
    return BACKENDS[name]


def backends_in(text: str) -> list[str]:
    """A list as people type it, such as "sim, Lava"."""
    return list(dict.fromkeys(text.lower().replace(",", " ").split()))


def default_backend(model: Model) -> str:
    return "dense" if model.config.dense else "sim"


def model_on(model: Model, name: str) -> Model:
    """The model that this backend runs."""
    from spikevox_neuro.models.loading import baseline_of

    if (found := baseline_of(model) if backend_type(name).runs_baseline else model) is None:
        raise InputError(f"{model.name} names no dense baseline, so {name} has nothing to run.")
    return found


def start_backend(model: Model, name: str, options: BackendOptions) -> Backend:
    """An integer backend needs a converted model."""
    kind = backend_type(name)
    if reason := kind.missing():
        raise InputError(reason)
    if kind.integer and options.device != "cpu":
        raise InputError(f"Backend {name} runs on the CPU; a device is for PyTorch models.")
    backend = kind.start(model_on(model, name), options)
    backend.name = name
    return backend


def _reference(model: Model, options: BackendOptions) -> Backend:
    from spikevox_neuro.simulators.reference import ReferenceBackend

    return ReferenceBackend(model, options.device, options.count)


def _sim(model: Model, options: BackendOptions) -> Backend:
    from spikevox_neuro.simulators.sim import SimBackend

    return SimBackend(model.require_graph())


def _lava(model: Model, options: BackendOptions) -> Backend:
    from spikevox_neuro.converters.placement.partition import partitioned
    from spikevox_neuro.simulators.lava.backend import LavaBackend

    graph, cores = model.require_graph(), options.cores_per_process
    return LavaBackend(graph, partitioned(graph, options.granularity, options.hardware, cores))


register_backend("cpu", _reference)
register_backend("sim", _sim, integer=True)
register_backend("lava", _lava, integer=True, missing=lava_missing)
register_backend("dense", _reference, runs_baseline=True)
