"""Building an integer graph, op by op. Each method returns the name of the signal that it made."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spikevox_neuro.converters.lowering.quantise import Floats, Quantised
from spikevox_neuro.errors import ConversionError
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.linear import Affine, Output
from spikevox_neuro.ir.op import Int32s, Op
from spikevox_neuro.ir.signals import Signal

_MAX_SHIFT = 30


@dataclass(frozen=True)
class Lowered:
    """An integer graph, and what is needed to check it against the float model."""

    graph: Graph
    samples: Mapping[str, Floats] = field(default_factory=dict)
    """The float model's values [step, channel], by signal."""
    saturating: Collection[str] = ()
    """Signals that are meant to saturate, because their reader cannot tell."""
    compact: Mapping[str, Floats | Quantised] | None = None
    """The weights, with each matrix as the graph holds it."""


class GraphBuilder:
    def __init__(self) -> None:
        self.ops: dict[str, Op] = {}
        self.block = "main"

    def graph(self) -> Graph:
        return Graph(self.ops.values())

    def signal(self, name: str) -> Signal:
        return self.ops[name].out

    def add(
        self,
        kind: type[Op],
        name: str,
        inputs: Iterable[str],
        out: Signal,
        role: str,
        **constants: Any,
    ) -> str:
        if name in self.ops:
            raise ConversionError(f"Two layers would both be named {name}. Rename one.")
        self.ops[name] = kind(
            name=name, inputs=tuple(inputs), out=out, block=self.block, role=role, **constants
        )
        return name

    def output(self, name: str, x: str) -> str:
        return self.add(Output, name, [x], self.signal(x), "output")

    def integer_affine(
        self, name: str, gains: Mapping[str, ArrayLike], bias: ArrayLike, out: Signal, role: str
    ) -> str:
        """round(Σ gain · x + bias), where x and the result are their signals' integers."""
        ones = np.ones(out.width)
        gain = np.stack([np.multiply(ones, own) for own in gains.values()])
        offset = np.multiply(ones, bias) + 0.5
        mantissa, exponent = np.frexp(gain)
        if (mantissa == 0.5).all():
            # Powers of two need no more bits than they have.
            shift = np.minimum(1 - exponent.min(axis=0), _MAX_SHIFT - exponent.max(axis=0))
        else:
            shift = 15 - np.frexp(np.abs(gain).max(axis=0))[1]
        shift = np.clip(np.minimum(shift, _MAX_SHIFT - np.frexp(offset)[1]), 0, _MAX_SHIFT)
        gain, offset = np.rint(gain * 2.0**shift), np.floor(offset * 2.0**shift)
        if max(np.abs(gain).max(), np.abs(offset).max()) > 1 << _MAX_SHIFT:
            raise ConversionError(f"Layer {name} needs a gain or bias of more than 31 bits.")
        constants = {"gain": int32(gain), "bias": int32(offset), "shift": int32(shift)}
        return self.add(Affine, name, gains, out, role, **constants)


def int32(values: ArrayLike) -> Int32s:
    return np.asarray(np.rint(values), np.int32)
