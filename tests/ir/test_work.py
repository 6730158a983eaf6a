"""Every op's count, worked out by hand from its equation, and from its kernel where that says more.

An add, a subtraction, a shift, a compare, a min, a max, a size |x| and a bit length are one add
each. Rounding is an add and a shift, and clipping is two compares. A value that is used twice is
computed once. Arithmetic on constants or on addresses is free, and so is choosing by a compare
that was already made.
"""

from dataclasses import replace

import numpy as np
import pytest
from support import graph_around, ints

from spikevox_neuro.ir import linear, nonlinear, recurrent, windows
from spikevox_neuro.ir.counts import Count, graph_workload
from spikevox_neuro.ir.op import OP_TYPES
from spikevox_neuro.ir.signals import Signal
from spikevox_neuro.simulators.sim import SimBackend

N = 4
"""Channels. Each case runs one step, and gives the counted and the worked-out totals."""

WIDE, ONE, SPIKES = Signal(N), Signal(1), Signal(N, "binary", 0, 1)
X = WIDE, [3, 0, -2, 5]
ROUND = CLIP = 2
CASES = []


def by_hand(type_name):
    def register(case):
        CASES.append(pytest.param(type_name, case, id=case.__name__))
        return case

    return register


def counted(kind, out, *inputs, **constants):
    """The count of each op in the graph around one; `inputs` are signals with their values."""
    given = dict(zip("ab", inputs, strict=False))
    op = kind(name="o", inputs=tuple(given), out=out, **constants)
    graph = graph_around(op, *(signal for signal, _ in inputs))
    backend = SimBackend(graph)
    backend.feed({name: [x] for name, (_, x) in given.items()}, backend.new_state())
    ops = graph_workload(graph, backend.take_activity()).ops
    return {graph.ops[op.name].type_name: op.count for op in ops}


def same(value):
    """A constant that all channels share, which is not read from memory for each."""
    return ints([value] * N)


@by_hand("input")
@by_hand("output")
def inputs_and_outputs():
    return counted(linear.Delay, WIDE, X), Count()


@by_hand("delay")
def delay():
    # No arithmetic. Each 16-bit value is written once and read once.
    return counted(linear.Delay, WIDE, X), Count(neuron_updates=N, state_bytes=N * 2 * 2)


@by_hand("embed")
def embed():
    # clip(round(weights[id, j] · gain[id] >> shift[j])): a row of weights, and one gain.
    table = {"weights": np.ones((3, N), np.int8), "gain": ints([5, 6, 7]), "shift": same(1)}
    got = counted(linear.Embed, WIDE, (Signal(1, low=0, high=2), [1]), **table)
    return got, Count(
        adds=N * (ROUND + CLIP), multiplies=N, lookups=1, neuron_updates=N, weight_bytes=N
    )


@by_hand("synapse")
def synapse_of_bit_planes():
    # 7 and −4 are 3 + 1 spikes, from two inputs that each read a row of 5 weights and have a 2-byte
    # address written and read. Each sum doubles twice between the three planes.
    x, weights = (Signal(3, "bitwise", -7, 7), [7, 0, -4]), np.ones((3, 5), np.int8)
    got = counted(linear.Synapse, linear.accumulator(5), x, weights=weights)
    return got, Count(
        synapses=15, acs=4 * 5, adds=5 * 2, neuron_updates=5, weight_bytes=2 * 5, index_bytes=2 * 4
    )


@by_hand("sparse")
def sparse():
    # The inputs 3, 0 and −2 have 1, 2 and 3 connections: 3 · 1 + 2 · 3 ACs from 1 + 3 weights.
    listed = {"starts": [0, 1, 3, 6], "targets": [2, 0, 1, 0, 1, 3], "weights": [1] * 6}
    x, tables = (Signal(3, "count", -4, 4), [3, 0, -2]), {k: ints(v) for k, v in listed.items()}
    got = counted(linear.Sparse, linear.accumulator(N), x, **tables)
    return got, Count(synapses=6, acs=9, neuron_updates=N, weight_bytes=4, index_bytes=2 * 4)


@by_hand("affine")
def affine():
    # clip((g · a + 4 · b + bias) >> shift): 4 · b is a shift, then two sums and a shift. Only g
    # differs between channels.
    constants = {"gain": ints([[3, 5, 6, 7], [4] * N]), "bias": same(1), "shift": same(2)}
    got = counted(linear.Affine, WIDE, X, X, **constants)
    return got, Count(adds=N * (1 + 2 + 1 + CLIP), multiplies=N, neuron_updates=N, weight_bytes=N)


@by_hand("steer")
def steer():
    # Each input's address gains the bank's offset, whatever the number of banks. Nothing fires.
    bank = Signal(1, low=0, high=1), [1]
    got = counted(linear.Steer, Signal(2 * N, "binary", 0, 1), (SPIKES, [1, 0, 1, 1]), bank)
    return got, Count(adds=N, neuron_updates=2 * N)


@by_hand("product")
def product():
    # clip(round(a · b >> shift))
    got = counted(nonlinear.Product, WIDE, X, X, shift=3)
    return got, Count(adds=N * (ROUND + CLIP), multiplies=N, neuron_updates=N)


@by_hand("lookup")
def lookup():
    # table[x − first], where `first` is part of the table's address.
    x = Signal(N, low=-2, high=5), X[1]
    got = counted(nonlinear.Lookup, WIDE, x, table=ints(range(8)), first=-2)
    return got, Count(lookups=N, neuron_updates=N)


@by_hand("threshold")
def threshold():
    # clip(max(1, (Σ|x| << 8) / (n · levels), (max|x| + most − 1) / most))
    each = 3  # |x|, its sum and its max
    once = 1 + 1 + 2 + CLIP  # the shift, the add that rounds up, and the max of three
    got = counted(nonlinear.Threshold, Signal(1, low=0), X, levels=256, most=7)
    return got, Count(adds=N * each + once, divides=2, neuron_updates=1)


@by_hand("encode")
def encode():
    # clip(round(x · (2³⁰ / max(θ, 1)) >> 30)). At θ = 1, 3, −2 and 5 have 2 + 1 + 2 bits set.
    got = counted(nonlinear.Encode, Signal(N, "bitwise", -7, 7), X, (ONE, [1]))
    return got, Count(
        adds=N * (ROUND + CLIP) + 1, multiplies=N, divides=1, neuron_updates=N, spikes=5
    )


@by_hand("norm")
def norm():
    # The kernel forms z a second time in place of storing it, which is not counted.
    each = [
        3,  # the sum, min and max of x
        2 + ROUND,  # z = round((x << 8) − mean >> s)
        ROUND + 1,  # Σ round(z · z >> spare), with a multiply
        ROUND + CLIP,  # y = clip(round(z · root >> shift)), with a multiply
    ]
    once = [
        1,  # mean = (sum << 8) / n, with a divide
        6,  # peak = max(√ε, (max << 8) − mean, mean − (min << 8))
        3,  # s = bit length of peak − 15, and its sign, which says which way to shift
        1 + ROUND + 1,  # variance = (Σ << spare) / n + round(√ε >> s)², with a divide, a multiply
        3,  # h = (bit length of variance − 11) >> 1
        2,  # root = roots[variance >> (h << 1)], with a look-up
        1,  # shift = h + a constant
    ]
    roots = nonlinear.inverse_root_table()
    got = counted(nonlinear.Norm, WIDE, X, roots=roots, root_eps=9, fraction=11)
    adds = N * sum(each) + sum(once)
    return got, Count(adds=adds, multiplies=N * 2 + 1, lookups=1, divides=2, neuron_updates=N)


def lif_with(du):
    constants = {"du": same(du), "dv": same(2048), "bias": same(1), "threshold": same(2)}
    return counted(recurrent.LIF, SPIKES, X, **constants)


MEMBRANE = 1 + 2 + CLIP + 2
"""v = clip((v · kept >> 12) + u + bias), with a multiply; then the compare and the reset."""


@by_hand("lif")
def lif():
    # u = wrap((u · kept >> 12) + (x << 6)), with a multiply. The inputs 3 and 5 pass 2.
    current = 1 + 1 + 1 + 1
    adds, state = N * (current + MEMBRANE), N * 2 * 4 * 2  # u and v, 4 bytes each, both ways
    return lif_with(du=100), Count(
        adds=adds, multiplies=N * 2, neuron_updates=N, spikes=2, state_bytes=state
    )


@by_hand("lif")
def lif_that_forgets_its_current():
    # u = x << 6, which cannot wrap.
    return lif_with(du=4095), Count(
        adds=N * (1 + MEMBRANE), multiplies=N, neuron_updates=N, spikes=2, state_bytes=N * 2 * 4 * 2
    )


@by_hand("wkv")
def wkv():
    # The kernel's offset on p only makes a fresh state 0. It is not in the equation, nor counted.
    each = [
        1,  # k' = k << key_shift
        2,  # the output's gap, k' + first − p
        2,  # the state's gap, k' − (p − decay)
        2 * (1 + ROUND + 1),  # for each gap, the index min(last, round(|gap| >> 13))
        2 * 2,  # for each gap, σ = 1 − share if gap > 0, with a look-up
        2,  # d = (v << 15) − a
        2 * 2,  # for each gap, a + (σ · d >> 24), with a multiply
        ROUND + CLIP,  # y
        2,  # p = max(p − decay, k') + growth, with a look-up
    ]
    share, growth = recurrent.exponential_tables()
    own = {"decay": ints([1, 2, 3, 4]), "first": ints([5, 6, 7, 8])}
    got = counted(recurrent.WKV, WIDE, X, X, share=share, growth=growth, key_shift=12, **own)
    return got, Count(
        adds=N * sum(each),
        multiplies=N * 2,
        lookups=N * 3,
        neuron_updates=N,
        weight_bytes=N * 2,  # decay and first
        state_bytes=N * 2 * 4 * 2,  # a and p, 4 bytes each, read and written
    )


def neuron_with(out, reset, at_once):
    constants = {"du": same(4095), "dv": same(2048), "bias": same(1), "threshold": same(2)}
    return counted(recurrent.Neuron, out, X, reset=reset, at_once=at_once, **constants)


@by_hand("neuron")
def neuron_that_subtracts_at_once():
    # x << 6, LIF's membrane, then r's compare and the subtraction that follows a step later.
    adds, state = N * (1 + MEMBRANE + 2), N * 2 * 4 * 2
    return neuron_with(SPIKES, recurrent.SUBTRACT, 1), Count(
        adds=adds, multiplies=N, neuron_updates=N, spikes=2, state_bytes=state
    )


@by_hand("neuron")
def neuron_that_gives_its_potential():
    adds, state = N * (1 + MEMBRANE - 2), N * 2 * 4 * 2  # no compare and no reset
    return neuron_with(WIDE, recurrent.NO_RESET, 0), Count(
        adds=adds, multiplies=N, neuron_updates=N, state_bytes=state
    )


def sigma_delta_with(mode, out):
    # The first values differ between channels, but only set the state.
    first = {"first_sum": ints([1, 2, 3, 4]), "first_level": ints([4, 3, 2, 1])}
    constants = {"bias": same(1), "threshold": same(0), "mode": mode}
    return counted(recurrent.SigmaDelta, out, X, **constants, **first)


SUM, CHANGE = 1 + CLIP, 1 + 1 + 1 + 1 + CLIP
"""s = saturate(s + x); and d = a − level, |d|, its compare, and clip(d >> 6)."""


@by_hand("sigmadelta")
def sigma_delta():
    adds = N * (SUM + 2 + CHANGE)  # a = max(0, s + bias)
    got = sigma_delta_with(recurrent.RELU, Signal(N, "graded"))
    return got, Count(adds=adds, neuron_updates=N, state_bytes=N * 2 * 4 * 2)


@by_hand("sigmadelta")
def delta_alone():
    got = sigma_delta_with(recurrent.DELTA, Signal(N, "graded"))  # a = x << 12
    return got, Count(adds=N * (1 + CHANGE), neuron_updates=N, state_bytes=N * 2 * 4 * 2)


@by_hand("sigmadelta")
def sigma_alone():
    got = sigma_delta_with(
        recurrent.SIGMA, Signal(N, low=-recurrent.SUM_MAX, high=recurrent.SUM_MAX)
    )
    return got, Count(adds=N * SUM, neuron_updates=N, state_bytes=N * 2 * 4 * 2)


LINE = windows.Window.over((1, N), 2)
"""Two taps over four inputs, at three places. The inputs reach 1, 2, 2 and 1 of them."""


@by_hand("conv")
def conv():
    tables = windows.Conv.tables(LINE, np.ones((2, 5)), 1)
    got = counted(windows.Conv, linear.accumulator(3 * 5), (SPIKES, [1, 0, 1, 1]), **tables)
    reached = 5 * (1 + 2 + 1)  # 5 filters; a weight is a byte, and an address 2 bytes both ways
    return got, Count(
        synapses=3 * 2 * 5, acs=reached, neuron_updates=15, weight_bytes=reached, index_bytes=3 * 4
    )


@by_hand("sumpool")
def sum_pool():
    got = counted(windows.SumPool, Signal(3), (SPIKES, [1, 0, 1, 1]), geometry=LINE.table)
    return got, Count(adds=3, neuron_updates=3)  # one add joins two taps


@by_hand("maxpool")
def max_pool():
    got = counted(windows.MaxPool, replace(X[0], width=3), X, geometry=LINE.table)
    return got, Count(adds=3, neuron_updates=3)  # one compare joins two taps


@by_hand("transpose")
def transpose():
    return counted(windows.Transpose, X[0], X, rows=2), Count(neuron_updates=N)


@pytest.mark.parametrize(("type_name", "case"), CASES)
def test_the_count_is_the_one_worked_out_by_hand(type_name, case):
    got, wanted = case()
    assert got[type_name] == wanted


def test_every_op_type_has_a_count_worked_out_by_hand():
    assert {case.values[0] for case in CASES} == OP_TYPES.keys()
