"""NIR graphs in and out, against the NIR paper's traces, snnTorch, PyTorch and NeuroBench."""

import h5py
import nir
import numpy as np
import pytest
import snntorch
import torch
from nir_graphs import chain, fed, lif, spikes
from support import assert_same, shared

from spikevox_neuro import api
from spikevox_neuro.pipeline.agreement import spiking_signals
from spikevox_neuro.pipeline.load import open_model

PAPER_GRAPHS = {"braille_noDelay_bias_zero": 1e-4, "cnn_sinabs": 1}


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
