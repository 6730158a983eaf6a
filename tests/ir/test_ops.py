"""Each integer op against its equation in float64, to the bounds in docs/integer-graph.md."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import graph_around, ints, run

from spikevox_neuro.converters.lowering.layers import LayerBuilder
from spikevox_neuro.errors import InputError
from spikevox_neuro.ir import nonlinear, recurrent
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.linear import Affine, Delay, Embed, Input, Output, Synapse, accumulator
from spikevox_neuro.ir.signals import Signal

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


@pytest.mark.parametrize("peak", [127, 128, 9000])
@given(seeds, st.sampled_from([0.05, 1]))
def test_a_synapse_is_the_exact_product(peak, random, active):
    rows, columns, steps = random.integers(1, (1700, 200, 60)).tolist()
    weights = random.integers(-128, 128, (rows, columns)).astype(np.int8)
    x = random.integers(-peak, peak + 1, (steps, rows)) * (random.random((steps, rows)) < active)
    op = Synapse(name="s", inputs=("x",), out=accumulator(columns), weights=weights)
    graph = graph_around(op, Signal(rows, "graded", -peak, peak))
    for threads in (1, 2, 3):
        np.testing.assert_array_equal(
            run(graph, x=x, threads=threads)["y"], x @ weights.astype(int)
        )


def test_a_change_too_large_for_one_message_is_sent_over_several_steps():
    zeros = dict.fromkeys(["bias", "threshold", "first_sum", "first_level"], ints([0]))
    out = Signal(1, "graded", -100, 100)
    op = recurrent.SigmaDelta(name="n", inputs=("x",), out=out, mode=recurrent.RELU, **zeros)
    sent = run(graph_around(op, Signal(1)), x=[64 * 250, 0, 0, 0, -64 * 400, 0, 0, 0])["y"]
    assert sent.ravel().tolist() == [100, 100, 50, 0, -100, -100, -50, 0]


def test_a_sum_that_could_wrap_is_refused():
    op = Synapse(
        name="s", inputs=("x",), out=accumulator(1), weights=np.full((517, 1), 127, np.int8)
    )
    with pytest.raises(InputError, match=r"Op s .* can sum to 2,151,448,453"):
        graph_around(op, Signal(517))
    largest = run(graph_around(op, Signal(517, high=32706, low=0)), x=np.full((1, 517), 32706))
    assert largest["y"].item() == 517 * 127 * 32706


@given(seeds)
def test_affine_embed_product_and_encode_are_within_half_a_step(random):
    a, b = random.integers(-32767, 32768, (2, 50, 9))
    out, wide = Signal(9, low=-9000, high=20000), Signal(9)

    def check(op, wanted, signals, bound=0.5, **inputs):
        got = run(graph_around(op, *signals), **inputs)["y"]
        assert np.abs(got - np.clip(wanted, out.low, out.high)).max() <= bound

    gain, bias = random.integers(-3000, 3000, (2, 9)), random.integers(-(10**6), 10**6, 9)
    shift = random.integers(1, 16, 9)
    constants = {"gain": ints(gain), "bias": ints(bias + 2 ** (shift - 1)), "shift": ints(shift)}
    op = Affine(name="o", inputs=("a", "b"), out=out, **constants)
    check(op, (gain[0] * a + gain[1] * b + bias) / 2.0**shift, [wide, wide], a=a, b=b)

    op = nonlinear.Product(name="o", inputs=("a", "b"), out=out, shift=14)
    check(op, a * b / 2**14, [wide, wide], a=a, b=b)

    theta = random.integers(1, 300, (50, 1))
    op = nonlinear.Encode(name="o", inputs=("a", "b"), out=out)
    check(op, a / theta, [wide, Signal(1)], 0.5001, a=a, b=theta)

    table, gains = random.integers(-127, 128, (7, 9)).astype(np.int8), random.integers(0, 32768, 7)
    op = Embed(name="o", inputs=("a",), out=out, weights=table, gain=ints(gains), shift=ints(shift))
    check(op, table * gains[:, None] / 2.0**shift, [Signal(1, low=0, high=6)], a=np.arange(7))


@given(seeds, st.integers(2, 3000), st.sampled_from([2, 300, 9000]), st.sampled_from([0, 20000]))
def test_norm_is_as_exact_for_faint_offset_inputs_as_for_loud_ones(random, width, size, offset):
    x = offset + random.integers(-size, size + 1, (8, width))
    x[0], x[1, 0] = offset, -32767  # a flat step, and one with an outlier
    fraction = min(14, 15 - int(np.ceil(np.log2(width) / 2)))
    op = nonlinear.Norm(
        name="n",
        inputs=("x",),
        out=Signal(width, scale=2.0**-fraction),
        roots=nonlinear.inverse_root_table(),
        root_eps=256,
        fraction=fraction,
    )
    wanted = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1)
    error = np.abs(run(graph_around(op, Signal(width)), x=x)["y"] - wanted)
    assert (error <= 0.006 + 0.003 * np.abs(wanted)).all()


@given(seeds, st.floats(0.5, 16))
def test_a_threshold_is_within_one_step(random, levels):
    x = random.integers(-2000, 2000, (20, 33)) * (random.random((20, 33)) < 0.3)
    levels = round(levels * 256)
    op = nonlinear.Threshold(name="t", inputs=("x",), out=Signal(1, low=0), levels=levels, most=15)
    wanted = np.maximum(np.abs(x).mean(1) * 256 / levels, np.abs(x).max(1) / 15).clip(1)
    assert np.abs(run(graph_around(op, Signal(33)), x=x)["y"][:, 0] - wanted).max() < 1


def test_the_gate_is_within_0_1_percent_of_the_sigmoid():
    builder = LayerBuilder({"h.receptance.weight": np.ones((1, 1), np.float32)}, {})
    x = builder.add(Input, "x", [], Signal(1, scale=2**-10), "input")
    builder.output("y", builder.gate("h", x))
    r = np.arange(-32767, 32768) / 1024
    assert np.abs(run(builder.graph(), x=r)["y"][:, 0] - 1 / (1 + np.exp(-r))).max() < 0.00105


@pytest.mark.parametrize("key_size", [1, 60])
def test_wkv_stays_within_0_3_percent_of_its_definition_over_10000_steps(key_size):
    random, width, steps = np.random.default_rng(0), 12, 10_000
    decay, first = np.exp(np.linspace(-8, 3, width)), random.uniform(-3, 3, width)
    k = np.rint(random.uniform(-key_size, key_size, (steps, width)) * 256) / 256
    v = random.integers(-32767, 32768, (steps, width))
    share, growth = recurrent.exponential_tables()
    constants = {"decay": ints(np.rint(decay * 2**20)), "first": ints(first * 2**20)}
    op = recurrent.WKV(
        name="w",
        inputs=("k", "v"),
        out=Signal(width),
        share=share,
        growth=growth,
        key_shift=12,
        **constants,
    )
    got = run(graph_around(op, Signal(width, scale=2**-8), Signal(width)), k=k, v=v)["y"]
    for t in [*range(40), *range(40, steps, 97)]:
        past = k[:t] - np.arange(t - 1, -1, -1)[:, None] * decay
        exponents = np.vstack([past, k[t] + first])
        weights = np.exp(exponents - exponents.max(0))
        wanted = (weights * v[: t + 1]).sum(0) / weights.sum(0)
        assert np.abs(got[t] - wanted).max() < 0.003 * 32767


def test_lif_follows_a_worked_trace():
    constants = {"du": ints([4095]), "dv": ints([2048]), "bias": ints([0]), "threshold": ints([10])}
    op = recurrent.LIF(name="n", inputs=("x",), out=Signal(1, "binary", 0, 1), **constants)
    got = run(graph_around(op, Signal(1)), ["y", "n.membrane"], x=[10, 6, 4, -5, 0])
    assert got["y"][:, 0].tolist() == [0, 1, 0, 0, 0]  # v: 10, 11, 4, −3, −1.5
    np.testing.assert_allclose(got["n.membrane"][:, 0], [1, 0, 0.4, -0.3, -0.15], rtol=1e-6)


def test_a_delay_can_close_a_loop():
    one, constants = Signal(1), {"gain": ints([[1], [2]]), "bias": ints([0]), "shift": ints([0])}
    graph = Graph(
        [
            Input(name="x", out=one),
            Delay(name="last", inputs=("sum",), out=one),
            Affine(name="sum", inputs=("x", "last"), out=one, **constants),
            Output(name="y", inputs=("last",), out=one),
        ]
    )
    assert run(graph, x=[1, 1, 0, 5])["y"][:, 0].tolist() == [0, 1, 3, 6]


@pytest.mark.parametrize(
    ("op", "message"),
    [
        (
            nonlinear.Product(name="p", inputs=("x", "p"), out=Signal(2), shift=0),
            "before all are made",
        ),
        (Delay(name="p", inputs=("nowhere",), out=Signal(2)), "which no op makes"),
        (Delay(name="x", inputs=("x",), out=Signal(2)), "repeats a name"),
        (nonlinear.Product(name="p", inputs=("x", "x"), out=Signal(3), shift=0), "as wide as"),
        (
            nonlinear.Lookup(name="p", inputs=("x",), out=Signal(2), table=ints([1]), first=0),
            "lacks entries",
        ),
    ],
)
def test_an_unsound_graph_is_refused(op, message):
    with pytest.raises(InputError, match=message):
        Graph([Input(name="x", out=Signal(2)), op, Output(name="y", inputs=("x",), out=Signal(2))])
