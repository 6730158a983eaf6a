import numpy as np
import pytest
from support import assert_same

from spikevox_neuro import api
from spikevox_neuro.defaults import BUNDLED
from spikevox_neuro.models.tokenizer import Tokenizer
from spikevox_neuro.training import optimiser, trainer
from spikevox_neuro.training.corpus import batches, renamed

TEXT = BUNDLED / "sentences.txt"
SMALL = {"width": 16, "layers": 1, "vocabulary": 300, "batch_tokens": 512}


def options(**settings):
    return [
        x
        for key, value in (SMALL | settings).items()
        for x in (f"--{key.replace('_', '-')}", value)
    ]


@pytest.mark.parametrize("architecture", ["spikegpt", "rwkv", "dense"])
def test_a_model_learns_its_text(spikevox, architecture):
    spikevox(
        "train",
        TEXT,
        "-o",
        "m.h5",
        *options(architecture=architecture, passes=6, learning_rate=0.05),
    )
    assert spikevox.json("run", "m.h5", "--text", TEXT)["perplexity"] < 40  # 300 if it knew nothing


def test_a_taught_spike_driven_model_reaches_its_rate_and_keeps_its_twin(spikevox, tmp_path):
    spikevox(
        "train",
        TEXT,
        "-o",
        "a/twin.h5",
        *options(architecture="dense", passes=4, learning_rate=0.05),
    )
    spikevox(
        "train",
        TEXT,
        "-o",
        "a/m.h5",
        "--teacher",
        "a/twin.h5",
        "--twin",
        "a/twin.h5",
        *options(passes=20, rate=0.2, learning_rate=0.03),
    )
    (tmp_path / "a").rename(tmp_path / "moved")
    report = spikevox.json("profile", "moved/m.h5", "--lava-tokens", 0)
    assert report["acs_per_synapse"] == pytest.approx(0.2, rel=0.25)
    assert (report["baseline"], report["per_token"]["macs"]) == ("twin", 0)
    assert report["perplexity"] < 60


def test_the_api_takes_the_baseline_under_both_names(tmp_path):
    for keyword in "baseline", "twin":
        with pytest.raises(api.InputError, match=r"baseline .*missing\.h5"):
            api.train(TEXT, tmp_path / "m.h5", api.Recipe(**SMALL), **{keyword: "missing.h5"})


def test_a_stopped_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "_SAVE_EVERY_S", 0)
    recipe = api.Recipe(passes=2, **SMALL)
    whole = api.train(TEXT, tmp_path / "whole.h5", recipe, device="cpu")

    def stop(update):
        if update.done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        api.train(TEXT, tmp_path / "m.h5", recipe, device="cpu", report=stop)
    with pytest.raises(api.InputError, match="not a checkpoint of this text and these settings"):
        api.train(TEXT, tmp_path / "m.h5", recipe.model_copy(update={"seed": 1}), device="cpu")
    updates = []
    resumed = api.train(TEXT, tmp_path / "m.h5", recipe, device="cpu", report=updates.append)
    assert updates[0].done == 4
    assert_same(resumed.weights(), whole.weights())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.h5", "whole.h5"]


@pytest.mark.parametrize("architecture", ["spikegpt", "spike-driven", "dense"])
def test_bf16_gives_nearly_the_loss_of_fp32(tmp_path, monkeypatch, architecture):
    def losses(bf16):
        for module in (trainer, optimiser):
            monkeypatch.setattr(module, "has_bf16", lambda device: bf16)
        updates, recipe = [], api.Recipe(architecture=architecture, **SMALL)
        api.train(TEXT, tmp_path / "m.h5", recipe, device="cpu", report=updates.append)
        return [update.loss for update in updates]

    narrow, exact = losses(True), losses(False)
    assert narrow != exact
    assert narrow == pytest.approx(exact, rel=0.02)


def test_a_pass_predicts_every_token_once_even_in_long_lines():
    lines = [*TEXT.read_text().splitlines(), "one very long line " * 40]
    tokenizer = Tokenizer.train(lines, 300)
    updates = batches(lines, tokenizer, api.Recipe(context=32, **SMALL))
    predicted = np.concatenate([block[:, 1:].ravel() for batch in updates for block in batch])
    assert sorted(predicted) == sorted(t for ids in tokenizer.sequences(lines) for t in ids[1:])


def test_renaming_is_by_whole_word_and_the_same_within_a_line():
    lines = renamed(["Tom took Tom's tomato to Tomsk."] * 30, ["Tom=Ben,Sam"])
    assert set(lines) == {f"{name} took {name}'s tomato to Tomsk." for name in ("Ben", "Sam")}
