"""The interpreter: a whole program in one compiled call, so that Python adds nothing per op."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numba
import numpy as np

from spikevox_neuro.ir import recurrent
from spikevox_neuro.jit import compiled
from spikevox_neuro.simulators.kernels import elementwise, instruction, windows
from spikevox_neuro.simulators.kernels.compiling import Array, Instruction, kernel
from spikevox_neuro.simulators.kernels.synapse import (
    add_active,
    add_byte_steps,
    add_listed,
    add_steps,
)
from spikevox_neuro.simulators.kernels.vectors import LANES, STEPS, borrowed

_SHARED_WEIGHTS = 1 << 18
"""From this many weights to read, waking a second thread pays."""

_SHARED_VALUES, _CACHED_VALUES = 1 << 14, 1 << 12
_DENSE_SHARE = 0.3
"""From this share of active inputs, reading every weight once beats skipping rows each step."""

Memory = tuple[Array, Array, Array, Array, Array, Array]
"""Signals, constants, weights, states, tallies, and the state that each step belongs to."""


@kernel
def _step_of(place: Instruction, signals: Array, steps: int, t: int) -> Array:
    start = place.slot * steps + t * place.width + place.start
    return signals[start : start + place.size]


@kernel
def _synapse(
    op: Instruction, signals: Array, weights: Array, steps: int, first: int, last: int
) -> None:
    active = 0
    for t in range(first, last):
        y, x = _step_of(op.y, signals, steps, t), _step_of(op.a, signals, steps, t)
        for j in range(0 if op.p else len(y)):  # later tiles add to the first one's sums
            y[j] = 0
        for i in range(len(x)):
            active += x[i] != 0
    dense = active > _DENSE_SHARE * (last - first) * op.a.size
    together = (last - first) // STEPS * STEPS * dense
    if together:
        y = signals[op.y.slot * steps + first * op.y.width + op.y.start :]
        x = signals[op.a.slot * steps + first * op.a.width + op.a.start :]
        shape = together, op.a.size, op.y.size
        if op.q < 1 << 7:  # the largest input
            add_byte_steps(y, op.y.width, x, op.a.width, shape, weights)
        else:
            add_steps(y, op.y.width, x, op.a.width, shape, weights)
    for t in range(first, last):
        done = op.y.size - op.y.size % LANES if t < first + together else 0
        if done < op.y.size:
            y, x = _step_of(op.y, signals, steps, t), _step_of(op.a, signals, steps, t)
            add_active(y[done:], x, weights[done:], op.y.size)


@kernel
def _run_steps(op: Instruction, memory: Memory, first: int, last: int) -> None:
    signals, constants, all_weights, states, tallies, lanes = memory
    steps, code = len(lanes), op.code
    c, table, weights = constants[op.channels :], constants[op.table :], all_weights[op.matrix :]
    if code == instruction.SYNAPSE:
        _synapse(op, signals, weights, steps, first, last)
        return
    for t in range(first, last):
        y = _step_of(op.y, signals, steps, t)
        a, b = _step_of(op.a, signals, steps, t), _step_of(op.b, signals, steps, t)
        state = states[lanes[t] + op.state :]
        if code == instruction.AFFINE:
            elementwise.affine(op, y, a, b, c)
        elif code == instruction.TALLY:
            elementwise.tally(op, y, tallies[op.state :])
        elif code == instruction.PRODUCT:
            elementwise.product(op, y, a, b)
        elif code == instruction.NORM:
            elementwise.norm(op, y, a, table)
        elif code == instruction.LOOKUP:
            elementwise.lookup(op, y, a, table)
        elif code == instruction.DELAY:
            elementwise.delay(y, a, state)
        elif code == instruction.LIF:
            elementwise.lif(y, a, b, c, state)
        elif code == instruction.WKV:
            elementwise.wkv(op, y, a, b, c, table, state)
        elif code == instruction.THRESHOLD:
            elementwise.threshold(op, y, a)
        elif code == instruction.ENCODE:
            elementwise.encode(op, y, a, b)
        elif code == instruction.EMBED:
            elementwise.embed(op, y, a[0], c, table, weights)
        elif code == instruction.STEER:
            elementwise.steer(op, y, a, b[0])
        elif code == instruction.SPARSE:
            add_listed(op, y, a, table)
        elif code == instruction.CONV:
            windows.convolve(op, y, a, table)
        elif code in (instruction.SUMPOOL, instruction.MAXPOOL):
            windows.pool(op, y, a, table, code == instruction.MAXPOOL)
        elif code == instruction.TRANSPOSE:
            windows.transpose(op, y, a)
        elif code == instruction.NEURON:
            elementwise.neuron(op, y, a, c, state)
        elif code == instruction.SIGMADELTA:
            elementwise.sigma_delta(op, y, a, c, state)
        elif code == instruction.OUTPUT:
            elementwise.copy(y, a)
        elif code == instruction.RECALL:
            elementwise.copy(y, state)
        elif code == instruction.LATCH:
            elementwise.copy(state[: len(a)], a)


OP_CODES: dict[str, int] = {
    name.lower(): getattr(instruction, name)
    for name in _run_steps.__code__.co_names
    if name.isupper() and name not in ("RECALL", "LATCH", "TALLY")
}
"""The code of each op that has a branch above, which would skip any other code in silence.

They are read from the function itself, so no second list is kept and no step pays for a check.
"""


@kernel
def _run_share(op: Instruction, memory: Memory, sums: Array, share: int, shares: int) -> None:
    """One thread's share: some of a synapse's inputs if `sums` has room, else some steps."""
    signals, steps = memory[0], len(memory[5])
    if len(sums):
        first, last = op.a.size * share // shares, op.a.size * (share + 1) // shares
        weights, own = memory[2][op.matrix + first * op.y.size :], sums[share * steps * op.y.size :]
        for t in range(steps):
            x = _step_of(op.a, signals, steps, t)[first:last]
            add_active(own[t * op.y.size : (t + 1) * op.y.size], x, weights, op.y.size)
    else:
        size = -(-steps // (shares * STEPS)) * STEPS
        _run_steps(op, memory, min(steps, share * size), min(steps, (share + 1) * size))


@kernel
def _gather(op: Instruction, signals: Array, steps: int, sums: Array) -> None:
    for block in range(len(sums) // op.y.size):
        y, part = _step_of(op.y, signals, steps, block % steps), sums[block * op.y.size :]
        kept = op.p or block >= steps
        for j in range(len(y)):
            y[j] = y[j] * kept + part[j]


@numba.njit(parallel=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)  # type: ignore[untyped-decorator]
def _run_shared(program: Array, index: int, memory: Memory, sums: Array, threads: int) -> None:
    signals, constants, weights, states, tallies, lanes = memory
    for share in numba.prange(threads):
        own = signals, constants, weights, states, tallies, lanes
        _run_share(program[index], own, sums, np.int64(share), threads)  # type: ignore[arg-type]


def _compile(sources: str) -> Callable[..., None]:
    def execute(program: Array, owned: Memory, threads: int) -> None:
        """Run each instruction over all steps, which is right for any graph without feedback."""
        # numba's cache watches this file and this closure, but not the kernels that it calls.
        assert len(sources)
        signals, constants, weights = borrowed(owned[0]), borrowed(owned[1]), borrowed(owned[2])
        states, tallies, lanes = borrowed(owned[3]), borrowed(owned[4]), borrowed(owned[5])
        memory, steps = (signals, constants, weights, states, tallies, lanes), len(lanes)
        done = steps * 0  # a literal 0 would compile the callees twice
        while done < len(program):
            index, op, done = done, program[done], done + 1
            summing = op.code == instruction.SYNAPSE
            large = steps * op.y.size * op.a.size >= _SHARED_WEIGHTS if summing else False
            if threads > 1 and large and steps < threads * STEPS and _busy(op, signals, steps):
                sums = np.zeros(threads * steps * op.y.size, np.int32)
                _run_shared(program, index, memory, sums, threads)
                _gather(op, signals, steps, sums)
            elif (
                threads > 1
                and steps > STEPS
                and op.code < instruction.DELAY
                and (large or steps * op.y.size >= _SHARED_VALUES)
            ):
                _run_shared(program, index, memory, signals[:0], threads)
            else:
                # A few steps pass all the ops up to the next synapse while they are cached.
                while threads == 1 and not summing and done < len(program):
                    if program[done].code == instruction.SYNAPSE:
                        break
                    done += 1
                size = steps if summing else 1 + _CACHED_VALUES // op.y.size
                for first in range(0, steps, size):
                    for each in range(index, done):
                        _run_steps(program[each], memory, first, min(steps, first + size))

    return compiled(execute)


@kernel
def _busy(op: Instruction, signals: Array, steps: int) -> bool:
    """Whether enough inputs of the first step are active to be worth several threads."""
    x, active = _step_of(op.a, signals, steps, steps * 0), 0
    for i in range(len(x)):
        active += x[i] != 0
    return bool(active * steps * op.y.size >= _SHARED_WEIGHTS // 2)


def _digest() -> str:
    files = [*Path(__file__).parent.glob("*.py"), *Path(recurrent.__file__).parent.glob("*.py")]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files))).hexdigest()


execute = _compile(_digest())
