"""`--inputs` files as pandas and spreadsheets write them, and values that 12 bits cannot hold."""

import nir
import numpy as np
import pytest

from spikevox_neuro import api
from spikevox_neuro.data.tables import read_steps
from spikevox_neuro.ir.signals import Signal


def read(tmp_path, text, width):
    path = tmp_path / "in.csv"
    path.write_text(text, encoding="utf-8")
    (steps,) = read_steps(path, [Signal(width, "graded")])
    return steps.tolist()


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize("title", ["", "Session 3\n\n", "# spikes,,\n,,\n"])
@pytest.mark.parametrize("names", ["01234567", "abcdefgh"])
def test_a_title_and_a_header_are_no_steps(tmp_path, separator, title, names):
    rows = np.eye(8, dtype=int).tolist()
    text = title + "\n".join(separator.join(map(str, row)) for row in [names, *rows])
    assert read(tmp_path, text, 8) == rows


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (",0\n0,1\n1,0\n", [[1], [0]]),
        (",0,1,2\n0,1,0,0\n1,0,0,1\n", [[1, 0, 0], [0, 0, 1]]),
        ('"";"x";"y"\n"1";0,5;1\n', [[0.5, 1]]),
        ("0,1\n1,0\n", [[0, 1], [1, 0]]),
        ("0.0,1,2\n", [[0, 1, 2]]),
        ("current\n0\n1\n\n", [[0], [1]]),
    ],
)
def test_an_index_column_is_dropped_and_steps_are_kept(tmp_path, text, rows):
    assert read(tmp_path, text, len(rows[0])) == rows


@pytest.mark.parametrize(
    ("text", "width", "message"),
    [
        ('""\n1\n', 1, "line 1: a cell is empty"),
        ('1\n""\n', 1, "line 2: a cell is empty"),
        ("\n\n1\n", 1, "line 1: a cell is empty"),
        ("1\n0\n\n1\n", 1, "line 3: a cell is empty"),
        (",0\n0,1\n1,\n", 1, "line 3: a cell is empty"),
        (",1,1\n1,1,1\n", 3, "line 1: a cell is empty"),
        ("1;1;1\n1;;1\n", 3, "line 2: a cell is empty"),
        ("1,1,1\n1,1,\n", 3, "line 2: it has 2 values.* Is a cell empty"),
        ("1,1,1\n,,\n1,1,1\n", 3, "line 2: a cell is empty"),
        ("1\t1\n\t\n1\t1\n", 2, "line 2: a cell is empty"),
        ("0,1,2\n1,0,0\n", 3, "line 1: 0,1,2 may be pandas' header"),
        ("NA\n1\n", 1, "line 1: 'NA' is not a number"),
        ("#DIV/0!\n1\n", 1, "line 1: '#DIV/0!' is not a number"),
        ("nan\n1\n", 1, "line 1: it holds NaN"),
        ("x,1\n1,1\n", 2, "line 1: 'x' is not a number"),
    ],
)
def test_no_step_vanishes(tmp_path, text, width, message):
    with pytest.raises(api.InputError, match=message):
        read(tmp_path, text, width)


@pytest.fixture
def neuron(tmp_path):
    """Under 0.2 its potential is 0.2 (1 − 0.96ⁿ), which passes 0.1 in every 17th step."""
    graph = nir.NIRGraph.from_list(nir.LIF(*np.array([[25.0], [1], [0], [0.1]])))
    nir.write(tmp_path / "m.nir", graph)
    return graph


RUN = "run", "m.nir", "--dt", 1, "--inputs", "in.csv"


@pytest.mark.parametrize(("outliers", "more"), [([999], 1), ([-1e9], 0), ([70.5] * 300, 300)])
def test_an_outlier_leaves_cpu_right_and_stops_the_integers(spikevox, neuron, outliers, more):
    np.savetxt("in.csv", [0.2] * 170 + outliers)
    assert spikevox.json(*RUN, "--backend", "cpu")["output_totals"] == [10 + more]
    for backend in "sim", "lava":
        assert f"holds {outliers[0]:g}, so its 12-bit" in spikevox.refusal(
            *RUN, "--backend", backend
        )


def test_a_mild_outlier_is_named_with_the_rounding_that_it_causes(spikevox, neuron):
    np.savetxt("in.csv", [0.2] * 170 + [10])
    said = spikevox.stderr(*RUN, "--input-type", "real")
    assert "rounded to multiples of 0.0078125, since the largest is 10." in said


def test_small_values_that_change_nothing_may_be_lost(spikevox, neuron):
    np.savetxt("in.csv", [0.2] * 170 + [1e-5] * 5000 + [3])
    assert spikevox.json(*RUN)["output_totals"] == [11]


def test_a_span_too_wide_for_the_neurons_is_warned_of(neuron, recwarn):
    api.load_network(neuron, 1, "real", (0, 1))
    assert not recwarn
    with pytest.warns(UserWarning, match="multiples of 0.5"):
        network = api.load_network(neuron, 1, "real", (0, 999))
    with api.open_backend(network, "cpu") as cpu:
        assert cpu.feed({"input": [0.2] * 170}, cpu.new_state())["output"].sum() == 10


def test_a_fraction_of_a_spike_is_refused_and_not_rounded(tiny):
    backend = api.open_backend(tiny)
    with pytest.raises(api.InputError, match=r"holds 0\.4; it takes whole numbers"):
        backend.feed({"ids": [1.0, 0.4]}, backend.new_state())
