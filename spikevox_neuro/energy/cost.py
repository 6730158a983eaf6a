"""What a run cost: its counts, its placement, and its energy in the four views."""

from dataclasses import dataclass, replace

from spikevox_neuro.converters.placement.packing import Placement
from spikevox_neuro.converters.placement.search import place
from spikevox_neuro.energy.baselines import Baseline
from spikevox_neuro.energy.chip import ChipCost, chip_cost, host_only_cost
from spikevox_neuro.energy.dense import at_precision, evaluated_densely, shape_workload
from spikevox_neuro.energy.views import View, block_synapses, views
from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.activity import Activity
from spikevox_neuro.ir.counts import Workload, graph_workload, total
from spikevox_neuro.models.loading import baseline_of
from spikevox_neuro.models.model import Model
from spikevox_neuro.profiles.estimate import summed
from spikevox_neuro.profiles.hardware import Hardware


@dataclass(frozen=True)
class Cost:
    ours: Workload
    dense: Workload
    baseline: str
    firing_rate: float | None
    placement: Placement
    chip: ChipCost
    views: dict[str, View]


def cost(
    model: Model,
    activity: Activity,
    hardware: Hardware,
    placement: Placement | str = "order",
    baseline: Baseline | None = None,
) -> Cost:
    """Price a run against `baseline`, or the model's own. `placement` may name a method."""
    baseline, processor, graph = baseline_for(model, baseline), hardware.processor, model.graph
    ours = workload_of(model, activity)
    if graph:
        if isinstance(placement, str):
            placement = place(graph, hardware, placement, activity)
        chip = chip_cost(graph, placement, activity, ours)
    else:
        reason = {model.name: "a transformer has no integer graph"}
        placement, chip = Placement(hardware, [], [], [], reason), host_only_cost(ours, processor)
    context = baseline.context or activity.attended / activity.steps
    dense = shape_workload(baseline.shape, context) if baseline.shape else evaluated_densely(ours)
    dense, rate = at_precision(dense, baseline.precision), _firing_rate(ours)
    name = baseline.name + f" at {baseline.precision}" * (baseline.precision != "int8")
    if baseline.context and baseline.shape:
        name += f", with a context of {baseline.context:,}"
    on_chip = summed(chip.energy_pj.values())
    return Cost(
        ours, dense, name, rate, placement, chip, views(ours, dense, rate, processor, on_chip)
    )


def workload_of(model: Model, activity: Activity) -> Workload:
    """A mean step of the run: counted by its backend or, for a dense model, from its sizes."""
    if model.config.dense and (shape := model.config.dense_shape()):
        return shape_workload(shape, activity.attended / activity.steps)
    graph = model.graph or model.require_graph()
    if not activity.covers(graph.signals):
        raise InputError(f"This backend did not count {model.name}'s events. Use sim.")
    return graph_workload(graph, activity)


def baseline_for(model: Model, given: Baseline | None) -> Baseline:
    """`given`, with the model's own baseline if it names none."""
    given = given or Baseline()
    if given.shape:
        return given
    if own := baseline_of(model):
        return replace(given, name=own.name, shape=own.config.dense_shape())
    if shape := model.config.dense_shape():
        name = "a transformer of the same depth, width and vocabulary"
        return replace(given, name=name, shape=shape)
    return replace(given, name="the same network with every input multiplied")


def _firing_rate(workload: Workload) -> float | None:
    """Spikes per input of the blocks' projections or, if they read none, per neuron."""
    blocks = total(op.count for op in workload.ops if op.block != "head")
    if blocks.synapses and not blocks.macs:
        return blocks.acs / block_synapses(workload)
    neurons = total(op.count for op in workload.ops if op.role == "neuron")
    return neurons.spikes / neurons.neuron_updates if neurons.neuron_updates else None
