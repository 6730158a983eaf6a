"""Reading PyTorch modules: snnTorch's neurons, the ways to call them, and what is refused."""

from itertools import product
from random import Random

import numpy as np
import pytest
import snntorch as snn
import torch
from snntorch import utils
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset

from spikevox_neuro import api

SAMPLES, STEPS = 6, 12


class Net(nn.Module):
    """The given layers, with `forward` as its own."""

    def __init__(self, forward, **layers):
        super().__init__()
        self.run = forward
        for name, layer in layers.items():
            setattr(self, name, layer)

    def forward(self, x):
        return self.run(self, x)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def spikes(*shape, steps=STEPS):
    return (torch.rand(SAMPLES, steps, *shape) < 0.4).float()


def leaky(threshold=0.3, **options):
    return snn.Leaky(0.9, threshold, **options)


def stepped(net, x, part=0):
    utils.reset(net)
    with torch.no_grad():
        return torch.stack([net(x[:, t])[part].flatten(1) for t in range(x.shape[1])], 1).numpy()


def assert_gives(net, x, wanted, **options):
    model, wanted = api.from_torch(net, x, **options), torch.as_tensor(wanted).detach().numpy()
    assert wanted.any()
    np.testing.assert_allclose(api.simulate(model, x, "cpu"), wanted, atol=1e-5)
    assert min(layer.sim for layer in model.source_agreement if layer.module_spikes) > 0.95
    assert np.mean(np.abs(api.simulate(model, x) - wanted) <= 0.03 * np.abs(wanted).max()) > 0.85
    return model


def neuron(kind, wiring, constants, reset, delay):
    shape = {"scalar": (), "each": (2, 4, 4), "learned": (2, 1, 1)}[constants]
    top = 1.15 if constants == "learned" else 0.95  # past 1, which snnTorch clamps
    options = {"threshold": torch.empty(shape).uniform_(0.3, 1), "reset_mechanism": reset}
    if kind is snn.Lapicque:
        return kind(R=4, C=1.5, time_step=0.8, **options)
    options |= {"beta": torch.empty(shape).uniform_(0.5, top), "reset_delay": delay}
    options |= {"learn_beta": constants == "learned", "learn_threshold": constants == "learned"}
    if kind in (snn.Synaptic, snn.RSynaptic):
        options["alpha"] = torch.empty(shape).uniform_(-0.1, 0.8)
    if kind in (snn.RLeaky, snn.RSynaptic):
        convolving = {"conv2d_channels": 2, "kernel_size": 3}
        options |= convolving if wiring else {"all_to_all": False, "V": torch.randn(shape) / 3}
    return kind(**options)


def one_layer(net, x):
    states = [torch.zeros(len(x), 2, 4, 4) for n in ("spk", "syn", "mem") if hasattr(net.lif, n)]
    fired, potentials = [], []
    for step in range(x.size(1)):
        results = net.lif(net.conv(x[:, step]), *states)
        states = results[-len(states) :]
        fired.append(results[0].flatten(1))
        potentials.append(results[-1].flatten(1))
    return torch.stack(fired, 1), torch.stack(potentials, 1)


KINDS = snn.Leaky, snn.Synaptic, snn.RLeaky, snn.RSynaptic, snn.Lapicque
NEURONS = [*product(KINDS, ["subtract", "zero", "none"], [True, False])]


@pytest.mark.parametrize("part", [0, 1], ids=["spikes", "potential"])
@pytest.mark.parametrize(("kind", "reset", "delay"), NEURONS)
def test_every_neuron_is_snntorchs(kind, reset, delay, part):
    torch.manual_seed(seed := 2 * NEURONS.index((kind, reset, delay)) + part)
    random = Random(seed)
    wiring, constants = random.choice([0, 1]), random.choice(["scalar", "each", "learned"])
    lif, conv = neuron(kind, wiring, constants, reset, delay), nn.Conv2d(2, 2, 3, padding=1)
    nn.init.uniform_(conv.weight, -0.2, 0.3)
    net, x = Net(one_layer, conv=conv, lif=lif), spikes(2, 4, 4, steps=7)
    model = api.from_torch(net, x, output=["spikes", "potential"][part])
    wanted, sim = net(x)[part].detach().numpy(), api.simulate(model, x)
    assert wanted.any()
    np.testing.assert_allclose(api.simulate(model, x, "cpu"), wanted, 1e-5, 1e-4)
    assert np.mean(np.abs(sim - wanted) <= 0.03 * np.abs(wanted).max()) > 0.96


def two_layers(net, inputs):
    mem1, mem2, fired, potentials = net.lif1.init_leaky(), net.lif2.init_leaky(), [], []
    for x in inputs:
        spk1, mem1 = net.lif1(net.fc1(x), mem1)
        spk2, mem2 = net.lif2(net.fc2(spk1), mem2)
        fired.append(spk2)
        potentials.append(mem2)
    return torch.stack(fired), torch.stack(potentials)


def mlp(forward):
    layers = {"fc1": nn.Linear(8, 16), "lif1": leaky(), "fc2": nn.Linear(16, 5), "lif2": leaky()}
    return Net(forward, **layers)


def accumulated(net, x):
    total = torch.zeros(len(x), 5)
    for fired in two_layers(net, x.unbind(1))[0]:
        total += fired
    return total / x.size(1)


def layer_by_layer(net, x):
    for fc, lif in (net.fc1, net.lif1), (net.fc2, net.lif2):
        currents, mem = fc(x), lif.init_leaky()
        x = torch.zeros_like(currents)
        for step in range(x.size(1)):
            x[:, step], mem = lif(currents[:, step], mem)
    return x


def one_neuron_module(net, x):
    mem1, mem2, fired = net.lif1.init_leaky(), net.lif1.init_leaky(), []
    for step in x:
        spk, mem1 = net.lif1(net.fc1(step), mem1)
        spk, mem2 = net.lif1(net.fc2(spk), mem2)
        fired.append(spk)
    return {"spikes": fired, "rate": torch.stack(fired).mean().item()}


LOOPS = {
    "time first": (lambda net, x: two_layers(net, (x[t] for t in range(x.size(0)))), 0),
    "batch first": (lambda net, x: two_layers(net, (x[:, t] for t in range(STEPS))), 0),
    "permuted": (lambda net, x: two_layers(net, x.permute(1, 0, 2))[::-1], 0),
    "potential": (lambda net, x: two_layers(net, x)[1], 1),
    "summed": (lambda net, x: two_layers(net, x)[0].sum(dim=0), 0),
    "accumulated": (accumulated, 0),
    "layer by layer": (layer_by_layer, 0),
    "one neuron module": (one_neuron_module, 0),
}


@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_over_time_is_read_however_it_is_written(name):
    forward, part = LOOPS[name]
    net, x = mlp(forward), spikes(8)
    assert_gives(net, x, two_layers(net, x.unbind(1))[part].transpose(0, 1))


def test_as_many_steps_as_samples_are_still_told_apart():
    net, x = mlp(two_layers), spikes(8, steps=SAMPLES)
    assert_gives(net, x, net(x.transpose(0, 1))[0].transpose(0, 1))


def test_a_static_input_needs_no_step_axis_and_may_fix_the_batch_size():
    net = mlp(lambda net, x: two_layers(net, [x.view(70, -1)] * STEPS))
    x = torch.rand(70, 1, 2, 4)
    wanted = net(x)[0].transpose(0, 1)
    assert_gives(net, x, wanted)
    model = assert_gives(net, x[:, None].repeat(1, STEPS, 1, 1, 1), wanted)
    assert (api.simulate(model, x[:3], "cpu") == wanted[:3].detach().numpy()).all()


class OneStep(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc, self.output = nn.Linear(8, 5), leaky()

    def forward(self, x, mem):
        return self.output(self.fc(x), mem)


def test_a_step_may_take_its_state():
    net, x = OneStep(), spikes(8)
    assert_gives(net, x, stepped(Net(lambda own, x: own.net(x, None), net=net), x))


def test_a_neuron_alone_is_a_module_too():
    lif, x = leaky(1.5, init_hidden=True), spikes(8)
    assert_gives(lif, x, torch.stack([lif(step) for step in x.unbind(1)], 1))


def branches(net, x):
    mem1, mem2, back, results = net.lif1.init_leaky(), net.lif2.init_leaky(), torch.zeros(6, 5), []
    for step in (2 * x - 0.25).unbind(1):
        drive = functional.max_pool1d(net.norm(net.conv(step)), 2)
        spk, mem1 = net.lif1(drive + functional.avg_pool1d(net.skip(step), 2) / 2, mem1)
        pooled = net.drop(net.pool(spk)).reshape(len(spk), -1)
        back, mem2 = net.lif2(net.fc(pooled) - 0.5 * net.back(back), mem2)
        results.append(net.readout(back))
    return torch.stack(results, 1)


def test_branches_pools_norms_feedback_and_a_linear_readout():
    convolutions = {name: nn.Conv1d(2, 4, 3, padding=1) for name in ("conv", "skip")}
    sizes = {"fc": (8, 5), "back": (5, 5), "readout": (5, 3)}
    layers = {name: nn.Linear(*own) for name, own in sizes.items()} | convolutions
    layers |= {"norm": nn.BatchNorm1d(4), "pool": nn.AdaptiveMaxPool1d(2), "drop": nn.Dropout()}
    net = Net(branches, lif1=leaky(1, graded_spikes_factor=1.5), lif2=leaky(), **layers)
    x = spikes(2, 8)
    net(x)  # so that the norm has statistics
    assert_gives(net, x, net.eval()(x))


def sequential(*middle, **last):
    output = leaky(init_hidden=True, output=True, **last)
    return nn.Sequential(nn.Linear(8, 8), *middle, nn.Linear(8, 5), output)


@pytest.mark.parametrize("reset", ["none", "subtract"])
def test_a_readout_that_does_not_fire_gives_its_potential(reset):
    net, x = sequential(leaky(init_hidden=True), threshold=1e9, reset_mechanism=reset), spikes(8)
    model = assert_gives(net, x, stepped(net, x, 1))
    assert "the potential of layer 3" in model.notes[0]


def test_the_module_is_left_as_it_was():
    def forward(net, x):
        utils.reset(net.layers)
        return torch.stack([net.layers(step)[0] for step in x])

    net = Net(forward, layers=sequential(nn.BatchNorm1d(8), leaky(init_hidden=True)))
    net(spikes(8))
    mem, instances = net.layers[2].mem, list(snn.SpikingNeuron.instances)
    before = {name: value.clone() for name, value in net.state_dict().items()}
    api.from_torch(net, spikes(8))
    assert net.layers[2].mem is mem and mem.grad_fn and net.layers[1].training
    assert snn.SpikingNeuron.instances == instances
    torch.testing.assert_close(dict(net.state_dict()), before, rtol=0, atol=0)


def test_a_tie_in_float32_is_reported_and_not_refused():
    net = nn.Sequential(nn.Linear(1, 1, False), snn.Leaky(1.0, init_hidden=True, output=True))
    nn.init.constant_(net[0].weight, 0.2)  # five of which are 1 in float32, and more in float64
    (layer,) = api.from_torch(net, torch.ones(1, 8, 1)).source_agreement
    assert (layer.module_spikes, layer.cpu_spikes, layer.cpu) == (1, 1, 6 / 8)


class Adapting(snn.Leaky):
    def forward(self, x):
        return super().forward(x * 1.1)


def forgetful(net, x):
    return [net.lif1(net.fc1(step), net.lif1.init_leaky())[0] for step in x]


def filtered(net, x):
    trace = 0
    for fired in two_layers(net, x)[0]:
        trace = 0.9 * trace + fired
    return trace


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: sequential(nn.ReLU()), r"Layer 1 \(ReLU\) has no integer op"),
        (lambda: sequential(snn.Alpha(0.9, 0.8, init_hidden=True)), r"Layer 1 \(Alpha\) is not"),
        (lambda: sequential(state_quant=torch.round), "Layer 2 .* state_quant"),
        (lambda: sequential(threshold=-1), "Layer 2 .* thresholds above 0"),
        (lambda: sequential(nn.BatchNorm1d(8, track_running_stats=False)), "batch's statistics"),
        (lambda: sequential(Net(lambda n, x: n.rnn(x)[0], rnn=nn.LSTM(8, 8))), r"1.rnn \(LSTM"),
        (lambda: sequential(Net(lambda _, x: x.tanh())), r"tanh in 1, test_pytorch.py line \d+"),
        (lambda: sequential(Net(lambda _, x: x * x)), "multiplies by values"),
        (lambda: sequential(Net(lambda _, x: x + torch.randn_like(x))), "such as noise"),
        (lambda: sequential(Net(lambda _, x: x / x.max().item())), "steer Python code"),
        (lambda: sequential(Adapting(0.9, 0.3, init_hidden=True)), "differs .* at layer 1"),
        (lambda: mlp(lambda n, x: two_layers(n, x)[1].softmax(-1)), "softmax"),
        (lambda: mlp(lambda n, x: two_layers(n, [t * s for t, s in enumerate(x)])), "another way"),
        (lambda: mlp(lambda n, x: two_layers(n, x[:5])), "runs for 5 of 12 steps"),
        (lambda: mlp(forgetful), "lif1 starts again"),
        (lambda: mlp(filtered), "filters its output"),
        (lambda: nn.Sequential(nn.Linear(9, 5), leaky()), r"shape \[6, 12, 8\].*multiplied"),
        (lambda: nn.Linear(8, 5), "none of snnTorch's neurons"),
    ],
)
def test_what_cannot_be_read_is_named(build, message):
    with pytest.raises(api.SpikevoxError, match=message):
        api.from_torch(build(), spikes(8))


def test_a_silent_layer_is_named():
    model = api.from_torch(sequential(leaky(50, init_hidden=True)), spikes(8))
    assert "Silent on the example, so the check shows little of them: 1" in model.notes[-1]


@pytest.mark.parametrize("later", [lambda x: 3 * x, lambda x: x * torch.randn_like(x)])
def test_a_later_batch_may_pass_the_first_ones_range(later):
    net, first = sequential(leaky(init_hidden=True)), spikes(8)
    x = torch.cat([first, later(spikes(8))])
    for data in DataLoader(TensorDataset(x), SAMPLES), iter(x.split(SAMPLES)), TensorDataset(x):
        assert (api.simulate(net, data, "cpu") == stepped(net, x)).all()
    assert np.mean(api.simulate(net, x) == stepped(net, x)) > 0.97
    with pytest.raises(api.InputError, match="the model takes 0 to 1"):
        api.simulate(api.from_torch(net, first), x)
    stated = api.from_torch(net, first, "real", (-5, 5))
    assert (api.simulate(stated, x, "cpu") == stepped(net, x)).all()


def test_an_outlier_that_would_erase_the_other_inputs_is_refused():
    net, x = sequential(leaky(init_hidden=True)), torch.rand(2, SAMPLES, STEPS, 8)
    x[1, 0, 0, 0] = 1e5
    with pytest.raises(api.InputError, match="Clip or remove outliers"):
        api.simulate(net, iter(x))
