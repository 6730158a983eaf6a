"""The `lava` backend. It never imports Lava: a supervised worker does."""

import os
import signal
import socket
import subprocess
import sys
import weakref
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

import numpy as np

import spikevox_neuro
from spikevox_neuro.converters.placement.partition import Partition, by_block
from spikevox_neuro.errors import BackendError, InputError
from spikevox_neuro.ir.activity import Activity
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.signals import Values
from spikevox_neuro.simulators.backend import Arrays, Backend, State, check_states, real
from spikevox_neuro.simulators.lava import worker

MAX_PROCESSES = 400

_START_DEADLINE_S = 600.0
_DESCRIPTORS = 64, 10
"""Descriptors that the worker needs for itself, and for each Process."""


class LavaBackend(Backend):
    name = "lava"

    def __init__(self, graph: Graph, partition: Partition | None = None) -> None:
        inputs = {name: graph.signals[name] for name in graph.inputs}
        super().__init__(inputs, graph.outputs, list(graph.signals))
        self._graph = graph
        partition = partition or by_block(graph)
        self.processes = len({tile.site for tile in partition.tiles})
        _make_room_for(self.processes)
        self._start_worker()
        self._state_size: int = self._ask((graph, partition), _START_DEADLINE_S)

    def new_state(self) -> State:
        return State(np.zeros(self._state_size, np.int32))

    def _feed(
        self, inputs: Arrays, states: Sequence[State], lengths: Sequence[int], read: Sequence[str]
    ) -> Values:
        check_states(states, self._state_size)
        done, start = [], 0
        for state, length in zip(states, lengths, strict=True):
            own = {name: values[start : start + length] for name, values in inputs.items()}
            deadline = (length + 1) * worker.STEP_DEADLINE_S
            values, state.memory = self._ask((own, state.memory, read), deadline)
            done.append(values)
            start += length
        signals = self._graph.signals
        return {name: real(np.concatenate([d[name] for d in done]), signals[name]) for name in read}

    def take_activity(self) -> Activity:
        counted: Activity = self._ask(None, worker.STEP_DEADLINE_S)
        activity = super().take_activity()
        activity.tallies, activity.received = counted.tallies, counted.received
        return activity

    def close(self) -> None:
        self._end()

    def _start_worker(self) -> None:
        ours, theirs = socket.socketpair()
        lifeline, held = os.pipe()
        self._faults, faults = os.pipe()
        passed = [theirs.detach(), lifeline, faults]
        # Lava forks, so no library may have started threads of its own by then.
        single = dict.fromkeys(
            ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"], "1"
        )
        self._worker = subprocess.Popen(
            [sys.executable, "-m", worker.__name__, *map(str, passed)],
            # Not the user's folder, which `-m` would import from.
            cwd=Path(spikevox_neuro.__file__).parent.parent,
            env=os.environ | single,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=passed,
            start_new_session=True,
        )
        for descriptor in passed:
            os.close(descriptor)
        self._requests = Connection(ours.detach())
        self._end = weakref.finalize(
            self, _end_worker, os.getpid(), self._worker, self._requests, [held, self._faults]
        )

    def _ask(self, request: object, deadline_s: float) -> Any:
        """After any failure, an interrupt included, the worker is gone and stays gone."""
        if not self._end.alive:
            raise BackendError("This Lava backend is closed.")
        try:
            with suppress(OSError, EOFError):
                self._requests.send(request)
                ready = wait([self._requests, self._faults], min(deadline_s, 86_400))
                if ready == [self._requests]:
                    return self._requests.recv()
                if not ready:
                    raise BackendError(f"Lava gave no answer in {deadline_s:.0f} s.")
            said = os.read(self._faults, 4096) if wait([self._faults], 1.0) else b""
            self.close()
            cause = said.decode(errors="replace").partition("\n")[0].rstrip(".")
            ending = worker.describe_exit(self._worker.returncode)
            raise BackendError(f"Lava stopped: {cause or f'its worker {ending}'}.")
        except BaseException:
            self.close()
            raise


def _end_worker(
    owner: int, process: subprocess.Popen[bytes], requests: Connection, descriptors: list[int]
) -> None:
    if os.getpid() != owner:  # a fork of the user's program does not own the worker
        return
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    requests.close()
    for descriptor in descriptors:
        os.close(descriptor)


def _make_room_for(processes: int) -> None:
    """Raise the limit on open files, which the worker inherits; past it, Lava hangs."""
    import resource

    advice = "Use the granularity block, or core with more cores in each Process."
    if processes > MAX_PROCESSES:
        raise InputError(
            f"That needs {processes} Lava Processes; the limit is {MAX_PROCESSES}. {advice}"
        )
    needed = _DESCRIPTORS[0] + _DESCRIPTORS[1] * processes
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= hard < needed:
        raise InputError(
            f"{processes} Lava Processes need {needed} open files; this system allows {hard}. "
            f"{advice}"
        )
    if 0 <= soft < needed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (needed, hard))
