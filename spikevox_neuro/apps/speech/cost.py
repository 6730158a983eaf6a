"""Operation counts as the cost of one part of a request."""

from spikevox_neuro.apps.speech.result import PartCost
from spikevox_neuro.energy.cost import workload_of
from spikevox_neuro.energy.pricing import arithmetic_pj
from spikevox_neuro.ir.activity import Activity
from spikevox_neuro.ir.counts import Count
from spikevox_neuro.models.model import Model


def part_cost(part: str, count: Count) -> PartCost:
    figures = count.acs, count.macs, count.operations, arithmetic_pj(count)
    return PartCost(part, *map(round, figures))


def model_cost(model: Model, activity: Activity) -> PartCost:
    """`model` is the one that ran: a converted model, or its dense baseline."""
    if not activity.steps:
        return part_cost(model.name, Count())
    return part_cost(model.name, workload_of(model, activity).total / (1 / activity.steps))
