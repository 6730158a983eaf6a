"""A family of models and a backend each join the toolchain by one registration."""

import numpy as np
import pytest

from spikevox_neuro import api
from spikevox_neuro.converters.lowering.builder import Lowered
from spikevox_neuro.converters.lowering.layers import LayerBuilder
from spikevox_neuro.ir.signals import Signal
from spikevox_neuro.models.config import FAMILIES
from spikevox_neuro.simulators.registry import BACKENDS

WEIGHTS = np.array([[1, 2, 0], [4, 0, -8]], np.float32)


class Projection(api.ModelConfig):
    """y = W x, for spikes x."""

    family = architecture = "projection"
    task = "spikes"
    channels: int

    @property
    def inputs(self):
        return {"x": Signal(self.channels, "binary", 0, 1)}

    def reference(self, weights, device):
        class Reference:
            outputs, readable = ["y"], ["x", "y"]

            def run(self, inputs, memories, read):
                return {**inputs, "y": inputs["x"] @ weights["w.weight"].T}

        return Reference()

    def lower(self, weights, sequences):
        builder = LayerBuilder(weights, {"w": 16.0}, shifts_only=True)
        builder.output("y", builder.projection("w", builder.input("x", self.input)))
        return Lowered(builder.graph())


class Doubling(api.Backend):
    """It gives twice the right answer, and counts its input's spikes if it is told to."""

    def __init__(self, model, options):
        super().__init__(model.config.inputs, ["y"], ["x", "y"])
        self._counts = options.hardware != "cmos7"

    def new_state(self):
        return api.State({})

    def _feed(self, inputs, states, lengths, read):
        if self._counts:
            tallies = self._activity.tallies
            tallies["x"] = tallies.get("x", 0) + np.stack([inputs["x"].sum(0)] * 2)
        return {"x": inputs["x"], "y": 2 * inputs["x"] @ WEIGHTS.T}


@pytest.fixture
def toy(tmp_path):
    api.register_family(Projection)
    api.register_backend("doubling", Doubling)
    model = api.Model("toy", Projection(channels=3), lambda: {"w.weight": WEIGHTS})
    api.save_model(model, tmp_path / "toy.h5")
    (tmp_path / "x.csv").write_text("1,0,1\n1,1,1")
    yield "toy.h5", "--inputs", "x.csv"
    FAMILIES.pop("projection", None)
    del BACKENDS["doubling"]


@pytest.mark.parametrize("backend", ["sim", "cpu", "doubling"])
def test_a_new_family_is_profiled_on_old_and_new_backends(spikevox, toy, backend):
    report = spikevox.json("profile", *toy, "--backend", backend)
    assert (report["architecture"], report["backend"]) == ("projection", backend)
    assert report["per_token"]["acs"] == 5  # 2.5 spikes a step, each to 2 outputs
    assert report["dense_per_token"]["macs"] == 6
    assert report["lava_check"]["identical"]


def test_a_new_backend_is_compared(spikevox, toy):
    result = spikevox.json("compare", *toy, "--backends", "cpu,sim,doubling")
    runs = result["backends"]
    assert [run["score"]["output_totals"] for run in runs.values()] == [[4, -8], [4, -8], [8, -16]]
    assert [pair["first_differing_op"] for pair in result["pairs"]] == [None, "y", "y"]
    assert runs["doubling"]["energy_pj"] == runs["sim"]["energy_pj"]


def test_a_backend_that_does_not_count_is_not_priced(spikevox, toy):
    result = spikevox.json("compare", *toy, "--backends", "sim,doubling", "--hardware", "cmos7")
    assert result["backends"]["doubling"]["energy_pj"] is None


def test_a_file_of_an_unregistered_family_names_it(spikevox, toy):
    del FAMILIES["projection"]
    assert "family projection is not registered" in spikevox.refusal("run", *toy)
