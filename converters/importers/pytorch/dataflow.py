"""The layers of a recorded run, and which of their values each tensor holds.

Every value that a layer computes has a number, its tag. A tensor's tags are indexed, reshaped and
stacked as the tensor is, so they tell steps and samples apart however a module arranges them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.errors import InputError

Tags = NDArray[np.int64]
Kind = Literal["input", "spikes", "current", "potential", "sum", "dense", "convolution", "pooling"]

CONSTANT = -1
"""The tag of a value that does not depend on the input."""


class LayoutError(InputError):
    """What would follow from giving a module its samples and steps on the wrong axes."""


@dataclass(frozen=True, eq=False)
class Layer:
    """Steps that compute the same from the same share one layer."""

    kind: Kind
    name: str
    size: int
    inputs: tuple[tuple[Layer, int], ...] = field(default=(), repr=False)
    """Each with how many steps ago."""
    constants: dict[str, Any] = field(default_factory=dict, repr=False)
    depth: int = 0
    """The most layers between the input and this one."""
    lag: int = 0
    """The most steps that it looks back."""


class Value(NamedTuple):
    """What a layer gives for all samples in one step, or with None in every step."""

    layer: Layer
    step: int | None

    def seen_at(self, step: int | None) -> tuple[Layer, int]:
        return self.layer, 0 if step is None or self.step is None else step - self.step


class Dataflow:
    def __init__(self, samples: int) -> None:
        self.samples = samples
        self._values: dict[int, Value] = {}
        self._layers: dict[object, Layer] = {}
        self._next = 0

    def tags(self, value: Value) -> Tags:
        """New ones, [sample, channel]."""
        first, self._next = self._next, self._next + self.samples * value.layer.size
        self._values[first] = value
        return np.arange(first, self._next).reshape(self.samples, -1)

    def computed(
        self, kind: Kind, name: str, size: int, sources: Sequence[Value], **constants: Any
    ) -> Value:
        step = max((x.step for x in sources if x.step is not None), default=None)
        inputs = tuple(x.seen_at(step) for x in sources)
        content = (c.tobytes() if isinstance(c, np.ndarray) else c for c in constants.values())
        depth = 1 + max(layer.depth for layer, _ in inputs)
        lag = max(layer.lag + ago for layer, ago in inputs)
        new = Layer(kind, name, size, inputs, constants, depth, lag)
        return Value(self._layers.setdefault((kind, size, inputs, *content), new), step)

    def positions(self, tags: Tags) -> NDArray[np.intp]:
        """[value, sample, channel]: where each lies in the flattened tensor."""
        first = self._values.get(int(tags.min(initial=self._next)))
        if first is None or tags.size % (self.samples * first.layer.size):
            raise _mixing()
        order = np.argsort(tags, axis=None, kind="stable")
        return order.reshape(-1, self.samples, first.layer.size)

    def values(self, tags: Tags, positions: NDArray[np.intp]) -> list[Value]:
        """Those at these positions, each of which must be whole and in order."""
        found = []
        for own in tags.ravel()[positions]:
            value = self._values.get(int(own[0, 0]))
            if not value or value.layer.size != own.shape[1] or (np.diff(own.ravel()) != 1).any():
                raise _mixing()
            found.append(value)
        return found

    def rows(self, tags: Tags, size: int) -> tuple[list[Value], NDArray[np.intp]]:
        """For a layer that reads rows of `size`: the values, and their rows [value, sample]."""
        positions = self.positions(tags)
        starts = positions[..., 0]
        if positions.shape[2] != size or (starts % size).any() or (np.diff(positions) != 1).any():
            raise _mixing()
        return self.values(tags, positions), starts // size

    def single(self, tags: Tags) -> Value:
        """The one value of a tensor [sample, …]."""
        if tags.shape[:1] != (self.samples,):
            raise _mixing()
        rows = np.arange(tags.size).reshape(1, self.samples, -1)
        return self.values(tags, rows)[0]


def _mixing() -> LayoutError:
    return LayoutError("is given values that are cut, joined or reordered, not one whole layer's")
