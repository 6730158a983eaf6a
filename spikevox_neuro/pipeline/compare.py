"""One model on several backends: agreement, perplexity, speed and energy."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spikevox_neuro.data.sequences import InputSequence
from spikevox_neuro.defaults import COMPARED, HARDWARE
from spikevox_neuro.energy.cost import cost
from spikevox_neuro.energy.power import EnergyMonitor, Measured
from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.activity import Activity
from spikevox_neuro.ir.sampling import StepSample
from spikevox_neuro.models.model import Model
from spikevox_neuro.pipeline.agreement import Agreement, agreements
from spikevox_neuro.pipeline.backends import open_backend
from spikevox_neuro.pipeline.convert import converted
from spikevox_neuro.pipeline.counting import step_sample
from spikevox_neuro.pipeline.examples import example_lines
from spikevox_neuro.pipeline.run import Score, score
from spikevox_neuro.profiles.hardware import Hardware
from spikevox_neuro.profiles.loader import load_hardware
from spikevox_neuro.simulators.registry import backend_type, model_on


@dataclass(frozen=True)
class BackendResult:
    score: Score
    energy_pj: dict[str, float | None] | None
    """Estimated for one token, from this backend's own counts; None if it has none."""
    measured: Measured


@dataclass(frozen=True)
class Comparison:
    model: str
    hardware: str
    backends: dict[str, BackendResult]
    pairs: list[Agreement]


def compare(
    model: Model,
    backends: Sequence[str] = COMPARED,
    lines: Iterable[InputSequence] | None = None,
    hardware: str | Path = HARDWARE,
    granularity: str = "block",
    cores_per_process: int | None = None,
    stepwise: bool = False,
    device: str = "cpu",
) -> Comparison:
    if len(set(backends)) < max(2, len(backends)):
        raise InputError("Name two or more different backends to compare, such as cpu,sim.")
    target = load_hardware(hardware)
    lines = example_lines(model)[1] if lines is None else list(lines)
    model, monitor = converted(model), EnergyMonitor()
    options: dict[str, Any] = {
        "granularity": granularity,
        "hardware": hardware,
        "cores_per_process": cores_per_process,
        "count": not model.is_spike_coded,  # its float reference has no such spikes to count
    }
    results, opened = {}, []
    with ExitStack() as stack:
        for name in backends:
            where = "cpu" if backend_type(name).integer else device
            opened.append(stack.enter_context(open_backend(model, name, device=where, **options)))
        # The untimed pass warms every backend, and keeps the steps that latency is estimated from.
        for backend in opened:
            backend.sink = step_sample(model_on(model, backend.name), backend)
        pairs = agreements(model, opened, lines)
        for backend in opened:
            steps, backend.sink = backend.sink, None
            with monitor.measuring(sum(map(len, lines))) as measured:
                scored = score(model, backend, lines, stepwise)
            activity = backend.take_activity()
            activity.sample = steps.values() if isinstance(steps, StepSample) else {}
            energy = _energy(model_on(model, backend.name), activity, target)
            results[backend.name] = BackendResult(scored, energy, measured)
    return Comparison(model.name, target.name, results, pairs)


def _energy(model: Model, activity: Activity, hardware: Hardware) -> dict[str, float | None] | None:
    if model.graph and not activity.covers(model.graph.signals):
        return None
    views = cost(model, activity, hardware).views
    return {
        "arithmetic": views["arithmetic"].energy_pj,
        "with_memory": views["with_memory"].energy_pj,
        "on_chip": views["on_chip_vs_sram"].energy_pj,
    }
