"""NIR graphs, files and inputs that are refused, and the message for each."""

import h5py
import nir
import numpy as np
import pytest
from nir_graphs import chain, lif

from spikevox_neuro import api


class Unknown(nir.NIRNode):
    def __init__(self, values):
        self.input_type, self.output_type = {"input": values.shape}, {"output": values.shape}


WIDE = 1 << 20


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([1, Unknown(np.ones(1)), lif()], r"no integer op: n0 \(Unknown\)"),
        ([2, nir.Linear(np.ones((1, 3))), lif()], r"n0 has weights of shape \(1, 3\) for 2 inputs"),
        ([1, lif(tau=0.5)], "n0 has a time constant of 0.5 s, shorter than the step"),
        ([1, lif(tau=1e5)], "time constant of 100,000 steps"),
        ([1, lif(threshold=-1)], "threshold above its reset"),
        ([1, nir.Linear(np.array([[np.nan]])), lif()], "NaN"),
        ([1, nir.Delay(np.array([1e9])), lif()], "the limit is 64"),
        ([1, nir.Delay(np.array([-1.0])), lif()], "n0 delays by -1 steps"),
        ([2, nir.Delay(np.array([1, 1.5])), lif()], "n0 delays by 1.5 steps"),
        ([1, lif(tau=-50.0)], "Clamp snnTorch's beta"),
        ([1, nir.IF(np.array([np.inf]), np.ones(1))], "n0 has a NaN or infinite r"),
        ([1, nir.Scale(np.ones(1))], "needs an Input node, neurons and an Output"),
        ([1 << 40, lif()], "the limit is 1,048,576 values"),
        ([WIDE, *[lif()] * 20], "values a step; the limits are"),
        ([1, *[nir.Scale(np.ones(1))] * 2000, lif()], "too long a chain"),
        (
            [(1, 1024, 1024), nir.Conv2d(None, np.ones((1, 1, 9, 9)), 1, 4, 1, 1, [0]), lif()],
            "n0 passes the limit of 67,108,864 taps",
        ),
        (
            [9999, nir.Linear(np.ones((1, 9999))), nir.Linear(np.ones((9999, 1))), lif()],
            "n1 takes the graph past its limit",
        ),
    ],
)
def test_a_graph_that_cannot_cross_is_refused_by_its_node(nodes, message):
    with pytest.raises(api.InputError, match=message):
        api.load_network(chain(*nodes), 1)


def linked(node):
    node["weight"] = h5py.ExternalLink("other.nir", "/weight")


def looped(node):
    node["weight"] = node.parent


def enormous(node):
    node.create_dataset("weight", (10**4, 10**4), np.float32, compression="gzip")


def stored_elsewhere(node):
    node.create_dataset("weight", (1, 2), np.float32, external=[("in.csv", 0, 8)])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (linked, "links to somewhere else"),
        (looped, "links to its own parts"),
        (enormous, "claims data that the file does not hold"),
        (stored_elsewhere, "claims data that the file does not hold"),
        (lambda node: None, "not a readable NIR file"),
    ],
)
def test_a_damaged_file_is_refused(small_file, damage, message):
    with h5py.File(small_file, "r+") as file:
        del file["node/nodes/n0/weight"]
        damage(file["node/nodes/n0"])
    with pytest.raises(api.InputError, match=message):
        api.load_network(small_file, 1)


@pytest.mark.parametrize(
    ("command", "rows", "message"),
    [
        ("run m.nir --inputs in.csv", "1,0", "Give its time step in seconds with --dt"),
        ("run m.nir --dt 0 --inputs in.csv", "1,0", "above 0"),
        ("run m.nir --dt 1 --inputs in.csv", "1,0\na,b", "line 2: 'a' is not a number"),
        ("run m.nir --dt 1 --text in.csv", "1,0", "reads numbers, not tokens"),
        ("run m.nir --dt 1 --input-type spikes --inputs in.csv", "1,0\n1", "line 2: it has 1"),
        ("run m.nir --dt 1 --input-type spikes --inputs in.csv", "1,2", "column 2 holds 2"),
        ("run m.nir --dt 1 --input-type spikes --inputs in.csv", "\n", "holds no numbers"),
        ("generate m.nir", "", "is a NIR graph"),
        ("profile --dt 1", "", "are for a .nir file"),
    ],
)
def test_bad_input_gets_one_clear_message(spikevox, small_file, command, rows, message):
    small_file.with_name("in.csv").write_text(rows)
    assert message in spikevox.refusal(*command.split())
