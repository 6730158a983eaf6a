"""The backends `cpu` and `dense`: a model's float reference."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.activity import EVENTS, SPIKES, counts_in
from spikevox_neuro.ir.signals import Values
from spikevox_neuro.models.model import Model
from spikevox_neuro.simulators.backend import Arrays, Backend, State


class ReferenceBackend(Backend):
    name = "cpu"
    rounds_inputs = False

    def __init__(self, model: Model, device: str = "cpu", count: bool = False) -> None:
        self._reference = reference = model.config.reference(model.weights(), device)
        super().__init__(model.config.inputs, reference.outputs, list(reference.readable))
        signals = model.graph.signals if count and model.graph else {}
        self._counted = {name: s for name, s in signals.items() if s.kind != "dense"}
        if not self.readable.issuperset(self._counted):
            raise InputError(f"{model.name} is spike-coded, which cpu cannot count. Use sim.")

    def new_state(self) -> State:
        return State({})

    def _feed(
        self, inputs: Arrays, states: Sequence[State], lengths: Sequence[int], read: Sequence[str]
    ) -> Values:
        alike: dict[tuple[int, int], list[int]] = defaultdict(list)
        for index, state in enumerate(states):
            alike[lengths[index], state.steps].append(index)
        starts, results = np.cumsum([0, *lengths]), Values()
        for (length, _), group in alike.items():
            rows = starts[group][:, None] + np.arange(length)
            batch = {name: values[rows] for name, values in inputs.items()}
            memories = [states[index].memory for index in group]
            values = self._reference.run(batch, memories, {*read, *self._counted})
            for name in read:
                own = values[name]
                if name not in results:
                    results[name] = np.empty((starts[-1], own.shape[2]), own.dtype)
                results[name][rows] = own
            for name, signal in self._counted.items():
                sent = np.rint(values[name] / signal.scale) if signal.is_spikes else values[name]
                tally = [counts_in(sent, signal, row).sum((0, 1), int) for row in (EVENTS, SPIKES)]
                self._activity.tallies[name] = self._activity.tallies.get(name, 0) + np.stack(tally)
        return results
