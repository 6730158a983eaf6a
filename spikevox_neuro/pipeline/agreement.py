"""Running backends in lockstep, to find where they differ."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, tee

import numpy as np

from spikevox_neuro.data.sequences import InputSequence
from spikevox_neuro.ir.signals import Values
from spikevox_neuro.models.model import Model
from spikevox_neuro.pipeline.run import chunks
from spikevox_neuro.simulators.backend import Backend
from spikevox_neuro.simulators.registry import backend_type

_VALUES_AT_ONCE = 1 << 23


@dataclass
class Agreement:
    backends: tuple[str, str]
    tokens: int = 0
    identical: bool = True
    """Whether everything compared is equal; between sim and lava, that is every op and count."""
    top_token: float = 0
    """Share of tokens at which both rank the same next token first."""
    spikes: float | None = None
    """Share of neuron outputs that are equal."""
    max_logit_difference: float = 0
    first_differing_op: str | None = None
    """Against a float backend only spikes and logits are compared, since all else is rounded."""
    first_differing_token: int | None = None


def agreements(
    model: Model, backends: Sequence[Backend], lines: Iterable[InputSequence]
) -> list[Agreement]:
    """One result for each pair. It takes the backends' activity."""
    spiking = spiking_signals(model)
    pairs = [_Pair(model, a, b, spiking) for a, b in combinations(backends, 2)]
    reads = [
        sorted({n for p in pairs if backend in p.both for n in p.compared}) for backend in backends
    ]
    width = sum(s.width for s in model.graph.signals.values()) if model.graph else 1
    max_steps = max(1, min(192, _VALUES_AT_ONCE // width))
    for backend in backends:
        backend.take_activity()
    copies = tee(lines, len(backends))
    runs = [chunks(*own, max_steps) for own in zip(backends, copies, reads, strict=True)]
    for step in zip(*runs, strict=True):
        values = {id(backend): chunk.values for backend, chunk in zip(backends, step, strict=True)}
        for pair in pairs:
            pair.add(*(values[id(backend)] for backend in pair.both))
    counted = {id(backend): backend.take_activity() for backend in backends}
    for pair in pairs:
        first, second = (counted[id(backend)] for backend in pair.both)
        pair.result.identical &= not pair.exact or first.same_counts(second)
    return [pair.result for pair in pairs]


def spiking_signals(model: Model) -> list[str]:
    """The signals of a converted model that are spikes of its own, in order."""
    ops = model.graph.ops.values() if model.graph else ()
    return [op.name for op in ops if op.out.is_spikes and not op.passes_on]


class _Pair:
    def __init__(self, model: Model, a: Backend, b: Backend, spiking: list[str]) -> None:
        self.both, self.result = (a, b), Agreement((a.name, b.name))
        self._output = a.outputs[0]
        self.exact = all(backend_type(backend.name).integer for backend in self.both)
        self._spiking = [name for name in spiking if name in a.readable and name in b.readable]
        every = model.graph.signals if model.graph and self.exact else None
        self.compared = list(every or [*self._spiking, *a.outputs])
        self._same_tops = self._same_spikes = self._all_spikes = 0

    def add(self, a: Values, b: Values) -> None:
        result = self.result
        differing = {name: (a[name] != b[name]).any(axis=1) for name in self.compared}
        firsts = {name: int(d.argmax()) for name, d in differing.items() if d.any()}
        if result.identical and firsts:
            result.identical, result.first_differing_op = False, min(firsts, key=firsts.__getitem__)
            result.first_differing_token = result.tokens + min(firsts.values())
        ours, theirs = a[self._output], b[self._output]
        result.tokens += len(ours)
        self._same_tops += int((ours.argmax(axis=1) == theirs.argmax(axis=1)).sum())
        result.top_token = self._same_tops / result.tokens
        gap = float(np.abs(ours - theirs).max())
        result.max_logit_difference = max(result.max_logit_difference, gap)
        for name in self._spiking:
            self._same_spikes += int((a[name] == b[name]).sum())
            self._all_spikes += a[name].size
            result.spikes = self._same_spikes / self._all_spikes
