"""An integer graph as a file in lava-dl's NetX format, exactly or not at all."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import h5py
import numpy as np

from spikevox_neuro.converters.drives import MAX_CONNECTIONS, by_place, repeats
from spikevox_neuro.converters.exporters.loihi_layers import (
    Ints,
    Kernel,
    Layer,
    Synapses,
    are_disjoint,
    is_at_rest,
    layer_of,
    with_delays,
)
from spikevox_neuro.converters.netx_format import MAX_DELAY, NEVER_FIRES, weight_exponent
from spikevox_neuro.errors import InputError, by_reason
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.linear import WEIGHT_BITS, Affine, Delay, Input, Output, Projection
from spikevox_neuro.ir.op import Op
from spikevox_neuro.ir.recurrent import (
    DECAY_BITS,
    DELTA,
    LIF,
    LIF_SHIFT,
    NO_RESET,
    SIGMA,
    Neuron,
    SigmaDelta,
)
from spikevox_neuro.ir.signals import INT16_MAX
from spikevox_neuro.ir.storage import hdf5_kind
from spikevox_neuro.ir.windows import MaxPool, SumPool, Transpose
from spikevox_neuro.outputs import replacing

NETX_FILE = hdf5_kind("a NetX file", lambda file: "layer/0/type" in file)

Record = dict[str, Any]
"""A layer's fields, by their paths in its group."""


@dataclass(frozen=True)
class NetXExport:
    path: str
    layers: list[str]
    """The type of each."""


def export_netx(graph: Graph, path: Path | str) -> NetXExport:
    """Write a chain of layers, or refuse and name the op that NetX cannot hold."""
    if foreign := {op.name: reason for op in graph.ops.values() if (reason := _obstacle(op))}:
        listed = "; ".join(f"{names} ({reason})" for names, reason in by_reason(foreign))
        raise InputError(f"NetX cannot hold these ops: {listed}.")
    if len(graph.inputs) > 1 or len(graph.outputs) > 1:
        raise InputError("NetX holds one chain of layers, with one input and one output.")
    records = list(_Chain(graph).records())
    with (
        replacing(Path(path), NETX_FILE) as scratch,
        scratch.open("wb+") as stream,
        h5py.File(stream, "w") as file,
    ):
        for index, record in enumerate(records):
            for field, value in record.items():
                text = isinstance(value, str)
                file[f"layer/{index}/{field}"] = np.array([value], "S10") if text else value
    return NetXExport(str(path), [record["type"] for record in records])


def _obstacle(op: Op) -> str | None:
    if isinstance(op, Neuron) and (op.out.is_spikes or op.reset != NO_RESET):
        return "its neurons only reset to 0, in the step that they fire"
    if isinstance(op, MaxPool) and op.out.kind != "binary":
        return "it takes the largest only of binary spikes"
    moves = Input | Output | Delay | Transpose | SumPool | MaxPool
    if isinstance(op, moves | Projection | LIF | Neuron | SigmaDelta):
        return None
    return None if isinstance(op, Affine) and op.role == "dendrite" else f"it has no {op.type_name}"


def _refuse(name: str, cause: str) -> NoReturn:
    raise InputError(f"NetX cannot hold {name}: {cause}.")


class _Chain:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        found = (layer_of(graph, op) for op in graph.ops.values())
        self._layers = [layer for layer in found if layer]
        self._last = graph.inputs[0]
        """The signal that the next layer must read."""
        self._shape: tuple[int, ...] = (graph.signals[self._last].width,)
        """Its shape in the file. In the graph, a map of three axes is laid out by place."""

    def records(self) -> Iterator[Record]:
        if not self._layers:
            raise InputError("NetX needs a layer of neurons.")
        for layer in self._layers:
            yield from self._layer(layer)
            self._last = layer.neurons.name
        (output,) = self._graph.outputs
        end = self._graph.ops[self._graph.ops[output].inputs[0]]
        size, channels = end.out.width, _channels(self._shape)
        if channels > 1 and isinstance(end, Transpose) and end.rows * channels == size:
            end, channels = self._graph.ops[end.inputs[0]], 1
        if end.name != self._last or channels > 1:
            _refuse(output, f"its output is the last layer's spikes, and this is {end.name}")

    def _layer(self, layer: Layer) -> Iterator[Record]:
        name = layer.neurons.name
        if layer.wire:
            yield self._input_neurons(layer, layer.wire)
            return
        if layer.fine:
            _refuse(name, "its weights are fractions of its neurons' unit, and NetX's are whole")
        forward = [part for part in layer.synapses if part.source != name]
        looped = [part for part in layer.synapses if part.source == name]
        if not forward or len({part.source for part in forward}) > 1:
            _refuse(name, "a layer reads only the one before it, and itself")
        kernel, first = forward[0].weights, forward[0]
        regular = isinstance(kernel, Kernel) and kernel.is_regular
        if regular and len(layer.synapses) == 1 and not first.lag:
            window = kernel.window
            shape = window.channels, *window.size
            if self._last in self._graph.inputs:
                self._shape, self._last = shape, self._by_place(first.source, shape)
                yield {"type": "input", "shape": shape}
            if (first.source, shape) != (self._last, self._shape):
                _refuse(name, f"it convolves {first.source}, not the map before it")
            record = self._convolution(kernel)
        else:
            if len(self._shape) == 3:
                yield {"type": "flatten", "shape": [int(np.prod(self._shape)), 1, 1]}
            record = self._dense(name, forward, looped)
        weights = np.append(record["weight"], record.get("weight_rec", 0))
        if (exponent := weight_exponent(weights)) > 1 or (weights % (1 << exponent)).any():
            _refuse(name, "its weights do not fit one scale of 8 bits, from −256 to 254")
        yield record | self._neurons(layer)

    def _input_neurons(self, layer: Layer, source: str) -> Record:
        """The host writes their input."""
        op, x = layer.neurons, self._graph.ops[source]
        channels = x.rows if isinstance(x, Transpose) else 1
        readers = [s.weights for own in self._layers for s in own.synapses if s.source == op.name]
        windows = [own.window for own in readers if isinstance(own, Kernel)]
        self._shape = (channels, 1, op.out.width // channels) if channels > 1 else (op.out.width,)
        self._shape = (windows[0].channels, *windows[0].size) if windows else self._shape
        plain = isinstance(op, LIF) and (op.du == (1 << DECAY_BITS) - 1).all() and not op.bias.any()
        codes = isinstance(op, SigmaDelta) and op.mode == DELTA
        if self._last not in self._graph.inputs or not (plain or codes):
            _refuse(op.name, f"its input {source} is no sum of 8-bit synapses")
        self._by_place(source, self._shape)
        return {"type": "input", "shape": self._shape} | self._neurons(layer)

    def _by_place(self, source: str, shape: tuple[int, ...]) -> str:
        """`source`, once it is known to be the input as a map of this shape."""
        op, channels = self._graph.ops[source], _channels(shape)
        moved = isinstance(op, Transpose) and (op.inputs[0], op.rows) == (self._last, channels)
        if not (moved if channels > 1 else source == self._last):
            _refuse(source, "the first layer reads the input as it is")
        return source

    def _convolution(self, kernel: Kernel) -> Record:
        window, filters = kernel.window, len(kernel.weights)
        self._shape = filters, *window.out_size
        return {
            "type": "conv",
            "shape": self._shape,
            "inChannels": window.channels,
            "outChannels": filters,
            "kernelSize": window.kernel,
            "stride": window.stride,
            "padding": window.padding,
            "dilation": window.dilation,
            "groups": kernel.groups,
            "weight": kernel.weights.astype(np.float32),
        }

    def _dense(self, name: str, forward: list[Synapses], looped: list[Synapses]) -> Record:
        inputs, size = (self._graph.signals[x].width for x in (self._last, name))
        if forward[0].source != self._last:
            _refuse(name, f"a layer reads the one before it, and this reads {forward[0].source}")
        if size * (inputs + size * len(looped)) > MAX_CONNECTIONS:
            _refuse(name, "as a full matrix it would be too large")
        if not are_disjoint(forward) or max(part.lag for part in forward) > MAX_DELAY:
            _refuse(name, f"a connection has one delay, of at most {MAX_DELAY} steps")
        order = np.argsort(by_place(inputs, _channels(self._shape)))
        weights, lags = (own[order].T.toarray() for own in with_delays(forward))
        self._shape = (size,)
        record: Record = {
            "type": "dense",
            "shape": [size],
            "inFeatures": inputs,
            "outFeatures": size,
        }
        record["weight"] = weights.astype(np.float32)
        if lags.any():
            record["delay"] = lags
        if looped:
            if lags.any() or [part.lag for part in looped] != [1]:
                _refuse(name, "a recurrent layer has no delay but the one step of its loop")
            record |= {"type": "dense_rec", "weight_rec": looped[0].matrix.T.toarray().astype("f4")}
        return record

    def _neurons(self, layer: Layer) -> Record:
        op = layer.neurons
        if isinstance(op, SigmaDelta):
            # The file has no first state: lava-dl's pipeline brings it about from the weights.
            ops = self._graph.ops.values()
            rounded = any(isinstance(own, Projection) and own.bits < WEIGHT_BITS for own in ops)
            if not is_at_rest(op) or (rounded and op.first_sum.any()):
                _refuse(op.name, "it starts in another state than lava-dl would give it")
            fields: Record = {"type": "SDNN", "activation": "relu"}
            fields |= {"sigma_output": True} if op.mode == SIGMA else {}
            constants, bias = {"vThMant": op.threshold}, op.bias.astype(np.int64)
        else:
            assert isinstance(op, LIF | Neuron)
            fields = {"type": "CUBA", "refDelay": 1, "gradedSpike": False}
            threshold = op.threshold if isinstance(op, LIF) else np.full_like(op.du, NEVER_FIRES)
            constants = {"iDecay": op.du + 1, "vDecay": op.dv, "vThMant": threshold}
            bias = _potential_bias(op, layer.bias)
        fields |= {field: self._listed(op, field, own) for field, own in constants.items()}
        record = {f"neuron/{field}": value for field, value in fields.items()}
        if bias.any():
            record["bias"] = np.resize(self._listed(op, "bias", bias), self._shape[0])
        return record

    def _listed(self, op: Op, field: str, values: Any) -> Any:
        """One value if all are alike, and else one for each channel."""
        if not repeats(values, self._shape[0]):
            _refuse(op.name, f"its {field} differs from place to place in a map")
        return values[0] if repeats(values, 1) else values[: self._shape[0]]


def _channels(shape: tuple[int, ...]) -> int:
    """Of a map that the graph lays out by place; 1 where that changes no order."""
    return shape[0] if shape[0] < np.prod(shape) else 1


def _potential_bias(op: LIF | Neuron, drive: Ints) -> Ints:
    """NetX adds whole units to the potential."""
    if drive[op.du < (1 << DECAY_BITS) - 1].any():
        _refuse(op.name, "its bias feeds a lasting current, and NetX's only the potential")
    units, rest = np.divmod(op.bias, 1 << LIF_SHIFT)
    if rest.any() or np.abs(drive + units).max() > INT16_MAX:
        _refuse(op.name, "its bias is no whole 16-bit number of its weights' units")
    return np.asarray(drive + units)
