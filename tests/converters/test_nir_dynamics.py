"""Imported NIR neurons step by step: thresholds, ties, decays and delays."""

import nir
import numpy as np
import pytest
import snntorch
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from nir_graphs import chain, fed, lif, spikes

from spikevox_neuro import api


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
