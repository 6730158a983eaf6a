"""Counts against cases worked by hand, and against other tools' counters."""

import numpy as np
import pytest
import snntorch
import torch
from support import chip, graph_around, ints
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from spikevox_neuro import api
from spikevox_neuro.energy.chip import chip_cost
from spikevox_neuro.energy.cost import workload_of
from spikevox_neuro.ir.counts import graph_workload, total
from spikevox_neuro.ir.graph import Graph
from spikevox_neuro.ir.linear import Affine, Input, Output, Synapse, accumulator
from spikevox_neuro.ir.recurrent import LIF
from spikevox_neuro.ir.signals import Signal
from spikevox_neuro.models.config import FAMILIES
from spikevox_neuro.models.modules.weights import weights_of
from spikevox_neuro.simulators.sim import SimBackend


def counted(graph, x):
    backend = SimBackend(graph)
    backend.feed({"x": x}, backend.new_state())
    return graph_workload(graph, backend.take_activity())


@pytest.mark.parametrize(
    ("signal", "x", "acs", "macs", "weights_read"),
    [
        # Two steps of three inputs, each reaching five synapses; the counts are means for a step.
        (Signal(3, "binary", 0, 1), [[1, 0, 1], [0, 0, 1]], 7.5, 0, 7.5),
        (Signal(3, "count", -4, 4), [[3, 0, -2], [0, 0, 1]], 15, 0, 7.5),
        (Signal(3, "bitwise", -7, 7), [[7, 0, -4], [0, 0, 5]], 15, 0, 7.5),
        (Signal(3, "graded"), [[300, 0, -2], [0, 0, 1]], 0, 7.5, 7.5),
        (Signal(3, "dense"), [[300, 0, -2], [0, 0, 1]], 0, 15, 15),
        # The type decides, not the values: ones need not be spikes, and scaled spikes still are.
        (Signal(3, "dense"), [[1, 1, 1], [1, 1, 1]], 0, 15, 15),
        (Signal(3, "binary", 0, 1, scale=0.25), [[0.25, 0, 0], [0, 0, 0]], 2.5, 0, 2.5),
    ],
)
def test_a_synapse_by_hand(signal, x, acs, macs, weights_read):
    op = Synapse(name="s", inputs=("x",), out=accumulator(5), weights=np.ones((3, 5), np.int8))
    count = counted(graph_around(op, signal), x).total
    assert (count.acs, count.macs, count.weight_bytes, count.synapses) == (
        acs,
        macs,
        weights_read,
        15,
    )


@pytest.mark.parametrize(
    ("gain", "adds", "multiplies"), [([3, 5], 8, 2), ([2, 8], 10, 0), ([1, 1], 8, 0)]
)
def test_a_row_scale_by_hand(gain, adds, multiplies):
    """Each of two channels: the gain, then a bias, a shift and two compares."""
    op = Affine(
        name="a",
        inputs=("x",),
        out=Signal(2),
        gain=ints([gain]),
        bias=ints([1, 1]),
        shift=ints([1, 1]),
    )
    count = counted(graph_around(op, Signal(2)), [[1, 2]]).total
    assert (count.adds, count.multiplies, count.neuron_updates) == (adds, multiplies, 2)


def test_the_released_architecture_has_13_d_squared_a_block_and_no_accumulate(tiny):
    report = api.profile(tiny, [api.Line(range(40))], lava_tokens=0)
    assert report.per_token.synapses == 2 * 13 * 24**2 + 24 * 40
    assert report.per_token.acs == 0
    assert 0.75 < report.per_token.macs / report.per_token.synapses < 1  # relu² is often 0


def test_the_cores_and_the_host_add_up_to_the_model(tiny, tmp_path):
    backend = api.open_backend(tiny)
    backend.feed({"ids": np.arange(40)}, backend.new_state())
    activity, placement = (
        backend.take_activity(),
        api.place(tiny.graph, chip(tmp_path, synapse_bytes=1024)),
    )
    model = graph_workload(tiny.graph, activity)
    sites = total(chip_cost(tiny.graph, placement, activity, model).counts.values())
    for name in ("synapses", "macs", "adds", "multiplies", "lookups", "spikes", "weight_bytes"):
        assert getattr(sites, name) == pytest.approx(getattr(model.total, name)), name


def test_cpu_counts_nearly_what_sim_does():
    model = api.load_model("spikevox-lm")
    on_cpu, on_sim = (
        api.profile(model, backend=b, lava_tokens=0).per_token for b in ("cpu", "sim")
    )
    assert on_cpu.acs == pytest.approx(on_sim.acs, rel=0.01)


@pytest.mark.parametrize("batch", [1, 3, 12])
def test_neurobench_counts_the_same(batch):
    from neurobench.benchmarks import Benchmark
    from neurobench.metrics.workload import SynapticOperations
    from neurobench.models import SNNTorchModel

    random = np.random.default_rng(0)
    first, second = (
        random.choice([-3, -1, 1, 2, 4], shape).astype(np.int8) for shape in ((6, 9), (9, 4))
    )
    x = random.integers(2, 9, (12, 20, 6)) * (random.random((12, 20, 6)) < 0.6)

    def neurons():
        return snntorch.Leaky(
            beta=0.0, threshold=10.0, reset_mechanism="zero", init_hidden=True, output=True
        )

    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.lif1 = torch.nn.Linear(6, 9, bias=False), neurons()
            self.second, self.lif2 = torch.nn.Linear(9, 4, bias=False), neurons()
            self.first.weight.data, self.second.weight.data = (
                torch.tensor(w.T).float() for w in (first, second)
            )

        def forward(self, x):
            return self.lif2(self.second(self.lif1(self.first(x))[0]))

    data = torch.utils.data.TensorDataset(torch.tensor(x).float(), torch.zeros(12))
    loader = torch.utils.data.DataLoader(data, batch_size=batch)
    theirs = Benchmark(SNNTorchModel(Net()), loader, [], [], [[], [SynapticOperations]]).run(
        quiet=True
    )

    constants = {
        k: ints([v] * 9) for k, v in {"du": 4095, "dv": 4096, "bias": 0, "threshold": 10}.items()
    }
    unit = {"gain": ints([[1] * 9]), "bias": ints([0] * 9), "shift": ints([0] * 9)}
    graph = Graph(
        [
            Input(name="x", out=Signal(6, "graded")),
            Synapse(name="first", inputs=("x",), out=accumulator(9), weights=first),
            Affine(name="drive", inputs=("first",), out=Signal(9), **unit),
            LIF(name="lif", inputs=("drive",), out=Signal(9, "binary", 0, 1), **constants),
            Synapse(name="second", inputs=("lif",), out=accumulator(4), weights=second),
            Output(name="y", inputs=("second",), out=accumulator(4)),
        ]
    )
    backend = SimBackend(graph)
    for rows in x.reshape(-1, batch * 20, 6):
        backend.feed({"x": rows}, [backend.new_state() for _ in range(batch)])
    ours = graph_workload(graph, backend.take_activity()).total
    assert ours.acs > 0
    assert theirs["SynapticOperations"] == pytest.approx(
        {
            "Effective_MACs": 20 * ours.macs,
            "Effective_ACs": 20 * ours.acs,
            "Dense": 20 * ours.synapses,
        }
    )


@pytest.mark.parametrize("batch", [1, 5])
def test_torchs_flop_counter_counts_the_same_for_the_dense_model(batch):
    config = FAMILIES["dense"].sized(50, 128, 3)
    weights = weights_of(config.module())
    model = api.Model("dense", config, lambda: weights)
    backend = api.open_backend(model)
    states = [backend.new_state() for _ in range(batch)]
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        for token in range(17):
            backend.feed({"ids": [token] * batch}, states)
    ours = workload_of(model, backend.take_activity())
    assert 2 * ours.total.macs * 17 * batch == counter.get_total_flops()
