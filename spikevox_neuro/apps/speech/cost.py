"""The operations that each part of a request takes."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from spikevox_neuro.apps.speech.result import PartCost
from spikevox_neuro.energy.cost import workload_of
from spikevox_neuro.energy.pricing import arithmetic_pj
from spikevox_neuro.ir.activity import Activity
from spikevox_neuro.ir.counts import Count
from spikevox_neuro.models.model import Model

_COUNTS = ContextVar[dict[str, Count] | None]("counts", default=None)


@contextmanager
def counting() -> Iterator[dict[str, Count]]:
    """What this thread adds inside the block. How many searches run depends on the speech."""
    with _COUNTS.set(counts := defaultdict[str, Count](Count)):
        yield counts


def add(part: str, count: Count) -> None:
    if (counts := _COUNTS.get()) is not None:
        counts[part] += count


def part_cost(part: str, count: Count) -> PartCost:
    figures = count.acs, count.macs, count.operations, arithmetic_pj(count)
    return PartCost(part, *map(round, figures))


def model_count(model: Model, activity: Activity) -> Count:
    """`model` is the one that ran: a converted model, or its dense baseline."""
    return workload_of(model, activity).total * activity.steps if activity.steps else Count()


def model_cost(model: Model, activity: Activity) -> PartCost:
    return part_cost(model.name, model_count(model, activity))
