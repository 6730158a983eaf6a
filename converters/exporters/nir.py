"""The ops of an integer graph that NIR can express, as NIR nodes.

NIR's values are reals, so rounding and saturation are lost. A neuron's potential and the
weights that reach it stay in its integer units.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nir
import numpy as np
from scipy import sparse

from spikevox_neuro.converters.drives import Reals
from spikevox_neuro.errors import InputError, by_reason
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.linear import Affine, Delay, Input, Output, Projection, Sparse
from spikevox_neuro.ir.op import Op
from spikevox_neuro.ir.recurrent import DECAY_BITS, LIF, LIF_SHIFT
from spikevox_neuro.ir.storage import hdf5_kind
from spikevox_neuro.ir.windows import Conv, SumPool, Transpose
from spikevox_neuro.outputs import replacing

NIR_FILE = hdf5_kind("a NIR file", lambda file: "node" in file and "version" in file)

_MAX_WEIGHTS = 1 << 26


@dataclass(frozen=True)
class Export:
    path: str
    dt: float
    nodes: int
    left_out: dict[str, str]
    """The ops that NIR cannot express, each with the reason."""


def export_nir(graph: Graph, path: Path | str, dt: float, partial: bool = False) -> Export:
    """Write the graph. With `partial`, an unsupported op becomes Outputs and an Input."""
    if not 0 < dt < np.inf:
        raise InputError("--dt is the length of a time step in seconds, above 0.")
    left_out = {op.name: reason for op in graph.ops.values() if (reason := _obstacle(graph, op))}
    if left_out and not partial:
        listed = "; ".join(f"{names} ({reason})" for names, reason in by_reason(left_out))
        raise InputError(f"NIR cannot express these ops: {listed}. --partial writes the rest.")
    writer = _Writer(graph, dt, left_out)
    with replacing(Path(path), NIR_FILE) as scratch, scratch.open("wb+") as file:
        nir.write(file, nir.NIRGraph(writer.nodes, writer.edges, type_check=False))
    return Export(str(path), dt, len(writer.nodes), left_out)


def _obstacle(graph: Graph, op: Op) -> str | None:
    size = op.out.width * sum(signal.width for signal in graph.inputs_of(op))
    if isinstance(op, Affine) and (op.out.kind != "dense" or not op.out.low):
        return "NIR has no rectifier or count neuron"
    if isinstance(op, Sparse | Conv | SumPool | Transpose) and size > _MAX_WEIGHTS:
        return "as a full matrix it would be too large"
    if isinstance(op, LIF) and (op.dv == 0).any() and ((op.dv > 0) | (op.du < 4095)).any():
        return "NIR has no such mix of leaking and holding"
    crosses = isinstance(
        op, Input | Output | Projection | SumPool | Transpose | Affine | Delay | LIF
    )
    return None if crosses else f"NIR has no {op.type_name} node"


class _Writer:
    """Nodes work in the graph's integer units. Scales at the ends turn those to and from reals."""

    def __init__(self, graph: Graph, dt: float, left_out: dict[str, str]) -> None:
        self.nodes: dict[str, Any] = {}
        self._graph, self._dt = graph, dt
        self._reads: dict[str, list[str]] = {}
        """Each node with the signals that it sums."""
        self._sources: dict[str, list[str]] = {}
        """Each signal with the nodes whose sum it is."""
        self._wires: list[tuple[str, str]] = []
        for name, op in graph.ops.items():
            used = [reader.name not in left_out for reader in graph.readers[name]]
            if name in left_out or isinstance(op, Input):
                if any(used):
                    self._add(name, nir.Input(np.array([op.out.width])), [])
                    self._sources[name] = [self._scaled(name, 1 / op.out.scale, op)]
                continue
            if not isinstance(op, Output):
                self._cross(op)
            if isinstance(op, Output) or not all(used):
                self._leave(op)
        self.edges = self._wires + [
            (source, node)
            for node, signals in self._reads.items()
            for signal in signals
            for source in self._sources[signal]
        ]

    def _cross(self, op: Op) -> None:
        if isinstance(op, Projection | SumPool | Transpose):
            weights = sparse.csr_array(op.matrix).toarray().astype(np.float32)
            self._add(op.name, nir.Linear(weights.T), op.inputs)
        elif isinstance(op, Delay):
            self._add(op.name, nir.Delay(np.full(op.out.width, self._dt)), op.inputs)
        elif isinstance(op, Affine):
            self._affine(op)
        elif isinstance(op, LIF):
            self._neuron(op)

    def _affine(self, op: Affine) -> None:
        """Where a term is a synapse's alone, its gain and the bias go into that node."""
        sources = []
        for index, (x, gain) in enumerate(zip(op.inputs, op.gain / 2.0**op.shift, strict=True)):
            own = self._sources.get(x, [])
            alone = len(self._graph.readers[x]) == op.inputs.count(x) == 1
            if alone and own and all(isinstance(self.nodes[n], nir.Linear) for n in own):
                for node in own:
                    self.nodes[node] = nir.Linear(self.nodes[node].weight * gain[:, None])
                sources += own
            else:
                sources.append(self._add(f"{op.name}.gain{index}", nir.Scale(gain), [x]))
        self._sources[op.name] = sources
        self._bias(op, sources, (op.bias - (1 << op.shift >> 1)) / 2.0**op.shift)

    def _bias(self, op: Op, sources: list[str], bias: Reals) -> None:
        linear = [name for name in sources if isinstance(self.nodes[name], nir.Linear)]
        if bias.any() and linear:
            self.nodes[linear[0]] = nir.Affine(self.nodes[linear[0]].weight, bias)
        elif bias.any():  # only an Affine node has a bias, so one is fed a single zero
            zero = self._add(f"{op.name}.zero", nir.Linear(np.zeros((1, len(bias)))), op.inputs[:1])
            sources.append(
                self._add(f"{op.name}.bias", nir.Affine(np.zeros((len(bias), 1)), bias), [])
            )
            self._wires.append((zero, sources[-1]))

    def _neuron(self, op: LIF) -> None:
        du, dv = (op.du + 1) / (1 << DECAY_BITS), op.dv / (1 << DECAY_BITS)
        bias, dt = op.bias / (1 << LIF_SHIFT), self._dt
        firing = {"v_threshold": op.threshold.astype(float), "v_reset": np.zeros(len(dv))}
        if not dv.any():
            self._add(op.name, nir.IF(r=np.full(len(dv), 1 / dt), **firing), op.inputs)
            constant: list[str] = []
            self._bias(op, constant, bias)
            self._wires += [(node, op.name) for node in constant]
        elif (du == 1).all():
            self._add(
                op.name, nir.LIF(tau=dt / dv, r=1 / dv, v_leak=bias / dv, **firing), op.inputs
            )
        else:
            times = {"tau_syn": dt / du, "tau_mem": dt / dv}
            node = nir.CubaLIF(r=1 / dv, v_leak=bias / dv, w_in=1 / du, **times, **firing)
            self._add(op.name, node, op.inputs)

    def _leave(self, op: Op) -> None:
        is_end = isinstance(op, Output)
        name, signals = (op.name, op.inputs) if is_end else (f"{op.name}.out", (op.name,))
        if op.out.scale != 1:
            scale = nir.Scale(np.full(op.out.width, op.out.scale))
            signals = (self._add(f"{name}.scale", scale, signals),)
        self._add(name, nir.Output(np.array([op.out.width])), signals)

    def _scaled(self, node: str, factor: float, op: Op) -> str:
        if factor == 1:
            return node
        scaled = self._add(f"{node}.units", nir.Scale(np.full(op.out.width, factor)), [])
        self._wires.append((node, scaled))
        return scaled

    def _add(self, name: str, node: Any, signals: Any) -> str:
        self.nodes[name], self._reads[name], self._sources[name] = node, list(signals), [name]
        return name
