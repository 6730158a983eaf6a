"""Building a float network, layer by layer, for every importer.

Callers give shapes and parameters in PyTorch's order, [channel, y, x]. Linear layers in a row are
folded into one, and feature maps are laid out [place, channel], as the integer ops need.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from spikevox_neuro.converters.drives import (
    MAX_CONNECTIONS,
    Convolution,
    Diagonal,
    Drive,
    Matrix,
    Source,
    by_place,
    merged,
    repeats,
)
from spikevox_neuro.converters.network import FloatNetwork, Node, Pooling, Population, Transposition
from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.signals import MAX_WIDTH, Signal
from spikevox_neuro.ir.windows import Window

Shape = tuple[int, ...]


class NetworkBuilder:
    def __init__(self) -> None:
        self.inputs: dict[str, Signal] = {}
        self.nodes: dict[str, Node] = {}
        self.owners: dict[str, str] = {}
        """For each node, the layer for which it was made."""
        self._outputs: dict[str, Source] = {}
        self._sizes: dict[str, int] = {}
        self._channels: dict[str, int] = {}
        self._connections = 0

    def input(self, name: str, signal: Signal, shape: Shape) -> Drive:
        self.inputs[name] = replace(signal, width=math.prod(shape))
        return self.signal(name, (math.prod(shape),))

    def signal(self, name: str, shape: Shape) -> Drive:
        """A node's output as a drive. On a loop, the node may be added later."""
        size = self._sizes[name] = math.prod(shape)
        channels = self._channels[name] = _layout(size, shape[0] if len(shape) > 1 else 1)
        return Drive((Diagonal((name, 0), np.ones(size)),), np.zeros(size), channels)

    def sum(self, name: str, drives: Sequence[Drive]) -> Drive:
        if len(sizes := {len(drive.bias) for drive in drives}) > 1:
            raise InputError(f"is given signals of the sizes {sorted(sizes)}")
        channels = max(drives, key=_convolves).channels
        drives = [self.laid_out(name, drive, channels) for drive in drives]
        terms = merged(term for drive in drives for term in drive.terms)
        return Drive(terms, np.sum([drive.bias for drive in drives], axis=0), channels)

    def dense(self, name: str, drive: Drive, weight: ArrayLike, bias: ArrayLike = 0) -> Drive:
        """`weight` is [output, input]."""
        weight, size = np.asarray(weight, float), len(drive.bias)
        if weight.ndim != 2 or weight.shape[1] != size:
            raise InputError(f"has weights of shape {weight.shape} for {size:,} inputs")
        drive = self._relayed(name, drive) if _convolves(drive) else drive
        matrix = sparse.csr_array(weight.T[by_place(size, drive.channels)])
        self._make_room(matrix.nnz + sum(_gained(term.columns, matrix) for term in drive.terms))
        terms = tuple(Matrix(term.source, term.columns @ matrix) for term in drive.terms)
        return Drive(terms, drive.bias @ matrix + np.ravel(bias))

    def convolution(
        self,
        name: str,
        drive: Drive,
        window: Window,
        weight: ArrayLike,
        bias: ArrayLike = 0,
        groups: int = 1,
    ) -> Drive:
        """`weight` is [filter, channel of its group, …]."""
        weight = np.asarray(weight, float)
        filters, depth = weight.shape[:2]
        if (depth * groups, filters % groups, len(drive.bias)) != (
            window.channels,
            0,
            window.inputs,
        ):
            raise InputError(f"has weights of shape {weight.shape}, which do not suit its input")
        if filters * window.places > MAX_WIDTH:
            raise InputError(f"gives over {MAX_WIDTH:,} values")
        drive = self.laid_out(name, drive, window.channels)
        gains = [t.gains for t in drive.terms if isinstance(t, Diagonal)]
        plain = len(gains) == len(drive.terms) and all(repeats(g, window.channels) for g in gains)
        # A bias before the convolution would not reach into its padding.
        drive = drive if plain and not drive.bias.any() else self._relayed(name, drive)
        terms = []
        for term in cast(tuple[Diagonal, ...], drive.terms):
            by_group = term.gains[: window.channels].reshape(groups, depth)
            own = (
                weight.reshape(filters, depth, -1)
                * by_group.repeat(filters // groups, 0)[..., None]
            )
            terms.append(Convolution(term.source, window, own.reshape(filters, -1).T, groups))
        bias = np.tile(np.broadcast_to(np.asarray(bias, float).ravel(), filters), window.places)
        return Drive(tuple(terms), bias, _layout(len(bias), filters))

    def pooling(
        self, name: str, drive: Drive, window: Window, kind: Literal["max", "sum", "mean"]
    ) -> Drive:
        if len(drive.bias) != window.inputs:
            raise InputError(f"is given {len(drive.bias):,} values, not {window.inputs:,}")
        source = self._source(name, self.laid_out(name, drive, window.channels))
        return self._add(name, Pooling(source, window, kind), (window.channels, *window.out_size))

    def population(
        self,
        name: str,
        drive: Drive,
        shape: Shape,
        du: ArrayLike = 1,
        dv: ArrayLike = 1,
        leak: ArrayLike = 0,
        threshold: ArrayLike = 1,
        **behaviour: Any,
    ) -> Drive:
        """`behaviour` is the rest of `Population`'s fields."""
        if len(drive.bias) != math.prod(shape):
            raise InputError(f"is given {len(drive.bias):,} values, not {math.prod(shape):,}")
        drive = self.laid_out(name, drive, self.signal(name, shape).channels)
        du, dv, leak, threshold = map(drive.arranged, (du, dv, leak, threshold))
        return self._add(name, Population(drive, du, dv, leak, threshold, **behaviour), shape)

    def output(self, name: str, drive: Drive) -> None:
        self._outputs[name] = self._source(name, self.laid_out(name, drive, 1))

    def laid_out(self, name: str, drive: Drive, channels: int) -> Drive:
        size = len(drive.bias)
        if (channels := _layout(size, channels)) == drive.channels:
            return drive
        drive = self._relayed(name, drive) if _convolves(drive) else drive
        order = np.argsort(by_place(size, drive.channels))[by_place(size, channels)]
        terms = (
            Diagonal(self._transposed(term.source, channels), term.gains[order])
            if isinstance(term, Diagonal)
            else Matrix(term.source, term.columns[:, order])
            for term in drive.terms
        )
        return Drive(tuple(terms), drive.bias[order], channels)

    def network(self, **traits: bool) -> FloatNetwork:
        """Each node follows those that it reads in the same step. Unused relays are dropped."""
        needed = [name for name, _ in self._outputs.values()]
        needed += [name for name in self.nodes if self.owners[name] == name]
        for name in needed:
            sources = self.nodes[name].sources if name in self.nodes else []
            needed += {source for source, _ in sources}.difference(needed)
        before = {
            name: [source for source, ago in node.sources if not ago]
            for name, node in self.nodes.items()
            if name in needed
        }
        try:
            order = [*TopologicalSorter(before).static_order()]
        except CycleError as error:
            raise InputError(f"The loop through {error.args[1][0]} takes no time.") from None
        nodes = {name: self.nodes[name] for name in order if name in self.nodes}
        return FloatNetwork(
            self.inputs, nodes, self._outputs, self._sizes, self._channels, **traits
        )

    def _add(self, name: str, node: Node, shape: Shape, owner: str = "") -> Drive:
        if name in self.nodes or name in self.inputs:
            raise InputError(f"needs the name {name}, which is taken. Rename a layer")
        self.nodes[name], self.owners[name] = node, owner or name
        return self.signal(name, shape)

    def _source(self, name: str, drive: Drive) -> Source:
        """A signal that equals the drive."""
        term, *others = drive.terms
        same = isinstance(term, Diagonal) and (term.gains == 1).all() and not drive.bias.any()
        return (drive if same and not others else self._relayed(name, drive)).terms[0].source

    def _relayed(self, name: str, drive: Drive) -> Drive:
        """The drive as a node of its own, for a layer that cannot be folded into it."""
        ones, taken = np.ones(len(drive.bias)), sum(own == name for own in self.owners.values())
        relay = Population(drive, ones, ones, 0 * ones, ones, "none", spiking=False)
        shape = drive.channels, len(ones) // drive.channels
        return self._add(f"{name}.input{taken or ''}", relay, shape, name)

    def _transposed(self, source: Source, channels: int) -> Source:
        name, ago = source
        size, now = self._sizes[name], self._channels[name]
        if now > 1:
            name = self._transposition(name, size // now, 1)
        return self._transposition(name, channels, channels) if channels > 1 else name, ago

    def _transposition(self, source: str, rows: int, channels: int) -> str:
        name = f"{source}.by_place{channels}" if channels > 1 else f"{source}.by_channel"
        if name not in self.nodes:
            shape = channels, self._sizes[source] // channels
            self._add(
                name, Transposition((source, 0), rows), shape, self.owners.get(source, source)
            )
        return name

    def _make_room(self, connections: int) -> None:
        """A few bytes of a file can stand for any number of connections, so count them first."""
        self._connections += connections
        if self._connections > MAX_CONNECTIONS:
            raise InputError(f"takes the graph past its limit of {MAX_CONNECTIONS:,} connections")


def _layout(size: int, channels: int) -> int:
    """With one channel or one place, both layouts are the same."""
    return channels if 1 < channels < size else 1


def _convolves(drive: Drive) -> bool:
    return any(isinstance(term, Convolution) for term in drive.terms)


def _gained(before: Any, matrix: Any) -> int:
    """At most how many more connections the product of two matrices has than the second."""
    paths = np.bincount(before.tocsr().indices, minlength=matrix.shape[0]) @ np.diff(matrix.indptr)
    return max(0, int(min(paths, before.shape[0] * matrix.shape[1]) - matrix.nnz))
