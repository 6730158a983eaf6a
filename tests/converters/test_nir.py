"""NIR graphs in and out, against the NIR paper's traces, snnTorch, PyTorch and NeuroBench."""

from itertools import pairwise

import h5py
import nir
import numpy as np
import pytest
import snntorch
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_same, shared

from spikevox_neuro import api
from spikevox_neuro.pipeline.agreement import spiking_signals
from spikevox_neuro.pipeline.load import open_model

PAPER_GRAPHS = {"braille_noDelay_bias_zero": 1e-4, "cnn_sinabs": 1}


def chain(width, *nodes):
    named = {"input": nir.Input(np.array(np.atleast_1d(width)))}
    named |= {f"n{index}": node for index, node in enumerate(nodes)}
    named["output"] = nir.Output(np.array([1]))
    return nir.NIRGraph(named, list(pairwise(named)), type_check=False)


def lif(size=1, tau=4.0, threshold=1.0):
    ones = np.ones(size)
    return nir.LIF(tau=tau * ones, r=tau * ones, v_leak=0 * ones, v_threshold=threshold * ones)


def mixed_graph():
    """Each kind of neuron, with a bias, a loop and a delay."""
    random, ones = np.random.default_rng(0), np.ones(12)
    graph = chain(
        9,
        nir.Affine(random.normal(0.1, 0.4, (12, 9)), random.normal(0, 0.02, 12)),
        nir.CubaLIF(2 * ones, 5 * ones, 5 * ones, 0 * ones, ones, w_in=ones),
        nir.Delay(2 * ones),
        nir.Linear(random.normal(0.1, 0.4, (10, 12))),
        lif(10),
        nir.Linear(random.normal(0.1, 0.2, (6, 10))),
        nir.IF(r=np.ones(6), v_threshold=np.ones(6)),
    )
    graph.nodes["loop"] = nir.Linear(random.normal(0, 0.2, (12, 12)))
    graph.edges += [("n1", "loop"), ("loop", "n1")]
    return graph


@pytest.fixture
def small_file(tmp_path):
    nir.write(tmp_path / "m.nir", chain(2, nir.Linear(np.ones((1, 2))), lif()))
    return tmp_path / "m.nir"


def spikes(steps, width, rate=0.2):
    return np.random.default_rng(1).random((steps, width)) < rate


class Unknown(nir.NIRNode):
    def __init__(self, values):
        self.input_type, self.output_type = {"input": values.shape}, {"output": values.shape}


def fed(network, backend, x, read=None, sequences=1):
    with api.open_backend(network, backend) as running:
        states = [running.new_state() for _ in range(sequences)]
        return running.feed({"input": x}, states, read=read)


def rates(network, backend, x):
    values = fed(network, backend, x, spiking_signals(network), sequences=len(x) // 100)
    return {name: own.mean() for name, own in values.items()}


@pytest.mark.parametrize("backend", ["sim", "lava", "cpu"])
def test_the_papers_neuron_fires_when_it_does_in_norse(spikevox, tmp_path, backend):
    folder = shared("nir")
    given, _, fired = np.loadtxt(folder / "lif_norse.csv", delimiter=",").T
    np.savetxt(tmp_path / "in.csv", given)
    options = "--dt", 1e-4, "--inputs", "in.csv", "--backend", backend, "--trace", "t.h5"
    assert spikevox.json("run", folder / "lif_norse.nir", *options)["output_totals"] == [4]
    with h5py.File(tmp_path / "t.h5") as trace:
        np.testing.assert_allclose(np.flatnonzero(trace["spikes"]), np.flatnonzero(fired), atol=1)


def test_a_file_that_fails_nirs_own_type_check_still_runs():
    network = api.load_network(shared("nir/lif_rockpool.nir"), 1e-4)
    x = np.loadtxt(shared("nir/lif_norse.csv"), delimiter=",")[:, 0]
    assert fed(network, "sim", x)["output"].sum() == 4
    assert_same(fed(network, "sim", x), fed(network, "cpu", x))


@pytest.mark.parametrize(("name", "dt"), PAPER_GRAPHS.items())
def test_the_papers_graphs_fire_as_in_float_and_lie_wholly_on_loihi(name, dt):
    network = api.load_network(shared("nir") / f"{name}.nir", dt)
    width = network.graph.signals["input"].width
    x = spikes(1200 if width > 100 else 4000, width, 0.1)
    wanted = rates(network, "cpu", x)
    assert min(wanted.values()) > 0
    assert rates(network, "sim", x) == pytest.approx(wanted, rel=0.05)
    assert api.place(network.graph, api.load_hardware("loihi1")).on_host.keys() <= {
        "input",
        "input.by_place2",
        "output",
    }


def test_a_mixed_graph_fires_as_in_float_and_the_same_on_lavas_cores():
    network, x = api.load_network(mixed_graph(), 1), spikes(2000, 9)
    wanted = rates(network, "cpu", x)
    assert all(0.02 < rate < 0.5 for rate in wanted.values())
    assert rates(network, "sim", x) == pytest.approx(wanted, rel=0.02)
    with api.open_backend(network, "lava", granularity="core", hardware="loihi1") as lava:
        got = lava.feed({"input": x[:60]}, lava.new_state(), read=network.graph.signals)
    assert_same(got, fed(network, "sim", x[:60], network.graph.signals))


def test_an_exported_graph_reads_back_with_the_same_spikes(tmp_path):
    network, x = api.load_network(mixed_graph(), 1), spikes(1000, 9)
    assert not api.export_nir(network.graph, tmp_path / "out.nir", 1e-3).left_out
    assert "n4" in nir.read(tmp_path / "out.nir").nodes  # it passes NIR's own type check
    again = api.load_network(tmp_path / "out.nir", 1e-3)
    assert rates(again, "sim", x) == pytest.approx(rates(network, "sim", x), rel=0.02)


def test_export_names_what_cannot_cross(spikevox, tiny_file, tmp_path):
    message = spikevox.refusal("export", tiny_file, "-o", "m.nir")
    assert "blocks.0.att.wkv, blocks.1.att.wkv (NIR has no wkv node)" in message
    assert not (tmp_path / "m.nir").exists()
    assert "emb" in spikevox.json("export", tiny_file, "-o", "m.nir", "--partial")["left_out"]
    assert isinstance(nir.read(tmp_path / "m.nir").nodes["blocks.0.lif1"], nir.LIF)


def test_an_snntorch_network_keeps_its_spikes_and_neurobenchs_metrics():
    from neurobench.benchmarks import Benchmark
    from neurobench.metrics.static import ConnectionSparsity
    from neurobench.metrics.workload import ActivationSparsity, SynapticOperations
    from neurobench.models import SNNTorchModel
    from snntorch.export_nir import export_to_nir

    def layer(inputs, size, **last):
        # Whole weights and a leak of one half, which integers and floats both hold exactly.
        linear = torch.nn.Linear(inputs, size, bias=False)
        linear.weight.data = torch.randint(-8, 20, (size, inputs)).float()
        constants = {"beta": torch.full([size], 0.5), "threshold": torch.full([size], 32.0)}
        return linear, snntorch.Leaky(**constants, reset_mechanism="zero", init_hidden=True, **last)

    torch.manual_seed(0)
    net = torch.nn.Sequential(*layer(16, 12), *layer(12, 5, output=True))
    x = torch.tensor(spikes(6 * 30, 16)).reshape(6, 30, 16).float()
    loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(x, torch.zeros(6)), 6)
    metrics = [[ConnectionSparsity], [ActivationSparsity, SynapticOperations]]
    network = api.load_network(export_to_nir(net, x[0, 0]), dt=1e-4)
    theirs = Benchmark(SNNTorchModel(net), loader, [], [], metrics).run(quiet=True)
    ours = api.profile(network, map(api.Steps, x.numpy()), lava_tokens=0).neurobench
    assert 0.5 < ours["ActivationSparsity"] < 0.95
    for name, value in theirs.items():
        assert ours[name] == pytest.approx(value, abs=5e-4), name


@pytest.mark.parametrize(("dt", "period"), [(1e-3, 14), (1e-4, 139)])
def test_a_finer_step_keeps_the_time_between_spikes(dt, period):
    """Driven to twice its threshold, a neuron with τ = 20 ms fires every τ ln 2 = 13.9 ms."""
    neuron = nir.LIF(*np.array([[0.02], [2], [0], [1]]))
    fired = fed(api.load_network(chain(1, neuron), dt), "sim", np.ones(1000))["output"]
    np.testing.assert_allclose(np.diff(np.flatnonzero(fired)), period, rtol=0.03)


@pytest.mark.parametrize(
    ("rows", "kind", "acs", "macs"),
    [
        ("1,1\n0,1", None, 1.5, 0),
        ("3,-1\n0,2", None, 3, 0),
        ("1,1\n0,0.5", None, 0, 1.5),
        ("\ufeff1;1\r\n\r\n0;0,5;\r\n", None, 0, 1.5),
        ("1,1\n1,1", "real", 0, 2),
    ],
)
def test_the_inputs_type_decides_what_a_synapse_costs(small_file, rows, kind, acs, macs):
    path = small_file.with_name("in.csv")
    path.write_text(rows, encoding="utf-8")
    network = open_model(small_file, dt=1, input_type=kind, inputs=path)
    count = api.profile(network, api.from_inputs(network, path), lava_tokens=0).per_token
    assert (count.acs, count.macs) == (acs, macs)


def test_a_layer_of_zeros_is_silent():
    network = api.load_network(chain(3, nir.Scale(np.zeros(3)), lif(3)), 1)
    assert not fed(network, "sim", np.ones((9, 3)))["output"].any()


def stepwise(drive, threshold, beta=1, reset=0, alpha=0):
    """The spikes of neurons under a drive [step, neuron]."""
    u, v, fired = 0, reset, []
    for now in drive:
        u = alpha * u + now
        v = reset + beta * (v - reset) + u
        fired.append(v > threshold)
        v = np.where(fired[-1], reset, v)
    return np.array(fired)


@pytest.mark.parametrize("backend", ["sim", "lava", "cpu"])
def test_a_neuron_fires_only_above_its_threshold(backend):
    graph = chain(1, nir.Linear(np.ones((1, 1))), nir.IF(np.ones(1), np.ones(1)))
    fired = fed(api.load_network(graph, 1), backend, np.ones(10))["output"]
    assert fired.ravel().tolist() == [0, 1] * 5


@settings(max_examples=120)
@given(st.integers(0, 9999))
def test_weights_on_a_lattice_fire_as_whole_numbers_do(seed):
    """The oracle counts in whole numbers, and the graph holds them scaled and in float32."""
    random, size = np.random.default_rng(seed), 6
    bits, most = [(8, 1), (8, 7), (8, 127), (4, 7), (3, 3), (2, 1)][seed % 6]
    weights = random.integers(-most, most + 1, (size, 10))
    bias = random.integers(-1, 3, size) / random.choice([1, 4]) * random.integers(2)
    threshold = random.integers(1, 3 * most + 1, size) / random.choice([1, 2])
    reset, peak = -random.integers(0, 3, size), random.choice([1, 3])
    scale, ones = random.choice([1, 0.1, 1 / 3, 0.0371, 20], size), np.ones(size)
    x = random.integers(0, peak + 1, (40, 10)) * (random.random((40, 10)) < 0.3)
    high, low = np.float32([(threshold + reset) * scale, reset * scale])
    beta, alpha = [(1, 0), (0, 0), (0.5, 0), (0.5, 0.5)][random.integers(4)]
    if beta == 0.5:  # each halving takes one of the membrane's spare bits
        x, bias = x[:5], bias * (not alpha)
    tau, tau_syn = np.float32(1e-4 / (1 - np.array([beta % 1, alpha]))[:, None] * ones)
    if beta == 1:
        neurons = nir.IF(1e4 * ones, high, low)
    elif alpha:
        neurons = nir.CubaLIF(tau_syn, tau, 2 * ones, low, high, low, w_in=2 * ones)
    else:
        neurons = nir.LIF(tau, ones / (1 - beta), low, high, low)
    graph = chain(
        10, nir.Affine(np.float32(weights.T * scale).T, np.float32(bias * scale)), neurons
    )
    network = api.load_network(graph, 1e-4, "spikes" if peak == 1 else "counts", (0, peak))
    wanted = stepwise(x @ weights.T + bias, threshold + reset, beta, reset, alpha)
    got = fed(api.with_weight_bits(network, bits), "sim", x)["output"]
    np.testing.assert_array_equal(got, wanted)
    if most == 1:  # float32's errors in larger sums pass the tolerance
        np.testing.assert_array_equal(fed(network, "cpu", x)["output"], wanted)


@pytest.mark.parametrize("backend", ["sim", "cpu"])
@pytest.mark.parametrize(
    ("weights", "bias", "threshold", "first"),
    [
        ([0.1, 0], 0, 0.3, 3),
        ([0, 0], 0.1, 1, 10),
        ([0, 1], 1 / 3, 1, 3),
        ([0, 1], 1 / 256, 1, 256),
        ([1, 0.3712345], 0, 1, 1),
    ],
)
def test_a_tie_holds_where_floats_miss_it(backend, weights, bias, threshold, first):
    layer = nir.Affine(np.array([weights], float), np.array([bias], float))
    network = api.load_network(chain(2, layer, nir.IF(np.ones(1), np.array([threshold]))), 1)
    assert fed(network, backend, [[1, 0]] * 300)["output"].argmax() == first


def test_a_bias_that_must_be_rounded_does_not_fire_at_its_tie():
    layer = nir.Affine(np.ones((1, 1)), np.array([0.004]))
    network = api.load_network(chain(1, layer, nir.IF(np.ones(1), np.ones(1))), 1)
    assert 250 <= fed(network, "sim", np.zeros(300))["output"].argmax() <= 252


def test_large_inputs_with_small_weights_fire_in_one_step():
    graph = chain(1, nir.Linear(np.array([[0.001]])), lif(tau=1.0))
    network = api.load_network(graph, 1, "real", (0, 2000))
    assert fed(network, "sim", [900, 1100, 2000, 0])["output"].ravel().tolist() == [0, 1, 1, 0]


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize("alpha", [None, 0, 0.5, 1])
def test_snntorchs_decays_of_zero_and_one_keep_their_spikes(alpha):
    from snntorch.export_nir import export_to_nir

    torch.manual_seed(0)
    constants = {"beta": torch.tensor([1, 1, 0, 0.5]), "threshold": torch.full([4], 0.43)}
    constants |= {"reset_mechanism": "zero", "init_hidden": True, "output": True}
    if alpha is not None:
        constants |= {"alpha": torch.full([4], float(alpha)), "reset_delay": False}
    linear = torch.nn.Linear(8, 4)
    linear.weight.data, linear.bias.data = torch.randint(-1, 4, (4, 8)) / 8, torch.ones(4) / 16
    neurons = (snntorch.Leaky if alpha is None else snntorch.Synaptic)(**constants)
    net, x = torch.nn.Sequential(linear, neurons), torch.tensor(spikes(40, 8, 0.3)).float()
    wanted = np.array([net(row)[0].detach().numpy() for row in x])
    assert wanted.any(axis=0).all() and not wanted.all()
    network = api.load_network(export_to_nir(net, x[0]), 1e-4)
    assert ("never decays" in "".join(network.notes)) == (alpha == 1)
    for backend in "cpu", "sim":
        np.testing.assert_array_equal(fed(network, backend, x.numpy())["output"], wanted)


def later(x, lags):
    return np.stack([np.pad(own, (n, 0))[: len(x)] for own, n in zip(x.T, lags, strict=True)], 1)


@pytest.mark.parametrize("backend", ["sim", "lava", "cpu"])
def test_a_bias_waits_for_the_delays_after_it(backend, tmp_path):
    weights, bias = np.array([[1, 0], [0, 1], [1, -1], [0, 0]]), np.array([0.5, -0.25, 1, 2])
    first, second, x = np.array([0, 2, 5, 3]), np.array([1, 0, 2, 3]), spikes(30, 2, 0.6)
    delays = [nir.Delay(np.float32(lags * 1e-3)) for lags in (first, second)]
    graph = chain(2, nir.Affine(1.0 * weights, bias), *delays, nir.IF(np.full(4, 1e3), np.ones(4)))
    wanted = stepwise(later(x @ weights.T + bias, first + second), 1)
    network = api.load_network(graph, 1e-3)
    np.testing.assert_array_equal(fed(network, backend, x)["output"], wanted)
    api.export_nir(network.graph, tmp_path / "out.nir", 1e-3)
    again = api.load_network(tmp_path / "out.nir", 1e-3)
    np.testing.assert_array_equal(fed(again, "sim", x)["output"], wanted)


def ring(forward, back):
    """Two neurons that pass one spike around, with a Delay on either edge or on none."""
    there, home = (
        nir.Scale(np.ones(1)) if d is None else nir.Delay(np.array([d])) for d in (forward, back)
    )
    graph = chain(1, lif(tau=1.0, threshold=0.5), there, lif(tau=1.0, threshold=0.5))
    graph.nodes["home"] = home
    graph.edges += [("n2", "home"), ("home", "n0")]
    return graph


@pytest.mark.parametrize("backend", ["sim", "cpu"])
@pytest.mark.parametrize(
    ("forward", "back", "period"),
    [(None, None, 1), (None, 1, 1), (None, 3, 3), (1, None, 1), (2, None, 2), (2, 1, 3), (0, 2, 2)],
)
def test_a_loop_takes_as_long_as_its_delays(backend, forward, back, period):
    fired = fed(api.load_network(ring(forward, back), 1), backend, np.arange(12) == 0)["output"]
    assert np.flatnonzero(fired).tolist() == [*range(forward or 0, 12, period)]


def test_a_delay_of_zero_cannot_close_a_loop():
    with pytest.raises(api.InputError, match="home delays by 0 steps on a loop"):
        api.load_network(ring(None, 0), 1)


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
