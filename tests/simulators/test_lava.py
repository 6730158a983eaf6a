"""Real Lava against the simulator, bit for bit."""

import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support import ROOT, assert_same, chip, random_graph, random_inputs

from spikevox_neuro import api
from spikevox_neuro.energy.chip import chip_cost
from spikevox_neuro.ir.counts import graph_workload
from spikevox_neuro.ir.tiles import routes
from spikevox_neuro.simulators.lava.backend import LavaBackend
from spikevox_neuro.simulators.lava.part import OUTSIDE, Part
from spikevox_neuro.simulators.sim import SimBackend


def same_on_both(graph, partition, inputs, lengths):
    """Checks every signal and count; returns the signals and Lava's activity."""
    results = []
    for backend in (SimBackend(graph), LavaBackend(graph, partition)):
        with backend:
            states = [backend.new_state() for _ in lengths]
            values = backend.feed(inputs, states, lengths, graph.signals)
            again = backend.feed({name: x[:2] for name, x in inputs.items()}, states[0].copy())
            results.append((values, again, backend.take_activity()))
    (wanted, wanted_again, counted), (got, got_again, seen) = results
    assert_same(got, wanted)
    assert_same(got_again, wanted_again)
    assert seen.same_counts(counted)
    return got, seen


def tokens(count, vocabulary):
    return {"ids": np.random.default_rng(0).integers(0, vocabulary, count)}


@pytest.mark.parametrize("granularity", ["block", "op", "core"])
def test_200_tokens_agree_at_each_granularity(tiny, tmp_path, granularity):
    graph, hardware = tiny.graph, chip(tmp_path, synapse_bytes=2048, axons_in=400)
    partition = {
        "block": api.by_block(graph),
        "op": api.by_op(graph),
        "core": api.by_core(api.place(graph, hardware), 2),
    }[granularity]
    values, _ = same_on_both(graph, partition, tokens(200, 40), [150, 50])
    rates = [values[name].mean() for name, s in graph.signals.items() if s.kind == "binary"]
    assert len(rates) == 4
    assert all(0.01 <= rate <= 0.5 for rate in rates)


@pytest.mark.parametrize("name", ["spikevox-lm", "spikegpt-mini"])
def test_the_messages_between_lavas_cores_are_the_estimators(name):
    graph, hardware = api.load_model(name).graph, api.load_hardware("loihi2")
    placement = api.place(graph, hardware)
    inputs = tokens(20, 1000)
    _, seen = same_on_both(graph, api.by_core(placement, 1), inputs, [20])
    assert len(placement.cores) >= 8
    sent = Counter()
    for route, count in seen.received.items():
        sent[route.source] += count / seen.steps
    for loop in placement.loops:  # inside a Process, these need no port
        sent[loop.source] += seen.events(loop.signal, loop.channels) / seen.steps
    events = chip_cost(graph, placement, seen, graph_workload(graph, seen)).events
    assert sent == pytest.approx({site: own.message for site, own in events.items()})
    assert any(0 < n < seen.steps * len(route.channels) for route, n in seen.received.items())


def test_a_spike_coded_model_agrees(tiny):
    graph = api.convert(tiny, coding="spikes").graph
    same_on_both(graph, None, tokens(30, 40), [30])


@settings(max_examples=6, phases=[Phase.generate])
@given(st.integers(0, 9999), st.sampled_from(["block", "op", "core"]))
def test_random_saturating_graphs_agree(tmp_path, seed, granularity):
    graph = random_graph(seed)
    placement = api.place(graph, chip(tmp_path, neurons=64, synapse_bytes=160))
    partitions = {"block": None, "op": api.by_op(graph), "core": api.by_core(placement, 4)}
    values, _ = same_on_both(
        graph, partitions[granularity], random_inputs(graph, 40, seed), [25, 15]
    )
    assert any((values[name] == graph.signals[name].high).any() for name in ("joined", "wide", "v"))


def test_a_cores_process_holds_only_that_cores_weights(tiny, tmp_path):
    placement = api.place(tiny.graph, chip(tmp_path, synapse_bytes=1024))
    found = routes(tiny.graph, placement.tiles)
    for core, use in enumerate(placement.cores):
        part = Part(tiny.graph, [tile for tile in placement.tiles if tile.site == core], found)
        assert part.program.weights.size == use["synapse_bytes"]
        assert all(OUTSIDE not in (r.source, r.target) for r in part.incoming + part.outgoing)


def in_own_program(tmp_path, model, ids, build):
    """Logits from Lava Processes that a user's own program wires to Lava's ring buffers."""
    api.save_model(model, tmp_path / "model.h5")
    np.save(tmp_path / "ids.npy", ids)
    command = [sys.executable, ROOT / "tests" / "lava_program.py", build]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=120)
    return np.load(tmp_path / "logits.npy") * model.graph.signals["logits"].scale


@pytest.mark.parametrize("build", ["lava_processes", "stock_processes"])
def test_the_public_processes_and_lavas_unmodified_dense_and_lif_equal_sim(tiny, tmp_path, build):
    ids, backend = tokens(60, 40)["ids"], api.open_backend(tiny)
    wanted = backend.feed({"ids": ids}, backend.new_state())["logits"]
    np.testing.assert_array_equal(in_own_program(tmp_path, tiny, ids, build), wanted)


def test_stock_lif_equals_sim_when_the_current_wraps(tiny, tmp_path):
    def slow(op):
        if op.type_name != "lif":
            return op
        return replace(op, du=op.du // 400, dv=op.dv // 3, bias=0 * op.bias)

    model = replace(tiny, graph=type(tiny.graph)(map(slow, tiny.graph.ops.values())))
    ids, backend = tokens(150, 40)["ids"], api.open_backend(model)
    wanted = backend.feed({"ids": ids}, backend.new_state(), read=["logits", "blocks.0.att.output"])
    drive = wanted["blocks.0.att.output"] / model.graph.signals["blocks.0.att.output"].scale
    assert np.abs((64 * drive * 0.997 ** np.arange(150)[::-1, None]).sum(0)).max() > 1 << 23
    np.testing.assert_array_equal(
        in_own_program(tmp_path, model, ids, "stock_processes"), wanted["logits"]
    )
