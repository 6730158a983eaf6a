"""A NIR graph as a float network."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import nir
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from spikevox_neuro.converters.drives import Drive, Matrix, Source, merged
from spikevox_neuro.converters.importers import nir_nodes
from spikevox_neuro.converters.importers.builder import NetworkBuilder, Shape
from spikevox_neuro.converters.importers.nir_nodes import LINEAR, NEURONS, PASSING, SNNTORCH_DT
from spikevox_neuro.converters.network import (
    TOLERANCE,
    ChangeCoder,
    FloatNetwork,
    Node,
    Population,
    Transposition,
)
from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.signals import MAX_WIDTH, Signal
from spikevox_neuro.ir.storage import refuse_outside_data

_MAX_DELAY = 64
_MAX_NODES, _MAX_VALUES = 10_000, 1 << 24


def read_nir(path: Path) -> Any:
    """The graph in a file. NIR's own type check is left out: it rejects some exporters' files."""
    try:
        with h5py.File(path, "r") as file:
            refuse_outside_data(file)
        return nir.read(path, type_check=False)
    except Exception as error:  # the library checks with assert, and lets any error through
        cause = " ".join(str(error).split()[:30]).rstrip(".") or "it holds an unknown kind of node"
        raise InputError(f"{path} is not a readable NIR file: {cause}.") from None


def import_nir(graph: Any, dt: float, given: Signal, name: str) -> tuple[FloatNetwork, list[str]]:
    """The network, and what was assumed. `given` is the kind and range of every input."""
    if not 0 < dt < math.inf:
        raise InputError("--dt is the length of a time step in seconds, above 0.")
    if not isinstance(graph, nir.NIRGraph):
        raise InputError(f"{name} holds a single NIR node, not a graph.")
    try:
        walk = _Walk(graph, dt, given)
    except RecursionError:
        raise InputError(f"{name} has too long a chain of nodes without a neuron.") from None
    network = walk.builder.network()
    notes = []
    if dt != 1 and any(isinstance(n, nir.IF) and np.all(n.r == 1) for n in walk.nodes.values()):
        notes.append(
            f"Its IF neurons have r = 1, so --dt {dt:g} scales their input by {dt:g}. Sinabs "
            "writes such graphs for --dt 1."
        )
    if dt != SNNTORCH_DT and any(np.isinf(getattr(n, "r", 0)).any() for n in walk.nodes.values()):
        notes.append(f"Its neurons with an infinite r are snnTorch's, for --dt {SNNTORCH_DT:g}.")
    if not all(p.du.all() for p in network.nodes.values() if isinstance(p, Population)):
        notes.append(
            "Loihi has no current that never decays: on sim and lava it loses 1/4096 a step, "
            "and can overflow in a long sequence. Check with compare."
        )
    return network, notes


class _Walk:
    def __init__(self, graph: Any, dt: float, given: Signal) -> None:
        self.nodes: dict[str, Any] = {}
        self._before: dict[str, list[str]] = defaultdict(list)
        self._dt = dt
        self.inputs, ends = self._flatten(graph, "")
        foreign = [
            f"{name} ({type(node).__name__})"
            for name, node in self.nodes.items()
            if not isinstance(node, (*NEURONS, *LINEAR, *PASSING))
        ]
        if foreign:
            raise InputError(f"These NIR nodes have no integer op: {', '.join(foreign)}.")
        if not (self.inputs and ends and any(isinstance(n, NEURONS) for n in self.nodes.values())):
            raise InputError("The NIR graph needs an Input node, neurons and an Output node.")
        self.shapes: dict[str, Shape] = {}
        self._order = self._ordered()
        values = sum(map(math.prod, self.shapes.values()))
        if len(self.nodes) > _MAX_NODES or values > _MAX_VALUES:
            raise InputError(
                f"The NIR graph has {len(self.nodes):,} nodes, which give {values:,} values a "
                f"step; the limits are {_MAX_NODES:,} and {_MAX_VALUES:,}."
            )
        self.builder = builder = NetworkBuilder()
        self._drives: dict[str, Drive | None] = {
            name: builder.input(name, given, self.shapes[name]) for name in self.inputs
        }
        neurons = [name for name in self._order if isinstance(self.nodes[name], NEURONS)]
        self._drives |= {name: builder.signal(name, self.shapes[name]) for name in neurons}
        self._loops = self._instant_loops()
        for name in neurons:
            drive = self._arriving(name)
            with _blaming(name):
                nir_nodes.add_neurons(builder, name, self.nodes[name], drive, self.shapes[name], dt)
        for name in ends:
            builder.output(name, self._arriving(name))
        for name in builder.nodes:
            builder.nodes[name] = self._causal(name)

    def _flatten(self, graph: Any, prefix: str) -> tuple[list[str], list[str]]:
        """Take in the nodes of a graph and its subgraphs; returns its inputs and outputs."""
        ends = {}
        for name, node in sorted(graph.nodes.items()):
            if isinstance(node, nir.NIRGraph):
                ends[name] = self._flatten(node, f"{prefix}{name}.")
            else:
                self.nodes[prefix + name] = node
        for edge in graph.edges:
            found: list[str] = []
            for name, side in zip(edge, (1, 0), strict=True):
                own = ends[name][side] if name in ends else [prefix + name]
                if len(own) != 1 or own[0] not in self.nodes:
                    raise InputError(f"An edge of the NIR graph names {name}, not one node.")
                found += own
            self._before[found[1]].append(found[0])
        named = sorted(graph.nodes.items())
        return (
            [prefix + name for name, node in named if isinstance(node, nir.Input)],
            [prefix + name for name, node in named if isinstance(node, nir.Output)],
        )

    def _ordered(self) -> list[str]:
        """Depth first from the inputs, so that only an edge that closes a loop points back."""
        after = defaultdict(list)
        for name, sources in sorted(self._before.items()):
            for source in sources:
                after[source].append(name)
        done: list[str] = []
        stack = [(name, self.nodes[name].input_type["input"]) for name in self.inputs]
        while stack:
            name, shape = stack.pop()
            if shape is None:
                done.append(name)
            elif name not in self.shapes:
                with _blaming(name):
                    own = nir_nodes.shape_after(self.nodes[name], tuple(map(int, np.ravel(shape))))
                    if not 1 <= math.prod(own) <= MAX_WIDTH:
                        raise InputError(f"has the shape {own}; the limit is {MAX_WIDTH:,} values")
                self.shapes[name] = own
                stack += [(name, None), *((reader, own) for reader in after[name])]
        if unfed := sorted(self.nodes.keys() - self.shapes.keys()):
            raise InputError(f"No input reaches these NIR nodes: {', '.join(unfed)}.")
        return done[::-1]

    def _arriving(self, name: str) -> Drive:
        """The sum of what a node's edges bring."""
        parts = [self._leaving(source) for source in self._before[name]]
        with _blaming(name):
            drive, size = self.builder.sum(name, parts), math.prod(self.shapes[name])
            if not isinstance(self.nodes[name], LINEAR) and len(drive.bias) != size:
                raise InputError(f"is given signals of the sizes {sorted([len(drive.bias), size])}")
        return drive

    def _leaving(self, name: str) -> Drive:
        if name not in self._drives:
            self._drives[name] = None
            node, drive = self.nodes[name], self._arriving(name)
            with _blaming(name):
                if isinstance(node, LINEAR):
                    shape = self.shapes[self._before[name][0]]
                    drive = nir_nodes.through(self.builder, name, node, drive, shape)
                elif isinstance(node, nir.Delay):
                    drive = self._delayed(name, drive)
            self._drives[name] = drive
        if (found := self._drives[name]) is None:
            raise InputError(f"NIR node {name} lies on a loop that has no neuron.")
        return found

    def _delayed(self, name: str, drive: Drive) -> Drive:
        lags = self._lags(name)
        parts = [drive.scaled(lags == lag).later(lag) for lag in np.unique(lags).tolist()]
        if (drive.bias * drive.arranged(lags)).any():
            parts.append(self._holding_back(f"{name}.start", drive, drive.arranged(lags)))
        return self.builder.sum(name, parts)

    def _lags(self, name: str) -> Any:
        """The steps by which a Delay holds back each channel."""
        exact = nir_nodes.each(self.nodes[name].delay, self.shapes[name]) / self._dt
        lags = np.rint(exact)
        if (wrong := exact[~((lags >= 0) & (lags <= _MAX_DELAY))]).size:
            raise InputError(
                f"delays by {wrong[0]:,.0f} steps; the limit is {_MAX_DELAY}, and the least 0"
            )
        if (wrong := exact[~np.isclose(exact, lags, TOLERANCE, TOLERANCE)]).size:
            raise InputError(
                f"delays by {wrong[0]:.7g} steps of {self._dt:g} s. Round its delays to whole "
                "steps, or give a --dt that divides them"
            )
        return lags.astype(int)

    def _holding_back(self, name: str, drive: Drive, lags: Any) -> Drive:
        """Add neurons whose spikes cancel a drive's bias until its delay is over.

        Neuron 0 always fires, and silences neuron k from step k on.
        """
        if name in self.nodes:
            raise InputError(f"needs the name {name} for itself. Rename that node")
        lags = lags.astype(int)
        size, (held,) = int(lags.max()) + 1, np.nonzero(lags)
        source = self.inputs[0]  # unweighted: in NIR every node is reached from an input
        terms = [Matrix((source, 0), sparse.csr_array((math.prod(self.shapes[source]), size)))]
        for lag in np.unique(lags[held]).tolist():
            terms.append(
                Matrix((name, lag), sparse.csr_array(([-2.0], ([0], [lag])), (size, size)))
            )
        leak = 2 * np.isin(np.arange(size), [0, *lags])
        self.builder.population(name, Drive(tuple(terms), np.zeros(size)), (size,), leak=leak)
        cancel = sparse.csr_array((-drive.bias[held], (lags[held], held)), (size, len(lags)))
        return Drive((Matrix((name, 0), cancel),), 0 * drive.bias, drive.channels)

    def _instant_loops(self) -> dict[str, int]:
        """A label for each node, shared by those on a loop that no Delay gives a step."""
        index = {name: i for i, name in enumerate(self._order)}
        edges, instant = sparse.lil_array((len(index), len(index))), []
        for name, i in index.items():
            if isinstance(self.nodes[name], nir.Delay):
                with _blaming(name):
                    if self._lags(name).all():
                        continue
                instant.append(name)
            edges[i, [index[source] for source in self._before[name]]] = 1
        labels = connected_components(edges, connection="strong")[1].tolist()
        for name in instant:
            if labels.count(labels[index[name]]) > 1:
                raise InputError(
                    f"NIR node {name} delays by 0 steps on a loop, which takes at least one. "
                    "Give it delays of --dt or more."
                )
        return dict(zip(index, labels, strict=True))

    def _causal(self, name: str) -> Node:
        """The edge that closes a loop without a Delay takes a step."""
        node, owners = self.builder.nodes[name], self.builder.owners
        if (owner := owners[name]) not in self._loops:
            return node
        later = self._order[self._order.index(owner) :]
        late = {other for other in later if self._loops[other] == self._loops[owner]}

        def timed(source: Source) -> Source:
            # A relay belongs to the node that it feeds, and a transposition to the one it follows.
            inside = isinstance(node, Transposition) or source[0].startswith(f"{owner}.input")
            return source[0], max(source[1], int(owners.get(source[0]) in late and not inside))

        if isinstance(node, Population | ChangeCoder):
            terms = merged(replace(term, source=timed(term.source)) for term in node.drive.terms)
            return replace(node, drive=replace(node.drive, terms=terms))
        return replace(node, source=timed(node.source))


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        with np.errstate(invalid="raise"):
            yield
    except InputError as error:
        raise InputError(f"NIR node {name} {error}.") from None
    except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError) as error:
        raise InputError(f"NIR node {name} has parameters that do not fit it: {error}.") from None
