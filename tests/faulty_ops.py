"""Ops with the mistakes that are easy to make when adding one. Lava's worker imports them too.

They are declared abstract, which keeps them out of the registry of op types. `support` is not
imported, since it would load torch into the worker.
"""

from dataclasses import dataclass

import numpy as np

from spikevox_neuro.ir import linear, nonlinear, recurrent
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.op import Op, Work, constant
from spikevox_neuro.ir.signals import Signal
from spikevox_neuro.simulators.kernels import instruction

instruction.UNWIRED = instruction.TALLY + 1


class Unwired(Op, abstract=True):
    """It has a code, but no branch in the interpreter."""

    def work(self, inputs):
        return Work(adds=1)


class Latch(Unwired, abstract=True):
    """Its name is that of an instruction which belongs to no op."""


class Encode(Op, abstract=True):
    """It has a kernel, but no count."""

    arity = (2,)


class Affine(linear.Affine, abstract=True):
    arity = (3,)


class LIF(recurrent.LIF, abstract=True):
    arity = (2,)


@dataclass(frozen=True, eq=False, kw_only=True)
class Product(nonlinear.Product, abstract=True):
    second: int = constant("scalar", default=1)
    third: int = constant("scalar", default=1)


@dataclass(frozen=True, eq=False, kw_only=True)
class Synapse(linear.Synapse, abstract=True):
    second: int = constant("scalar", default=1)


def around(kind, inputs, out=None, **constants):
    op = kind(name="o", inputs=tuple(inputs), out=out or Signal(1), **constants)
    given = [linear.Input(name=name, out=Signal(1)) for name in inputs]
    return Graph([*given, op, linear.Output(name="y", inputs=("o",), out=op.out)])


ONE = np.ones(1, np.int32)
FAULTS = {
    "(unwired) has no kernel": around(Unwired, "a"),
    "(latch) has no kernel": around(Latch, "a"),
    "(encode) declares no count": around(Encode, "ab"),
    "(affine) has 3 inputs; its instruction holds 2": around(
        Affine, "abc", gain=np.stack([ONE] * 3), bias=ONE, shift=ONE
    ),
    "(lif) has 2 inputs; its instruction holds 1": around(
        LIF, "ab", Signal(1, "binary", 0, 1), du=ONE, dv=ONE, bias=ONE, threshold=ONE
    ),
    "(product) has 3 scalars; its instruction holds 2": around(Product, "ab", shift=0),
    "(synapse) has 2 scalars; its instruction holds 1": around(
        Synapse, "a", linear.accumulator(1), weights=np.ones((1, 1), np.int8)
    ),
}
"""Each graph, under the words with which it must be refused."""
