"""The simulator gives the same integers and counts however a run is cut up."""

import os
import re

import numpy as np
import pytest
from faulty_ops import FAULTS
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, assert_same, random_graph, random_inputs

from spikevox_neuro import api
from spikevox_neuro.errors import BackendError
from spikevox_neuro.simulators.lava.backend import LavaBackend
from spikevox_neuro.simulators.sim import SimBackend


@given(st.integers(0, 999), st.lists(st.integers(1, 9), min_size=1, max_size=4))
def test_a_batch_equals_its_sequences_stepped_alone(seed, lengths):
    graph = random_graph(seed)
    together, alone = SimBackend(graph), SimBackend(graph)
    inputs = random_inputs(graph, sum(lengths), seed)
    got = together.feed(inputs, [together.new_state() for _ in lengths], lengths)
    owners = [state for n in lengths for state in [alone.new_state()] * n]
    steps = [
        alone.feed({name: x[t : t + 1] for name, x in inputs.items()}, state, read=graph.signals)
        for t, state in enumerate(owners)
    ]
    np.testing.assert_array_equal(got["y"], np.concatenate([step["y"] for step in steps]))
    assert together.take_activity().same_counts(alone.take_activity())


@pytest.mark.parametrize("name", ["spikevox-lm", "spikegpt-mini"])
def test_threads_and_whole_sequences_change_nothing(name):
    graph = api.load_model(name).graph
    ids = np.random.default_rng(0).integers(0, 1000, 401)
    one, several = SimBackend(graph, threads=1), SimBackend(graph, threads=2)
    state = one.new_state()
    stepped = np.concatenate([one.feed({"ids": [token]}, state)["logits"] for token in ids])
    assert_same(several.feed({"ids": ids}, several.new_state()), {"logits": stepped})
    assert one.take_activity().same_counts(several.take_activity())


def test_a_copied_state_goes_on_by_itself(tiny):
    backend = api.open_backend(tiny)
    state = backend.new_state()
    backend.feed({"ids": [1, 2, 3]}, state)
    copy = state.copy()
    first = backend.feed({"ids": [4, 5]}, state)
    assert_same(backend.feed({"ids": [4, 5]}, copy), first)
    assert not np.array_equal(backend.feed({"ids": [4, 5]}, state)["logits"], first["logits"])


@pytest.mark.parametrize(
    ("inputs", "settings", "message"),
    [
        ({"ids": [40]}, {}, "holds 40; the model takes 0 to 39"),
        ({"ids": [-1]}, {}, "holds -1"),
        ({"ids": [np.nan]}, {}, "holds nan"),
        ({"ids": ["a"]}, {}, "must be numbers"),
        ({"ids": []}, {}, "0 steps"),
        ({"words": [1]}, {}, "takes the inputs"),
        ({"ids": [1, 2]}, {"lengths": [3]}, "cannot be shared"),
        ({"ids": [1]}, {"read": ["nothing"]}, "no signal nothing"),
    ],
)
def test_bad_feeds_are_refused(tiny, inputs, settings, message):
    backend = api.open_backend(tiny)
    with pytest.raises(api.InputError, match=message):
        backend.feed(inputs, backend.new_state(), **settings)


def test_another_models_state_is_refused(tiny):
    foreign = SimBackend(random_graph(0)).new_state()
    with pytest.raises(api.InputError, match="another model"):
        api.open_backend(tiny).feed({"ids": [1]}, foreign)


@pytest.mark.parametrize("fault", FAULTS)
def test_sim_refuses_an_op_that_it_cannot_run_or_count(fault):
    with pytest.raises(api.InputError, match=re.escape(f"Op o {fault}")):
        SimBackend(FAULTS[fault])


@pytest.mark.parametrize("fault", FAULTS)
def test_lava_refuses_an_op_that_it_cannot_run_or_count(fault, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"), prepend=os.pathsep)
    with pytest.raises(BackendError, match=re.escape(f"Op o {fault}")):
        LavaBackend(FAULTS[fault]).close()
