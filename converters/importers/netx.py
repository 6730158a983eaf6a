"""A network in lava-dl's NetX format, with its integers kept as they are."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy import sparse

from spikevox_neuro.converters.drives import MAX_CONNECTIONS, Drive, Matrix, Reals, by_place
from spikevox_neuro.converters.importers.builder import NetworkBuilder, Shape
from spikevox_neuro.converters.importers.netx_fields import Fields
from spikevox_neuro.converters.network import ChangeCoder, FloatNetwork, Mode
from spikevox_neuro.converters.netx_format import MAX_DELAY, MAX_THRESHOLD, weight_exponent
from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.recurrent import DECAY_BITS, SUM_MAX
from spikevox_neuro.ir.signals import INT16_MAX, INT32_MAX, MAX_WIDTH, Signal
from spikevox_neuro.ir.storage import refuse_outside_data
from spikevox_neuro.ir.windows import Window

_MAX_LAYERS, _MAX_VALUES = 128, 1 << 24
_WHOLE_DECAY = 1 << DECAY_BITS
_MAX_FRAME_VALUE = 255
"""64 times the largest change of such values fills a 16-bit message."""
_KINDS = "input", "dense", "dense_rec", "conv", "pool", "flatten"


def import_netx(
    path: Path, given: Signal | None = None, pipelined: bool = False
) -> tuple[FloatNetwork, list[str]]:
    """The network, and what was assumed.

    `given` is what a network without input neurons reads, by default spikes. With `pipelined`,
    each layer's synapses take a step, as lava-dl's do.
    """
    try:
        with h5py.File(path, "r", locking=False) as file:
            refuse_outside_data(file)
            reader = _Reader(given or Signal(1, "binary", 0, 1), pipelined)
            for index, group in enumerate(_layers(file)):
                try:
                    reader.add(index, Fields(group))
                except InputError as error:
                    raise InputError(f"layer {index} {error}") from None
            return reader.network(), reader.notes
    except SystemError:  # how h5py reports an error that it meets while it walks a file
        raise InputError(f"{path} cannot be read as NetX: its groups are damaged.") from None
    except (OSError, LookupError, TypeError, ValueError, RuntimeError) as error:
        cause = " ".join(str(error).split()[:50]).rstrip(".")
        raise InputError(f"{path} cannot be read as NetX: {cause}.") from None


def _layers(file: h5py.File) -> list[Any]:
    layers = file.get("layer")
    if not isinstance(layers, h5py.Group):
        raise InputError("it has no group named layer")
    if len(layers) > _MAX_LAYERS:
        raise InputError(f"it has {len(layers):,} layers; the limit is {_MAX_LAYERS}")
    if missing := [index for index in range(len(layers)) if str(index) not in layers]:
        raise InputError(f"layer {missing[0]} is missing")
    return [layers[str(index)] for index in range(len(layers))]


class _Reader:
    """Takes the layers in order. Each reads the one before."""

    def __init__(self, given: Signal, pipelined: bool) -> None:
        self.notes: list[str] = []
        self._given, self._pipelined = given, pipelined
        self._builder = NetworkBuilder()
        self._last: Drive | None = None
        self._shape: Shape = ()
        self._values = 0
        self._readout: str | None = None
        self._early: list[Reals] = []
        """What the last layer sends in lava-dl, step by step, before the first input reaches it."""

    def add(self, index: int, layer: Fields) -> None:
        kind, name = layer.text("type"), f"layer{index}"
        if kind not in _KINDS:
            raise InputError(f"is of the type {kind}; only {', '.join(_KINDS)} are read")
        if kind == "flatten":
            self._shape = (math.prod(self._shape),) if self._shape else ()
            return
        if self._readout:
            raise InputError(f"follows {self._readout}, which sends no spikes")
        shape = _shape_of(layer)
        self._make_room(math.prod(shape))
        neuron = layer.group("neuron") if "neuron" in layer else None
        if kind == "input":
            self._input(name, layer, neuron, shape)
        else:
            if kind.startswith("dense"):
                shape = (math.prod(shape),)
                drive = self._dense(name, layer, neuron, shape[0], kind == "dense_rec")
            else:
                drive = self._convolution(name, layer, neuron, shape, kind == "pool")
            bias = _each(layer, "bias", shape, -INT16_MAX, INT16_MAX, 0)
            self._neurons(name, neuron, drive, shape, bias)
        self._shape = shape
        layer.ignore("inFeatures", "outFeatures", "inChannels", "outChannels", "kernelSize")
        if unknown := layer.unread() + (neuron.unread() if neuron else []):
            self.notes.append(f"{name} has {', '.join(unknown[:5])}, which lava-dl ignores too.")

    def network(self) -> FloatNetwork:
        if self._last is None or not self._builder.nodes:
            raise InputError("it has no layer of neurons")
        self._builder.output("output", self._last)
        return self._builder.network(integer=True)

    def _input(self, name: str, layer: Fields, neuron: Fields | None, shape: Shape) -> None:
        if self._last:
            raise InputError("is an input layer, but not the first layer")
        if neuron is None:
            self._last = self._builder.input("input", self._given, shape)
            return
        peak = _MAX_FRAME_VALUE if neuron.text("type") == "SDNN" else INT16_MAX
        drive = self._builder.input("input", Signal(1, "dense", -peak, peak), shape)
        layer.ignore("weight", "bias")
        if "weight" in layer or "bias" in layer:
            self.notes.append(
                "Its inputs are the input layer's integers. That layer's weight and bias are for "
                "the host to apply first, as in lava-dl."
            )
        self._neurons(name, neuron, drive, shape, 0, is_input=True)
        self._early = []

    def _dense(
        self, name: str, layer: Fields, neuron: Fields | None, size: int, recurrent: bool
    ) -> Drive:
        names = ["weight", "weight_rec"] if recurrent else ["weight"]
        weight, *looped = self._weights(name, layer, neuron, *names)
        if weight.size % size or (weight.ndim > 1 and len(weight) != size):
            raise InputError(f"has weights of shape {weight.shape} for {size:,} neurons")
        weight, builder = weight.reshape(size, -1), self._builder
        if self._last is None:
            self._last = builder.input("input", self._given, weight.shape[1:])
        drive = builder.dense(name, self._last.later(self._pipelined), weight)
        if "delay" in layer:
            if recurrent:
                raise InputError("is recurrent and has a delay, which lava-dl does not run exactly")
            drive = self._delayed(drive, _synaptic_delays(layer, weight.shape), self._last.channels)
        if not recurrent:
            return drive
        own = builder.signal(name, (size,)).later(1)
        return builder.sum(name, [drive, builder.dense(name, own, looped[0].reshape(size, -1))])

    def _delayed(self, drive: Drive, delays: Reals, channels: int) -> Drive:
        """A dense layer's drive as one term for each delay. `delays` is [output, input]."""
        (term,), (outputs, inputs) = drive.terms, delays.shape
        listed, (source, ago) = term.columns.tocoo(), term.source
        lags = delays[listed.col, by_place(inputs, channels)[listed.row]].astype(int)
        used = np.unique(lags).tolist()
        self._make_room(max(used, default=0) * inputs + 2 * len(used) * outputs)
        terms = []
        for lag in used:
            own = lags == lag
            entries = listed.data[own], (listed.row[own], listed.col[own])
            terms.append(Matrix((source, ago + lag), sparse.csr_array(entries, listed.shape)))
        return replace(drive, terms=tuple(terms) or drive.terms)

    def _convolution(
        self, name: str, layer: Fields, neuron: Fields | None, shape: Shape, pools: bool
    ) -> Drive:
        """A pool is a convolution that gives each channel the same kernel."""
        if self._last is None or len(self._shape) != 3:
            raise InputError("needs a layer before it of the shape [channel, y, x]")
        (weight,), channels = self._weights(name, layer, neuron, "weight"), self._shape[0]
        if weight.ndim < 4 or weight.size != math.prod(weight.shape[:4]):
            raise InputError(f"has weights of shape {weight.shape}, which are no kernel")
        weight, groups = weight.reshape(weight.shape[:4]), layer.integer("groups", 1, MAX_WIDTH, 1)
        paths = (_pair(layer, field) for field in ("stride", "padding", "dilation"))
        window = Window.over(self._shape, weight.shape[2:], *paths)
        if pools:
            if channels * window.taps > MAX_CONNECTIONS or weight.size != window.taps:
                raise InputError(f"has weights of shape {weight.shape}, which do not suit a pool")
            weight, groups = weight.repeat(channels, axis=0), channels
            window = _overhanging(window, shape)
        if shape != (len(weight), *window.out_size):
            gives = [len(weight), *window.out_size]
            raise InputError(f"has the shape {list(shape)}, but its kernel gives {gives}")
        delays = layer.integers("delay", 0, MAX_DELAY, 0).astype(int).ravel()
        if len(delays) not in (1, shape[0]):
            raise InputError(f"has {len(delays):,} delays, not one for each channel")
        if delays.any():
            self.notes.append(f"{name}'s delays are applied, though lava-dl's loader drops them.")
        used, parts = np.unique(delays).tolist(), []
        self._make_room(used[-1] * window.inputs + 2 * (len(used) - 1) * math.prod(shape))
        if len(used) * weight.size > MAX_CONNECTIONS:
            raise InputError(f"passes the limit of {MAX_CONNECTIONS:,} weights with its delays")
        for lag in used:
            x, own = self._last.later(lag + self._pipelined), (delays == lag).reshape(-1, 1, 1, 1)
            parts.append(self._builder.convolution(name, x, window, weight * own, 0, groups))
        return self._builder.sum(name, parts)

    def _weights(self, name: str, layer: Fields, neuron: Fields | None, *names: str) -> list[Reals]:
        """Times 2^wgtExp. A layer's weights must be bytes times one power of two."""
        exponent = neuron.integer("wgtExp", -8, 7, 0) if neuron else 0
        if exponent:
            self.notes.append(f"{name}'s wgtExp is applied, though lava-dl's loader drops it.")
        found = [layer.integers(field, -INT16_MAX, INT16_MAX) * 2.0**exponent for field in names]
        step = 1 << max(map(weight_exponent, found))
        for field, weights in zip(names, found, strict=True):
            if (wrong := weights[weights % step != 0]).size:
                raise InputError(
                    f"has a {field} of {wrong[0]:g}{' with its wgtExp' * bool(exponent)}, where 8 "
                    f"bits hold only multiples of {step}"
                )
        return found

    def _neurons(
        self,
        name: str,
        neuron: Fields | None,
        drive: Drive,
        shape: Shape,
        bias: Reals | int,
        is_input: bool = False,
    ) -> None:
        if neuron is None:  # lava-dl then sums the input in a current that it reads out
            self._cuba(name, drive, shape, bias, np.zeros(1), np.full(1, _WHOLE_DECAY), None)
            return
        kind = neuron.text("type")
        if kind not in ("CUBA", "LOIHI", "SDNN"):
            raise InputError(f"has {kind} neurons; only CUBA, LOIHI and SDNN are read")
        neuron.ignore("theta", "tauRho", "scaleRho", "wgtExp")  # the first three are for training
        neuron.integers("refDelay", 1, 1, 1)
        neuron.integers("weight_exp", 0, 0, 0)
        if kind == "SDNN":
            self._sigma_delta(name, neuron, drive, shape, bias, is_input)
            return
        neuron.integers("gradedSpike", 0, 0, 0)
        neuron.integers("messageBits", 0, 0, 0)
        du, dv = (_each(neuron, field, shape, 0, _WHOLE_DECAY) for field in ("iDecay", "vDecay"))
        if is_input:  # its input is a bias, which goes past the current
            du = np.full(1, _WHOLE_DECAY)
        threshold = _each(neuron, "vThMant", shape, 0, INT32_MAX)
        fires = bool((threshold <= MAX_THRESHOLD).any())
        if fires and (threshold > MAX_THRESHOLD).any():
            raise InputError(f"has a vThMant past {MAX_THRESHOLD:,} for only some neurons")
        if (threshold == MAX_THRESHOLD).all():
            self.notes.append(
                f"{name} fires only when it saturates. Its potential is the signal {name}.membrane."
            )
        self._cuba(name, drive, shape, bias, du, dv, threshold if fires else None)

    def _cuba(
        self,
        name: str,
        drive: Drive,
        shape: Shape,
        bias: Reals | int,
        du: Reals,
        dv: Reals,
        threshold: Reals | None,
    ) -> None:
        """Without a threshold it is a readout, and gives its potential."""
        firing: dict[str, Any] = {"threshold": threshold}
        if threshold is None:
            self._readout, firing = name, {"reset": "none", "spiking": False}
            if not du.any() and (dv == _WHOLE_DECAY).all() and not np.any(bias):
                du, dv = np.full(1, _WHOLE_DECAY), np.zeros(1)  # the potential can keep the sum
        if not du.all():
            raise InputError("has iDecay 0, but Loihi's current always decays")
        decays = du / _WHOLE_DECAY, dv / _WHOLE_DECAY
        self._last = self._builder.population(name, drive, shape, *decays, bias, **firing)
        self._early = [np.zeros(1)] * (len(self._early) + 1)

    def _sigma_delta(
        self,
        name: str,
        neuron: Fields,
        drive: Drive,
        shape: Shape,
        bias: Reals | int,
        is_input: bool,
    ) -> None:
        neuron.integers("messageBits", 16, 32, 16)
        neuron.ignore("sigma_output", "activation")
        mode: Mode = "delta" if is_input else "sigma" if "sigma_output" in neuron else "relu"
        if mode == "relu" and "activation" in neuron and neuron.text("activation") != "relu":
            raise InputError(f"has the activation {neuron.text('activation')}, not relu")
        if mode == "sigma" and np.any(bias):
            raise InputError("has a bias, which a sigma_output cannot have")
        threshold = _each(neuron, "vThMant", shape, 0, MAX_THRESHOLD)
        self._last = self._builder.population(name, drive, shape)
        drive = self._builder.laid_out(name, drive, self._last.channels)
        zeros = np.zeros(len(drive.bias))
        bias, threshold = drive.arranged(bias), drive.arranged(threshold)
        node = ChangeCoder(drive, bias, threshold, zeros, zeros, mode)
        at_rest = is_input or self._pipelined
        self._builder.nodes[name] = node if at_rest else self._run_in(name, node)
        self._readout = name if mode == "sigma" else None

    def _run_in(self, name: str, node: ChangeCoder) -> ChangeCoder:
        """The neurons in the state in which lava-dl's first input finds them.

        There a layer takes a step, and biases send messages while the input is on its way. Which
        changes then pass a threshold depends on those, for good.
        """
        state: dict[str, Any] = {}
        silence = np.zeros((1, len(node.bias)))
        sent = [node.respond(silence, state)]
        for x in self._early:
            sent.append(node.respond(node.drive.terms[0](x) if x.any() else silence, state))
        heard = (sent if source == name else self._early for source, ago in node.sources if ago)
        if any(x.any() for messages in heard for x in messages):
            raise InputError(
                "delays what biases send before the first input, which only "
                "api.load_network(pipelined=True) holds exactly"
            )
        if max(np.abs(values).max() for values in state.values()) > SUM_MAX:
            raise InputError("has sums past 31 bits before the first input")
        self._early = sent
        return replace(node, first_sum=state["sum"][0], first_level=state["level"][0])

    def _make_room(self, values: int) -> None:
        """A few bytes of a file can stand for any number of neurons, so count them first."""
        self._values += values
        if self._values > _MAX_VALUES:
            raise InputError(f"takes the network past its limit of {_MAX_VALUES:,} values a step")


def _shape_of(layer: Fields) -> Shape:
    sizes = layer.integers("shape", 1, MAX_WIDTH).ravel()
    if len(sizes) > 3 or sizes.prod() > MAX_WIDTH:
        raise InputError(f"has a shape of over 3 axes or {MAX_WIDTH:,} values")
    return (1,) * (len(sizes) == 2) + tuple(map(int, sizes))


def _pair(layer: Fields, name: str) -> Reals:
    least = int(name != "padding")
    if (values := layer.integers(name, least, MAX_WIDTH, least)).size > 2:
        raise InputError(f"has {values.size:,} values of {name}, not two")
    return values.ravel()


def _each(
    fields: Fields, name: str, shape: Shape, low: int, high: int, default: int | None = None
) -> Reals:
    """A field of one value, or one for each channel or neuron, as one for each neuron."""
    values, size = fields.integers(name, low, high, default), math.prod(shape)
    if len(shape) == 3 and values.shape == shape[::-1]:  # lava-dl's own order, [x, y, channel]
        return values.T.ravel()
    if values.size not in (1, shape[0]):
        raise InputError(f"has {values.size:,} values of {name} for the shape {list(shape)}")
    return values.ravel().repeat(size // values.size)


def _synaptic_delays(layer: Fields, shape: Shape) -> Reals:
    """[output, input]. As in lava-dl, a list is for the outputs if it fits them."""
    delays = layer.integers("delay", 0, MAX_DELAY)
    if delays.size in (1, shape[0]):
        delays = delays.reshape(-1, 1)
    elif delays.shape not in (shape, shape[1:]):
        raise InputError(f"has delays of shape {delays.shape} for weights of shape {shape}")
    return np.broadcast_to(delays, shape)


def _overhanging(window: Window, shape: Shape) -> Window:
    """lava-dl pads a map that its pool does not divide, and so may have one more row or column."""
    rounded_up = tuple(
        -(-n // stride) for n, stride in zip(window.size, window.stride, strict=True)
    )
    return replace(window, out_size=(shape[1], shape[2])) if shape[1:] == rounded_up else window
