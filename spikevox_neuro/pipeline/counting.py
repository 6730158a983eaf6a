"""One counted run, which can then be placed, timed and priced for any hardware."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from spikevox_neuro.data.sequences import InputSequence
from spikevox_neuro.ir.activity import Activity
from spikevox_neuro.ir.sampling import StepSample
from spikevox_neuro.models.model import Model
from spikevox_neuro.pipeline.backends import open_backend
from spikevox_neuro.pipeline.cluster import Workers
from spikevox_neuro.pipeline.run import Score, joined, score
from spikevox_neuro.simulators.backend import Backend

SHARD_STEPS = 100_000
"""A cluster's job is whole sequences of about this many steps."""


@dataclass(frozen=True)
class Counted:
    score: Score
    activity: Activity


def counted(model: Model, backend: Backend, lines: Iterable[InputSequence]) -> Counted:
    return _whole(*_run(model, backend, lines, 0))


def counted_by(workers: Workers, model: Model, lines: Iterable[InputSequence]) -> Counted:
    """The same on `sim`, a shard at a time. Every total is exact, so any order will do."""
    began, shared = time.perf_counter(), workers.shared(portable(model))
    calls = ((start, (shared, shard, start)) for start, shard in _shards(lines))
    parts = (part for _, part in workers.results(_count_shard, calls))
    scored, activity, sample = next(parts)
    for more, counts, steps in parts:
        scored, activity = joined(scored, more), activity + counts
        if sample and steps:
            sample.merge(steps)
    speed = scored.tokens / (time.perf_counter() - began)
    return _whole(replace(scored, tokens_per_s=speed), activity, sample)


def step_sample(model: Model, backend: Backend, start: int = 0) -> StepSample | None:
    """A sink for the steps that latency is estimated from, if the backend shows those signals."""
    sample = model.graph and StepSample(model.graph, start)
    return sample if sample and backend.readable.issuperset(sample.signals) else None


def portable(model: Model) -> Model:
    """What a worker needs of a model, with no open file and no path to one."""
    weights = {} if model.graph else dict(model.stored())
    return replace(model, stored=partial(dict, weights), tokenizer=None, baseline=None)


_Part = tuple[Score, Activity, StepSample | None]


def _run(model: Model, backend: Backend, lines: Iterable[InputSequence], start: int) -> _Part:
    sample = backend.sink = step_sample(model, backend, start)
    try:
        return score(model, backend, lines), backend.take_activity(), sample
    finally:
        backend.sink = None


def _count_shard(model: Model, lines: list[InputSequence], start: int) -> _Part:
    with open_backend(model) as backend:
        return _run(model, backend, lines, start)


def _whole(scored: Score, activity: Activity, sample: StepSample | None) -> Counted:
    return Counted(scored, replace(activity, sample=sample.values() if sample else {}))


def _shards(lines: Iterable[InputSequence]) -> Iterator[tuple[int, list[InputSequence]]]:
    shard: list[InputSequence] = []
    start = stop = 0
    for line in lines:
        shard.append(line)
        stop += len(line)
        if stop - start >= SHARD_STEPS:
            yield start, shard
            shard, start = [], stop
    if shard or not stop:  # with nothing at all, the job says so
        yield start, shard
