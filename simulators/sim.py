"""The `sim` backend: the integer graph on compiled, event-driven kernels."""

import multiprocessing
import threading
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cache, lru_cache, partial

import numba
import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.ir.activity import Activity, Sink
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.signals import Values
from spikevox_neuro.ir.tiles import whole
from spikevox_neuro.simulators.backend import Arrays, Backend, State, check_states, real
from spikevox_neuro.simulators.kernels.execute import execute
from spikevox_neuro.simulators.kernels.instruction import INSTRUCTION
from spikevox_neuro.simulators.program import Program, aligned_zeros, signal_in

_MAX_STEPS = 192
"""Steps in one call of the interpreter: enough to reuse each weight, few enough to stay cached."""

# numba's fallback thread pool aborts the process if two callers enter it at once.
_POOL = threading.Lock()


class SimBackend(Backend):
    name = "sim"

    def __init__(self, graph: Graph, threads: int | None = None, count: bool = True) -> None:
        inputs = {name: graph.signals[name] for name in graph.inputs}
        super().__init__(inputs, graph.outputs, list(graph.signals))
        self._graph = graph
        self._program = Program(graph, [whole(op) for op in graph.ops.values()])
        self._listing = lru_cache(maxsize=8)(partial(self._program.listing, count=count))
        self._counts = count
        self._threads = threads or numba.config.NUMBA_NUM_THREADS
        self._tallies = aligned_zeros(self._program.tally_size, np.int64)
        self._signals = np.zeros(0, np.int32)
        warm_up(self._program)

    def new_state(self) -> State:
        return State(np.zeros(self._program.state_size, np.int32))

    def _feed(
        self, inputs: Arrays, states: Sequence[State], lengths: Sequence[int], read: Sequence[str]
    ) -> Values:
        return self._feed_to(None, inputs, states, lengths, read)

    def _feed_to(
        self,
        sink: Sink | None,
        inputs: Arrays,
        states: Sequence[State],
        lengths: Sequence[int],
        read: Sequence[str],
    ) -> Values:
        program, size = self._program, self._program.state_size
        check_states(states, size)
        if len(states) == 1:
            memory, lanes = states[0].memory, np.zeros(lengths[0], np.int64)
        else:
            memory = np.concatenate([state.memory for state in states])
            lanes = np.repeat(np.arange(len(states), dtype=np.int64) * size, lengths)
        listing = self._listing((*read, *sink.signals) if sink else read)
        signals = self._graph.signals
        max_steps = min(len(lanes), _MAX_STEPS)
        if len(self._signals) < listing.width * max_steps:
            self._signals = aligned_zeros(listing.width * max_steps, np.int32)
        chunks: dict[str, list[NDArray[np.floating]]] = {name: [] for name in read}
        # With feedback each step is a call of its own, and has its own row of signal memory.
        looped = bool(self._graph.feedback)
        frames = self._signals[: listing.width * max_steps].reshape(max_steps, -1)

        def place(name: str) -> NDArray[np.int32]:
            slot, width = listing.slots[name], signals[name].width
            if looped:
                return frames[: len(own), slot : slot + width]
            return signal_in(self._signals, slot, width, len(own))

        fixed = program.constants, program.weights, memory, self._tallies
        for start in range(0, len(lanes), max_steps):
            own = lanes[start : start + max_steps]
            for name, values in inputs.items():
                place(name)[:] = values[start : start + max_steps]
            calls = zip(frames, own[:, None], strict=False) if looped else [(self._signals, own)]
            with _POOL if self._threads > 1 else nullcontext():
                for frame, steps in calls:
                    execute(listing.instructions, (frame, *fixed, steps), self._threads)
            for name, done in chunks.items():
                done.append(real(place(name), signals[name]))
            if sink:
                sink.add(len(own), place)
        if len(states) > 1:
            for index, state in enumerate(states):
                state.memory[:] = memory[index * size : (index + 1) * size]
        return {name: np.concatenate(d) if len(d) > 1 else d[0] for name, d in chunks.items()}

    def take_activity(self) -> Activity:
        activity = super().take_activity()
        if self._counts:
            self._program.add_tallies(self._tallies, activity.tallies)
        return activity


def warm_up(program: Program) -> None:
    """Load the interpreter, or compile it the first time, so that no timed step has to."""
    with _POOL:
        _start_threads()
    nothing, counts = np.zeros(0, np.int32), np.zeros(0, np.int64)
    arrays = nothing, program.constants, program.weights, nothing, counts, counts
    execute(np.zeros(0, INSTRUCTION), arrays, 1)


@cache
def _start_threads() -> None:
    """Under the default start method numba would make a named semaphore, which outlives a kill."""
    method = multiprocessing.get_start_method(allow_none=True)
    multiprocessing.set_start_method("spawn", force=True)
    try:
        numba.get_num_threads()
    finally:
        multiprocessing.set_start_method(method, force=True)
