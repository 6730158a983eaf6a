"""Accuracy and the cost of an inference, in every command that gives them."""

import json
import re
from pathlib import Path

import nir
import numpy as np
import pytest
from click.testing import CliRunner
from labelled import accuracy, classifier, samples

from spikevox_neuro import api
from spikevox_neuro.cli import main
from spikevox_neuro.pipeline import counting
from spikevox_neuro.pipeline.accuracy import AccuracyTally

X, Y = samples(40)
GIVEN = "--dt", 1, "--inputs", "in.npz"


@pytest.fixture(autouse=True)
def files(tmp_path):
    np.savez(tmp_path / "in.npz", inputs=X, labels=Y)
    for name, weight in {"good": 1.0, "zeroed": 0.0, "weak": 0.4}.items():
        nir.write(tmp_path / f"{name}.nir", classifier(weight))


@pytest.mark.parametrize(
    ("totals", "label", "correct", "undecided"),
    [
        ([0, 0, 0], 0, 0, 1),
        ([2, 2, 2], 0, 0, 1),
        ([1, 2, 2], 1, 1, 0),
        ([1, 2, 2], 2, 0, 0),
        ([0, -1, -1], 0, 1, 0),
    ],
)
def test_ties_go_to_the_first_and_equal_outputs_are_wrong(totals, label, correct, undecided):
    found = AccuracyTally()
    found.add(np.array([totals], float), np.array([label]), np.array([0]))
    assert (found.labelled, found.correct, found.undecided) == (1, correct, undecided)


def test_a_sample_is_classified_alike_wherever_the_run_is_cut():
    outputs = np.array([[1, 1], [1e-16, 0], [1e-16, 0], [0, 0]])  # a tie only if summed in order
    for cut in 1, 2, 3:
        found = AccuracyTally()
        for part in slice(cut), slice(cut, None):
            found.add(outputs[part], np.array([-1, -1, -1, 0])[part], np.arange(4)[part])
        assert found.undecided == 1


def test_reports_speak_of_inferences_and_replace_their_own_pages(spikevox, monkeypatch):
    monkeypatch.setattr("spikevox_neuro.data.replay._VALUES_IN_MEMORY", 500)
    profile = "profile", "good.nir", *GIVEN, "--lava-tokens", 0
    said = [spikevox(*profile), spikevox("run", "good.nir", *GIVEN)]
    said.append(spikevox("compare", "good.nir", *GIVEN, "--backends", "cpu,sim"))
    for text in said:
        assert "40 inferences (520 steps)" in text
        assert f"{accuracy(X, Y):.1%}" in text
    said += [spikevox("map", "good.nir", *GIVEN), Path("spikevox-report/profile.md").read_text()]
    assert not re.findall(".*token.*", "\n".join(said).partition("Hardware figures")[0])
    report = spikevox.json(*profile)
    inference, chip = report["per_inference"], report["on_chip"]
    assert inference["energy_pj"] == pytest.approx(13 * chip["energy_pj_per_token"])
    assert inference["latency_ns"] == pytest.approx(13 * chip["latency_ns_per_token"])
    assert inference["pipelined_latency_ns"] >= 13e9 / chip["prefill"]["tokens_per_s"][0] - 1e-6
    assert (report["accuracy"], report["perplexity"]) == (accuracy(X, Y), None)


def failed(*arguments):
    result = CliRunner().invoke(main, ["check", *arguments, "--json"])
    names = [check["name"] for check in json.loads(result.stdout)["checks"] if not check["passed"]]
    assert result.exit_code == bool(names)
    return names


def test_a_zeroed_network_fails_the_gate(spikevox):
    for name in "good", "zeroed":
        spikevox("profile", f"{name}.nir", *GIVEN, "--lava-tokens", 0, "--out", name)
    Path("budget.toml").write_text(f"accuracy = {accuracy(X, Y)}")
    for limit in "--baseline=good", "--budget=budget.toml", "--min=accuracy=0.01":
        assert (failed("good", limit), failed("zeroed", limit)) == ([], ["accuracy"])
    assert failed("good", "--max=inference_energy_pj=1") == ["inference_energy_pj"]
    assert "Accuracy was not checked" in spikevox("check", "zeroed", "--max=cores=9")
    assert "with --min, not --max" in spikevox.refusal("check", "good", "--max=accuracy=0.5")
    assert "with --max, not --min" in spikevox.refusal("check", "good", "--min=cores=1")
    assert "equal to 1" in spikevox.refusal("check", "good", "--min=accuracy=90")


def test_the_hash_covers_the_labels_and_not_the_type():
    network = api.load_network(classifier(), 1)
    same, other = (X.astype(bool), np.eye(3)[Y]), (X, Y[::-1])
    hashes = [api.profile(network, d, lava_tokens=0).input_sha256 for d in ((X, Y), same, other, X)]
    assert hashes[0] == hashes[1]
    assert len(set(hashes)) == 3


def test_a_sweep_ranks_by_accuracy_whatever_its_shards(spikevox, monkeypatch):
    Path("grid.toml").write_text('models = ["good.nir", "weak.nir"]\ninputs = "in.npz"\ndt = 1')
    assert "token" not in spikevox("sweep", "grid.toml")
    whole = spikevox.json("sweep", "grid.toml")["points"]
    monkeypatch.setattr(counting, "SHARD_STEPS", 50)
    assert spikevox.json("sweep", "grid.toml", "--out", "cut")["points"] == whole
    good, weak = whole
    assert good["accuracy"] == accuracy(X, Y) > weak["accuracy"]
    assert weak["inference_energy_pj"] < good["inference_energy_pj"]
    assert (good["pareto"], weak["pareto"]) == (True, True)
