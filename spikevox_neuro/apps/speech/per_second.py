"""A second of speech through the whole spiking request, in each view of energy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from spikevox_neuro.apps.audio.decoding import RATE
from spikevox_neuro.apps.speech.spiking.front_end import STEP
from spikevox_neuro.apps.speech.wav2vec.sizes import WEIGHTS
from spikevox_neuro.converters.placement.schedule import Schedule
from spikevox_neuro.converters.placement.search import place
from spikevox_neuro.energy.chip import chip_cost
from spikevox_neuro.energy.cost import baseline_for, workload_of
from spikevox_neuro.energy.dense import shape_workload
from spikevox_neuro.energy.dense_on_cores import dense_on_cores
from spikevox_neuro.energy.pricing import with_memory_pj
from spikevox_neuro.energy.views import View, views
from spikevox_neuro.ir.activity import Activity
from spikevox_neuro.ir.counts import Count, OpCount, Workload, graph_workload, total
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.models.model import Model
from spikevox_neuro.profiles.estimate import summed
from spikevox_neuro.profiles.hardware import Hardware

_Run = tuple[Model, Activity]


@dataclass(frozen=True)
class Prices:
    """Estimated at typical prices. None where something has no price."""

    spiking_pj: float | None
    dense_pj: float | None
    """With both models' dense baselines."""
    wav2vec_pj: float | None
    """With wav2vec 2.0 and the phone heads in place of the filter bank and the acoustic model."""


@dataclass(frozen=True)
class SecondOfSpeech:
    hardware: str
    cores: int
    chips: int
    times_real_time: float | None
    """At the slow end of the estimate."""
    real_time: dict[str, Prices]
    full_speed: dict[str, Prices]


def second_of_speech(
    acoustic: _Run,
    scorer: _Run,
    host: Mapping[str, Count],
    wav2vec: Mapping[str, Count],
    duration_s: float,
    hardware: Hardware,
    method: str,
    streams: int = 1,
) -> SecondOfSpeech:
    """`host` has the parts that are no model. Both models step together, at the acoustic pace."""
    steps = acoustic[1].steps
    graph, activity = _joined([acoustic, scorer])
    shared = {part: count for part, count in host.items() if part != "filter bank"}
    ours = _per_step([(workload_of(*run), run[1].steps) for run in (acoustic, scorer)], host, steps)
    dense = _per_step([_dense(*acoustic), _dense(*scorer)], host, steps)
    large = _per_step([(workload_of(*scorer), scorer[1].steps)], {**wav2vec, **shared}, steps)
    large = replace(large, weight_footprint=WEIGHTS)
    on_host = with_memory_pj(total(host.values()) / steps, ours, hardware.processor)

    def each_second(pj: float | None) -> float | None:
        return None if pj is None else pj * steps / duration_s

    paces = []
    for schedule in Schedule(streams, RATE / STEP), Schedule(streams):
        placement = place(graph, hardware, method, activity, schedule)
        chip = chip_cost(graph, placement, activity, graph_workload(graph, activity))
        on_chip = summed(chip.energy_pj.values()) + on_host
        seen = hardware, schedule, on_chip
        against, theirs = (views(ours, own, None, *seen) for own in (dense, large))
        if not placement.cores:
            against.pop("chip_vs_chip", None)
        elif same_chip := dense_on_cores(graph, dense, hardware, method, schedule):
            against["same_chip"] = View.of(on_chip, same_chip + on_host)
        others = {name: view.dense_typical_pj for name, view in theirs.items()}
        paces.append(
            {
                name: Prices(
                    *map(each_second, (v.typical_pj, v.dense_typical_pj, others.get(name)))
                )
                for name, v in against.items()
                if v.like_for_like and name != "paper_formula"
            }
        )
    step_ns = chip.generation.token_ns.value
    speed = 1e9 * STEP / RATE / (step_ns * streams) if step_ns and placement.cores else None
    return SecondOfSpeech(hardware.name, len(placement.cores), placement.chips, speed, *paces)


def _joined(runs: Sequence[_Run]) -> tuple[Graph, Activity]:
    """One graph for all, in which every neuron is updated in each step of the first."""
    ops, joint = [], Activity(runs[0][1].steps)
    for model, activity in runs:
        at = f"{model.name}."
        ops += [
            replace(
                op, name=at + op.name, inputs=tuple(at + x for x in op.inputs), block=at + op.block
            )
            for op in model.require_graph().ops.values()
        ]
        joint.tallies |= {at + name: tally for name, tally in activity.tallies.items()}
    return Graph(ops), joint


def _dense(model: Model, activity: Activity) -> tuple[Workload, int]:
    shape = baseline_for(model, None).shape
    assert shape is not None
    return shape_workload(shape, activity.attended / activity.steps), activity.steps


def _per_step(
    models: Sequence[tuple[Workload, int]], host: Mapping[str, Count], steps: int
) -> Workload:
    """The work of models, each with its own number of steps, and of the host, over `steps`."""
    ops = [replace(op, count=op.count * (n / steps)) for own, n in models for op in own.ops]
    ops += [OpCount(part, "host", "host", count / steps) for part, count in host.items()]
    weights = sum(own.weight_footprint for own, _ in models)
    return Workload(ops, weights, sum(own.state_footprint for own, _ in models))
