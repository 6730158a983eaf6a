"""The one interface that every backend has."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.activity import Activity, Sink
from spikevox_neuro.ir.signals import Signal, Values

Arrays = dict[str, NDArray[Any]]


@dataclass
class State:
    """One sequence's memory, for the backend that made it."""

    memory: Any
    steps: int = 0

    def copy(self) -> State:
        """A state that goes on from here independently."""
        return State(self.memory.copy(), self.steps)


class Backend(ABC):
    """Runs one model. Use it as a context manager, and from one thread at a time."""

    name: str
    rounds_inputs = True
    """Whether `_feed` is given its inputs as their signals' integers, or else as reals."""

    def __init__(
        self, inputs: Mapping[str, Signal], outputs: Sequence[str], readable: Sequence[str]
    ) -> None:
        self.inputs, self.outputs = dict(inputs), tuple(outputs)
        self.readable = frozenset(readable)
        """Every signal that `feed` can return: the outputs, spikes, membranes and the rest."""
        self._activity = Activity()
        self.sink: Sink | None = None
        """If set, it is given what its signals sent in each step, as the run goes."""

    @abstractmethod
    def new_state(self) -> State: ...

    def feed(
        self,
        inputs: Mapping[str, ArrayLike],
        states: State | Sequence[State],
        lengths: Sequence[int] | None = None,
        read: Sequence[str] | None = None,
    ) -> Values:
        """Advance `states` in place, and return the outputs or else the signals in `read`.

        Each input is [step, channel], or [step] for one channel. The steps of all the states lie
        end to end: `lengths[i]` of them for `states[i]`, or the same number for each.
        """
        states = [states] if isinstance(states, State) else states
        read = self.outputs if read is None else tuple(read)
        if not self.readable.issuperset(read):
            unknown = min(set(read) - self.readable)
            raise InputError(f"Backend {self.name} has no signal {unknown} to read.")
        if inputs.keys() != self.inputs.keys():
            raise InputError(f"The model takes the inputs {list(self.inputs)}, not {list(inputs)}.")
        given: Arrays = {n: _integers(n, inputs[n], s) for n, s in self.inputs.items()}
        if not self.rounds_inputs:
            given = {n: np.asarray(inputs[n], float).reshape(x.shape) for n, x in given.items()}
        steps = max(map(len, given.values()))
        if lengths is None:
            lengths = [steps // max(1, len(states))] * len(states)
        if (
            not steps
            or len(lengths) != len(states)
            or any(len(values) != sum(lengths) for values in given.values())
            or min(lengths) < 1
        ):
            raise InputError(f"{steps} steps cannot be shared as {list(lengths)} among the states.")
        if len(states) > 1 and len({id(state) for state in states}) < len(states):
            raise InputError("A state is listed twice; use its copy().")
        if self.sink is None:
            values = self._feed(given, states, lengths, read)
        elif self.readable.issuperset(self.sink.signals):
            values = self._feed_to(self.sink, given, states, lengths, read)
        else:
            raise InputError(f"Backend {self.name} lacks some of the signals that its sink takes.")
        self._activity.steps += steps
        for state, length in zip(states, lengths, strict=True):
            self._activity.attended += length * (2 * state.steps + length + 1) // 2
            state.steps += length
        return values

    @abstractmethod
    def _feed(
        self, inputs: Arrays, states: Sequence[State], lengths: Sequence[int], read: Sequence[str]
    ) -> Values: ...

    def _feed_to(
        self,
        sink: Sink,
        inputs: Arrays,
        states: Sequence[State],
        lengths: Sequence[int],
        read: Sequence[str],
    ) -> Values:
        values = self._feed(inputs, states, lengths, tuple(dict.fromkeys([*read, *sink.signals])))
        sent = {
            name: np.rint(values[name] / signal.scale).clip(signal.low, signal.high)
            for name, signal in sink.signals.items()
        }
        sink.add(sum(lengths), lambda name: sent[name].astype(np.int32))
        return {name: values[name] for name in read}

    def take_activity(self) -> Activity:
        """What was counted since the last call."""
        activity, self._activity = self._activity, Activity()
        return activity

    def close(self) -> None:  # noqa: B027 (most backends hold nothing)
        """Release any processes."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def check_states(states: Sequence[State], size: int) -> None:
    """The kernels check no bounds, so a state of another model must not reach them."""
    for state in states:
        if not isinstance(state.memory, np.ndarray) or state.memory.shape != (size,):
            raise InputError("This state was made for another model or backend.")


def real(integers: NDArray[np.int32], signal: Signal) -> NDArray[np.floating[Any]]:
    """What a signal's integers stand for, in a type that tells any two of them apart."""
    kind = np.float32 if signal.peak < 1 << 23 else np.float64
    values: NDArray[np.floating[Any]] = np.multiply(integers, signal.scale, dtype=kind)
    return values


def _integers(name: str, values: ArrayLike, signal: Signal) -> NDArray[np.int32]:
    array = np.asarray(values)
    if array.ndim == 1 and signal.width == 1:
        array = array[:, None]
    if array.ndim != 2 or array.shape[1] != signal.width or array.dtype.kind not in "biuf":
        raise InputError(f"Input {name} must be numbers of shape [steps, {signal.width}].")
    units = (
        array if array.dtype.kind != "f" and signal.scale == 1 else np.rint(array / signal.scale)
    )
    if units.size and not (units.min() >= signal.low and units.max() <= signal.high):
        wrong = array[~((units >= signal.low) & (units <= signal.high))][0]
        low, high = signal.low * signal.scale, signal.high * signal.scale
        raise InputError(f"Input {name} holds {wrong}; the model takes {low:.10g} to {high:.10g}.")
    whole = signal.kind != "graded" and signal.scale == 1
    if whole and units is not array and (units != array).any():
        raise InputError(f"Input {name} holds {array[units != array][0]}; it takes whole numbers.")
    return units.astype(np.int32)
