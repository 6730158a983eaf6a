"""One counted run, which can then be placed, timed and priced for any hardware."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce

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

_SHARD_VALUES = 1 << 22
"""Or of about this many values, where steps are wide."""


@dataclass(frozen=True)
class Counted:
    score: Score
    activity: Activity


@dataclass(frozen=True)
class Tally:
    """What some shards of a run counted. Every total is exact, so they merge in any order."""

    score: Score
    activity: Activity
    sample: StepSample | None

    def merged(self, other: Tally) -> Tally:
        """It takes over this one's sample."""
        if self.sample and other.sample:
            self.sample.merge(other.sample)
        return Tally(joined(self.score, other.score), self.activity + other.activity, self.sample)

    def whole(self) -> Counted:
        steps = self.sample.values() if self.sample else {}
        return Counted(self.score, replace(self.activity, sample=steps))


def counted(model: Model, backend: Backend, lines: Iterable[InputSequence]) -> Counted:
    return _run(model, backend, lines, 0).whole()


def counted_by(workers: Workers, model: Model, lines: Iterable[InputSequence]) -> Counted:
    """The same on `sim`, a shard at a time."""
    began, shared = time.perf_counter(), workers.shared(portable(model))
    calls = ((start, (shared, shard, start)) for start, shard in shards(model, lines))
    run = reduce(Tally.merged, (part for _, part in workers.results(count_shard, calls))).whole()
    speed = run.score.tokens / (time.perf_counter() - began)
    return replace(run, score=replace(run.score, tokens_per_s=speed))


def step_sample(model: Model, backend: Backend, start: int = 0) -> StepSample | None:
    """A sink for the steps that latency is estimated from, if the backend shows those signals."""
    sample = model.graph and StepSample(model.graph, start)
    return sample if sample and backend.readable.issuperset(sample.signals) else None


def portable(model: Model) -> Model:
    """What a worker needs of a model, with no open file and no path to one."""
    weights = {} if model.graph else dict(model.stored())
    return replace(model, stored=partial(dict, weights), tokenizer=None, baseline=None)


def count_shard(model: Model, lines: list[InputSequence], start: int) -> Tally:
    with open_backend(model) as backend:
        return _run(model, backend, lines, start)


def shards(
    model: Model, lines: Iterable[InputSequence]
) -> Iterator[tuple[int, list[InputSequence]]]:
    """Each shard, after the number of steps that come before it."""
    width = sum(signal.width for signal in model.config.inputs.values())
    size = min(SHARD_STEPS, max(1, _SHARD_VALUES // width))
    shard: list[InputSequence] = []
    start = stop = 0
    for line in lines:
        shard.append(line)
        stop += len(line)
        if stop - start >= size:
            yield start, shard
            shard, start = [], stop
    if shard or not stop:  # with nothing at all, the job says so
        yield start, shard


def _run(model: Model, backend: Backend, lines: Iterable[InputSequence], start: int) -> Tally:
    sample = backend.sink = step_sample(model, backend, start)
    try:
        return Tally(score(model, backend, lines), backend.take_activity(), sample)
    finally:
        backend.sink = None
