"""Checkpoints as trainers save them."""

from argparse import Namespace

import pytest
import torch
from support import assert_same, random_weights

from spikevox_neuro import api


def prefixed(prefix):
    return lambda weights: {prefix + name: value for name, value in weights.items()}


def lightning(weights):
    moments = {name: value * 0 for name, value in weights.items()}
    return {
        "epoch": 3,
        "state_dict": prefixed("model._orig_mod.")(weights) | {"loss.weight": torch.ones(2)},
        "optimizer": {"moments": moments},
        "hyper_parameters": Namespace(lr=0.1),
    }


@pytest.mark.parametrize(
    "wrapped",
    [
        prefixed("module."),
        prefixed("_orig_mod."),
        prefixed("_forward_module."),
        prefixed("module._orig_mod."),
        lambda w: {"state_dict": w},
        lambda w: {"model_state_dict": w, "step": 9},
        lambda w: {name.replace(".att.", "._orig_mod.att."): value for name, value in w.items()},
        lightning,
    ],
)
def test_a_wrapped_checkpoint_gives_the_same_weights(checkpoint, tmp_path, wrapped):
    torch.save(wrapped(random_weights()), tmp_path / "wrapped.pth")
    assert_same(*(api.load_model(p).weights() for p in (tmp_path / "wrapped.pth", checkpoint)))


def test_two_models_in_one_file_are_named(tmp_path):
    torch.save({"model": random_weights(), "ema": random_weights(seed=1)}, tmp_path / "two.pth")
    with pytest.raises(api.InputError, match=r"several models \(model, ema\)"):
        api.load_model(tmp_path / "two.pth")


@pytest.mark.parametrize(
    "command", ["run --ids ids", "generate", "map", "convert -o m.h5", "profile --lava-tokens 0"]
)
def test_every_command_says_which_dialect_was_assumed(spikevox, checkpoint, tmp_path, command):
    (tmp_path / "ids").write_text("1 2 3")
    said = spikevox.stderr(*command.split(), checkpoint)
    assert "SpikeGPT in the dialect run (assumed" in said
    assert "RWKV-4" in said
    assert "--dialect rwkv" in said


def test_a_chosen_dialect_is_not_called_assumed(checkpoint):
    (note,) = api.load_model(checkpoint, "train").notes
    assert "in the dialect train." in note


def test_graph_of_converts_a_checkpoint_and_leaves_a_converted_model_alone(checkpoint, tiny):
    assert api.graph_of(tiny) is tiny.graph
    assert "logits" in api.graph_of(api.load_model(checkpoint)).signals
