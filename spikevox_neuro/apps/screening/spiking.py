"""The small networks as spikes: what they get right, and what a decision costs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from spikevox_neuro.apps.screening.classifier import forward, margins
from spikevox_neuro.apps.screening.cohort import Cohort, Flags, Indices, balanced_accuracy, splits
from spikevox_neuro.apps.screening.lowering import Layer, lower_classifier
from spikevox_neuro.apps.screening.pitch import Floats
from spikevox_neuro.apps.screening.results import Converted
from spikevox_neuro.apps.screening.selection import nested, pools_of
from spikevox_neuro.converters.placement.search import place
from spikevox_neuro.energy.chip import chip_cost
from spikevox_neuro.energy.pricing import arithmetic_pj, with_memory_pj
from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.activity import Activity
from spikevox_neuro.ir.counts import Count, graph_workload, total
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.profiles.estimate import Estimate, summed
from spikevox_neuro.profiles.hardware import Hardware
from spikevox_neuro.simulators.backend import Backend

BACKENDS = ("sim", "lava")
LEVELS = (1, 2, 4, 8, None)


@dataclass(frozen=True)
class _Trained:
    layers: list[Layer]
    z: Floats
    test: Flags


def run(graph: Graph, z: Floats, name: str) -> tuple[Floats, Activity]:
    """The logits of each row of standard scores, and what was counted."""
    with _backend(graph, name) as backend:
        scale = backend.inputs["features"].scale
        logits = backend.feed({"features": np.rint(z / scale) * scale}, backend.new_state())[
            "logits"
        ]
        return logits.astype(float), backend.take_activity()


def convert_and_run(
    cohort: Cohort,
    folds: Indices,
    backends: Sequence[str],
    hardware: Hardware,
    seed: int,
    progress: Callable[[str], None],
) -> list[Converted]:
    """Each fold's networks read the features that nested validation chose for it."""
    from spikevox_neuro.apps.screening import networks

    _, chosen = nested(cohort.x, cohort.y, folds, pools_of(cohort.names))
    found = []
    for network, depth in networks.DEPTHS.items():
        name = network if depth else "logistic"
        progress(f"{name} as spikes on {' and '.join(backends)}")
        trained = []
        for model, (training, validation, test) in zip(chosen, splits(folds), strict=True):
            z, layers = model.scaler(cohort.x[:, model.columns]), model.layers
            if depth:
                (layers,) = networks.train(depth, z[None], cohort.y, training, validation, seed)
            trained.append(_Trained(layers, z, test))
        found += [_converted(name, trained, cohort.y, n, backends, hardware) for n in LEVELS]
    return found


def _converted(
    name: str,
    trained: Sequence[_Trained],
    y: Flags,
    levels: int | None,
    backends: Sequence[str],
    hardware: Hardware,
) -> Converted:
    logits = {backend: np.zeros(len(y)) for backend in ("float", *backends)}
    counts: list[Count] = []
    memory, on_chip, same = [], [], True
    for fold in trained:
        graph = lower_classifier(fold.layers, fold.z[~fold.test].astype(np.float32), levels)
        logits["float"][fold.test] = margins(forward(fold.layers, fold.z[fold.test]))
        activities = []
        for backend in backends:
            outputs, activity = run(graph, fold.z[fold.test], backend)
            logits[backend][fold.test] = margins(outputs)
            activities.append(activity)
            same &= activity.same_counts(activities[0])
        work = graph_workload(graph, activity)
        counts.append(work.total)
        memory.append(with_memory_pj(work.total, work, hardware.processor))
        on_chip.append(
            summed(chip_cost(graph, place(graph, hardware), activity, work).energy_pj.values())
        )
    same &= all(np.array_equal(logits[backend], logits[backends[0]]) for backend in backends)
    tests, count = np.array([fold.test for fold in trained]), total(counts) / len(trained)
    accuracy = {
        backend: float(balanced_accuracy(y, values > 0, tests).mean())
        for backend, values in logits.items()
    }
    return Converted(
        model=name,
        levels=levels,
        float_accuracy=accuracy.pop("float"),
        accuracy=accuracy,
        identical=same if len(backends) > 1 else None,
        acs=count.acs,
        macs=count.macs + count.multiplies,
        adds=count.adds,
        arithmetic_pj=arithmetic_pj(count),
        with_memory_pj=_mean(memory).value,
        on_chip_pj=_mean(on_chip).range,
    )


def _mean(estimates: Sequence[Estimate]) -> Estimate:
    whole = summed(estimates)
    return Estimate(whole.low / len(estimates), whole.high / len(estimates), whole.unpriced)


def check_backends(names: Sequence[str]) -> None:
    from spikevox_neuro.simulators.lava.install import lava_missing

    if unknown := [name for name in names if name not in BACKENDS]:
        raise InputError(f"Spikes run on {' and '.join(BACKENDS)}, not on {unknown[0]}.")
    if "lava" in names and (reason := lava_missing()):
        raise InputError(reason)


def _backend(graph: Graph, name: str) -> Backend:
    check_backends([name])
    if name == "lava":
        from spikevox_neuro.simulators.lava.backend import LavaBackend

        return LavaBackend(graph)
    from spikevox_neuro.simulators.sim import SimBackend

    return SimBackend(graph)
