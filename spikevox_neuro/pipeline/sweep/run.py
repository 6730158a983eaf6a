"""Every point of a grid. Each design is run once, and its counts are priced many times."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise, product
from pathlib import Path
from typing import Any

import numpy as np

from spikevox_neuro.converters.lowering.spike_coding import spike_coded
from spikevox_neuro.data.sequences import InputSequence, Steps, from_files
from spikevox_neuro.defaults import LEVELS
from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.linear import WEIGHT_BITS
from spikevox_neuro.models.loading import is_netx, is_nir
from spikevox_neuro.models.model import Model
from spikevox_neuro.pipeline.cluster import Workers, workers_at
from spikevox_neuro.pipeline.convert import converted, with_weight_bits
from spikevox_neuro.pipeline.counting import portable, shards
from spikevox_neuro.pipeline.examples import example_lines
from spikevox_neuro.pipeline.load import open_model
from spikevox_neuro.pipeline.sweep.cache import SweepCache, key_of
from spikevox_neuro.pipeline.sweep.grid import Grid
from spikevox_neuro.pipeline.sweep.points import Counts, Point, ShardCounts, count, price
from spikevox_neuro.profiles.hardware import Hardware
from spikevox_neuro.profiles.loader import load_hardware

_NONE = "none"


@dataclass(frozen=True)
class Sweep:
    version: int
    points: list[Point]
    counted: int
    """Designs that were run this time; the counts of the rest were already there."""
    priced: int
    notes: list[str]
    """What was assumed when the models were read."""
    reads_tokens: bool = True
    """Whether any model does. If none does, reports speak of steps and inferences."""


class _GridModel:
    """A model of the grid. It is converted only if something is left to do for it."""

    def __init__(self, source: str, grid: Grid) -> None:
        imported = is_nir(source) or is_netx(source)
        nir = (grid.dt, grid.input_type, grid.inputs) if imported else (None, None, None)
        self.model, self._grid = open_model(source, None, None, *nir), grid
        file = self.model.path or (Path(source) if Path(source).exists() else source)
        first = next(self._given(quiet=False) or iter(()), None)  # wrong input is refused at once
        self._labelled = isinstance(first, Steps) and first.label is not None
        self.key = key_of(file, *nir, grid.text, 0, grid.ids, 0, grid.inputs, grid.sequence_length)

    def designs(self) -> Iterator[tuple[int, str]]:
        """Weight bits and coding. A choice that this model does not have is not repeated."""
        model = self.model
        if model.config.dense:
            yield WEIGHT_BITS, _NONE
            return
        graded = model.config.spike_codable and not model.is_spike_coded
        codings = self._grid.coding if graded else ["spikes"]
        yield from dict.fromkeys(product(self._grid.weight_bits, codings))

    def built(self, bits: int, coding: str) -> Model:
        model = with_weight_bits(self.portable, bits)
        if coding == "spikes" and model.config.spike_codable and model.graph:
            return replace(model, graph=spike_coded(model.graph, LEVELS))
        return model

    @cached_property
    def portable(self) -> Model:
        return portable(converted(self.model))

    def lines(self) -> Iterable[InputSequence]:
        """A file is read anew for each design, so that it is never held whole."""
        return self._given(quiet=True) or self._examples

    @cached_property
    def _examples(self) -> list[InputSequence]:
        return example_lines(self.model)[1]

    @property
    def loss_group(self) -> object:
        """Equal for models whose losses can be compared: of the same tokens, or the same labels."""
        if self._labelled:
            return "labels"
        if self.model.reads_tokens:
            tokenizer = self.model.tokenizer
            return tokenizer.definition if tokenizer else self.model.vocabulary
        return self.key

    def _given(self, quiet: bool) -> Iterator[InputSequence] | None:
        grid = self._grid
        files = grid.text, grid.ids, grid.inputs
        return from_files(self.model, *files, grid.sequence_length, quiet)


@dataclass(frozen=True)
class _Design:
    subject: _GridModel
    bits: int
    coding: str
    key: str
    points: dict[str, tuple[Point, Hardware]]


def sweep(
    grid: Grid,
    folder: Path | str,
    scheduler: str | None = None,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> Sweep:
    """Work that is already in `folder` is not done again. `report` is called as each job ends."""
    cache, designs = SweepCache(Path(folder) / "progress"), _designs(grid)
    done = {key: p for design in designs for key in design.points if (p := cache.point(key))}
    unpriced = [design for design in designs if design.points.keys() - done.keys()]
    uncounted = {d.key: d for d in unpriced if cache.counts(d.key) is None}
    left = sum(len(design.points) for design in designs) - len(done)
    ended = iter(range(1, len(uncounted) + left + 1))
    with workers_at(scheduler) as workers:
        for key, counts in _counted(uncounted.values(), workers):
            cache.keep_counts(key, counts)
            report(next(ended), len(uncounted) + left)
        for key, point in workers.results(price, _pricings(unpriced, set(done), cache, workers)):
            cache.keep_point(key, point)
            done[key] = point
            report(next(ended), len(uncounted) + left)
    groups: dict[object, list[str]] = defaultdict(list)
    for design in designs:
        groups[design.subject.loss_group] += design.points
    for keys in groups.values():
        for key, best in zip(keys, _on_front([done[key] for key in keys]), strict=True):
            done[key] = replace(done[key], pareto=best)
    models = [design.subject.model for design in designs]
    notes = [*dict.fromkeys(f"{model.name}: {note}" for model in models for note in model.notes)]
    points = [done[key] for design in designs for key in design.points]
    return Sweep(1, points, len(uncounted), left, notes, any(m.reads_tokens for m in models))


def _designs(grid: Grid) -> list[_Design]:
    targets = [load_hardware(name) for name in dict.fromkeys(grid.hardware)]
    subjects = [_GridModel(source, grid) for source in dict.fromkeys(grid.models)]
    for names in [t.name for t in targets], [s.model.name for s in subjects]:
        if repeated := [name for name in names if names.count(name) > 1]:
            raise InputError(f"The grid has two models or profiles named {repeated[0]}.")
    designs = []
    for subject in subjects:
        for bits, coding in subject.designs():
            key, points = key_of(subject.key, bits, coding), {}
            for hardware, method in product(targets, grid.placement):
                shown = method if hardware.cores and coding != _NONE else _NONE
                point = Point(subject.model.name, bits, coding, shown, hardware.name)
                points[key_of(key, point, hardware.model_dump_json())] = point, hardware
            designs.append(_Design(subject, bits, coding, key, points))
    return designs


def _counted(designs: Iterable[_Design], workers: Workers) -> Iterator[tuple[str, Counts]]:
    """Each design's counts, once all of its shards are in."""
    so_far: dict[str, ShardCounts] = {}
    steps: dict[str, int] = {}
    calls = (call for design in designs for call in _shard_calls(design, workers))
    for (key, all_steps), part in workers.results(count, calls):
        so_far[key] = so_far[key].merged(part) if key in so_far else part
        steps[key] = all_steps or steps.get(key, 0)
        if so_far[key].tally.score.tokens == steps[key]:
            yield key, so_far.pop(key).whole()


def _shard_calls(
    design: _Design, workers: Workers
) -> Iterator[tuple[tuple[str, int], tuple[Any, ...]]]:
    """The key of the last call has the steps of the whole input, and the others have 0."""
    subject = design.subject
    model = workers.shared(subject.built(design.bits, design.coding))
    reference = None if subject.model.reads_tokens else workers.shared(subject.portable)
    parts = chain(shards(subject.model, subject.lines()), [(0, [])])
    for (start, shard), (_, following) in pairwise(parts):
        all_steps = 0 if following else start + sum(map(len, shard))
        yield (design.key, all_steps), (model, shard, start, reference)


def _pricings(
    designs: list[_Design], done: set[str], cache: SweepCache, workers: Workers
) -> Iterator[tuple[str, tuple[Any, ...]]]:
    for design in designs:
        model = workers.shared(design.subject.built(design.bits, design.coding))
        counts = workers.shared(cache.counts(design.key))
        for key, (point, hardware) in design.points.items():
            if key not in done:
                yield key, (point, model, counts, hardware)


def _on_front(points: list[Point]) -> list[bool]:
    """Whether no other point is as good in energy, latency and loss, and better in one."""
    rows = [(p.energy_pj, p.latency_ns, p.loss) for p in points]
    costs = np.array([[math.inf if value is None else value for value in row] for row in rows])
    return [
        bool(own[0] < math.inf and not ((costs <= own).all(1) & (costs < own).any(1)).any())
        for own in costs
    ]
