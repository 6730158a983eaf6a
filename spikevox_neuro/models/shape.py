"""The sizes of a dense transformer, from which its operations are counted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

Projections = Mapping[str, tuple[int, int]]
"""Inputs and outputs, by name."""


@dataclass(frozen=True)
class Layer:
    projections: Projections
    """The sizes that one token uses."""
    window: int | None = None
    """The most positions that it attends to."""
    experts: dict[str, int] = field(default_factory=dict)
    """For a projection that is routed by token, how many sets of weights it stores."""
    taps: int = 0
    """If any, it has one norm, and a filter over so many steps in place of attention."""


@dataclass(frozen=True)
class Shape:
    """A decoder with two norms, attention and one activation in each layer."""

    width: int
    heads: int
    query_width: int
    cache_width: int
    """Values that a layer caches for each position: its keys and its values."""
    layers: Sequence[Layer]
    head: Projections
    embedding_weights: int = 0
    """Of tables that the head does not share."""
    embedding: Projections | None = None
    """In place of a table."""
    rotary: bool = False
    readout: int = 0
