"""A graph of integer ops, checked when it is built."""

from collections.abc import Iterable
from functools import cached_property

from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.linear import Affine, Delay, Input, Output, Projection
from spikevox_neuro.ir.op import Op
from spikevox_neuro.ir.recurrent import LIF, Soma
from spikevox_neuro.ir.signals import Signal


def membrane_of(op: Op) -> str:
    return f"{op.name}.membrane"


class Graph:
    """Ops in the order that they run in each step.

    A graph that was built can run without wrapping a sum or reading outside a table.
    """

    def __init__(self, ops: Iterable[Op]) -> None:
        self.ops: dict[str, Op] = {}
        self.signals: dict[str, Signal] = {}
        self.feedback: set[str] = set()
        """The delays that read a signal made later in the step."""
        for op in ops:
            self._append(op)
        for op in self.ops.values():
            for name in op.inputs:
                op.require(name in self.ops, f"reads {name}, which no op makes")
            op.check(self.inputs_of(op))
        self.readers: dict[str, list[Op]] = {name: [] for name in self.ops}
        for op in self.ops.values():
            for name in dict.fromkeys(op.inputs):
                self.readers[name].append(op)
        for op in self.ops.values():
            op.require(self.readers[op.name] or not isinstance(op, Projection), "is read by no op")
        self.inputs = [op.name for op in self.ops.values() if isinstance(op, Input)]
        self.outputs = [op.name for op in self.ops.values() if isinstance(op, Output)]
        if not self.inputs or not self.outputs:
            raise InputError("A graph needs an input and an output.")

    def _append(self, op: Op) -> None:
        if any(name not in self.ops for name in op.inputs):
            op.require(isinstance(op, Delay), f"reads {op.inputs} before all are made")
            self.feedback.add(op.name)
        made = {op.name: op.out}
        if isinstance(op, LIF):
            made[membrane_of(op)] = op.membrane
        op.require(self.signals.keys().isdisjoint(made), "repeats a name")
        self.ops[op.name] = op
        self.signals |= made

    def inputs_of(self, op: Op) -> list[Signal]:
        return [self.signals[name] for name in op.inputs]

    @cached_property
    def wiring(self) -> dict[str, str]:
        """Ops that are part of a neuron on any core, each with the name of that neuron.

        One kind is its dendrite, an affine op that only shifts and adds the sums of its synapses.
        The other is its axon's delay, which holds its spikes back from synapses.
        """
        found: dict[str, str] = {}
        for op in self.ops.values():
            if isinstance(op, Soma):
                found |= dict.fromkeys(self._dendrite(op.inputs[0]) + self._axon(op.name), op.name)
        return found

    def _dendrite(self, name: str) -> list[str]:
        op = self.ops[name]
        if not isinstance(op, Affine) or len(self.readers[name]) > 1 or not op.shifts.all():
            return []
        before = [self._dendrite(x) for x in op.inputs if not isinstance(self.ops[x], Projection)]
        return [*(x for names in before for x in names), name] if all(before) else []

    def _axon(self, name: str) -> list[str]:
        found = [name]
        for held in found:
            found += [op.name for op in self.readers[held] if isinstance(op, Delay)]
        return found[1:]
