"""Networks on Lava's unmodified Processes, against the simulator, spike for spike."""

import pickle
import subprocess
import sys

import h5py
import nir
import numpy as np
from networks import (
    affine,
    chain,
    drawn,
    leaky,
    net_cases,
    paper_network,
    snntorch_network,
    write_net,
)
from support import ROOT, run, shared

from spikevox_neuro import api


def assert_stock_equals_sim(folder, jobs, custom=()):
    """`jobs` are models with their integer inputs. They share one slow-starting program."""
    given = {name: (model.graph, x) for name, (model, x) in jobs.items()}
    (folder / "jobs.pickle").write_bytes(pickle.dumps(given))
    command = [sys.executable, ROOT / "tests" / "stock_program.py"]
    subprocess.run(command, cwd=folder, check=True, timeout=90)
    results = pickle.loads((folder / "results.pickle").read_bytes())
    for name, (graph, x) in given.items():
        (source,), (end,), seen = graph.inputs, graph.outputs, results[name]
        wanted = run(graph, **{source: x * graph.signals[source].scale})[end]
        assert len(np.unique(wanted)) > 1, name
        np.testing.assert_array_equal(seen["outputs"] * graph.signals[end].scale, wanted, name)
        assert {*seen["custom"]} == {*custom} & graph.ops.keys(), name
        computed = {graph.ops[own].type_name for own in seen["custom"]}
        assert seen["ours"] - computed <= {"input", "output", "transpose"}, name
        others = [model for model in seen["models"] if not model.startswith("lava.proc.")]
        assert len(others) == 1, name  # the model of our Processes


def test_each_kind_of_netx_layer(tmp_path):
    jobs = {}
    for name, (layers, span) in net_cases().items():
        model = api.load_model(write_net(tmp_path / "m.net", layers))
        jobs[name] = model, drawn(model, span, 24)
    readout = jobs.pop("readout")
    assert_stock_equals_sim(tmp_path, jobs)
    assert_stock_equals_sim(tmp_path, {"readout": readout}, custom=["layer1", "layer1.drive"])


def test_loops_biases_branches_and_real_inputs(tmp_path):
    ones = np.ones(12)
    current = nir.CubaLIF(2 * ones, 5 * ones, 5 * ones, -0.3 * ones, ones, w_in=ones)
    looped = chain(
        9, affine(9, 12), leaky(12), affine(12, 12, 0.3), current, affine(12, 6), leaky(6)
    )
    looped.nodes |= {"loop": affine(12, 12), "skip": affine(9, 6), "wait": nir.Delay(2 * ones[:9])}
    looped.edges += [("n3", "loop"), ("loop", "n3")]
    looped.edges += [("input", "wait"), ("wait", "skip"), ("skip", "n5")]
    looped.nodes["skip"] = nir.Linear(looped.nodes["skip"].weight)
    kernel = np.random.default_rng(0).normal(0.05, 0.2, (3, 2, 2, 2))
    image = chain((2, 4, 4), nir.Conv2d((4, 4), kernel, 1, 0, 1, 1, [0.1] * 3), leaky(3, 3, 3))
    models = {name: snntorch_network(name) for name in ("linear", "pools")}
    jobs = {name: (model, drawn(model)) for name, model in models.items()}
    jobs["looped"] = (model := api.load_network(looped, 1)), drawn(model)
    for name, graph in ("real", looped), ("image", image):
        model = api.load_network(graph, 1, "real", (-2, 2))
        jobs[name] = model, drawn(model, (-1023, 1023))
    assert_stock_equals_sim(tmp_path, jobs)


def test_the_nir_papers_graphs_and_oxford(tmp_path):
    models = {name: paper_network(name) for name in ("braille_noDelay_bias_zero", "cnn_sinabs")}
    models["oxford"] = api.load_model(shared("netx/oxford.net"))
    jobs = {name: (model, drawn(model, (0, 5), 25) == 0) for name, model in models.items()}
    assert_stock_equals_sim(tmp_path, jobs)


def test_pilotnet(tmp_path):
    jobs = {}
    for name in "pilotnet_lif", "pilotnet_sdnn":
        path = tmp_path / f"{name}.net"
        path.write_bytes(shared(f"netx/{name}.net").read_bytes())
        with h5py.File(path, "r+") as file:
            file["layer"].pop("10", None)  # which never fires
        frame = np.load(shared(f"netx/{name}.npz"))["input"].ravel()
        jobs[name] = api.load_model(path), np.array([*[frame] * 4, frame[::-1]])
    assert_stock_equals_sim(tmp_path, jobs)


def test_what_has_no_stock_form_is_named(tmp_path):
    program = """
import snntorch, torch
from networks import affine, api, chain, leaky
module = torch.nn.Sequential(torch.nn.Linear(4, 3), snntorch.Leaky(0.9, init_hidden=True))
ring = chain(3, leaky(3), affine(3, 4), leaky(4))
ring.nodes["back"] = affine(4, 3)
ring.edges += [("n2", "back"), ("back", "n0")]
for model in api.from_torch(module, torch.ones(1, 9, 4)), api.load_network(ring, 1):
    try:
        api.stock_processes(model.graph)
    except api.InputError as error:
        print(error)
"""
    said = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT / "tests", text=True)
    assert "Op 1 (neuron) needs microcode" in said
    assert "The loop through n0 has more synapses than steps of delay" in said
