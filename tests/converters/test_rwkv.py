"""RWKV-4 from Hugging Face's format and from its authors', against transformers."""

import json
import shutil
from argparse import Action

import numpy as np
import pytest
import torch
from pretrained import save_rwkv
from support import SENTENCES
from transformers import RwkvForCausalLM

from spikevox_neuro import api

IDS = np.random.default_rng(0).integers(0, 300, (3, 40))


def logits_of(folder, **settings):
    model = RwkvForCausalLM.from_pretrained(folder, dtype=torch.float32, **settings)
    with torch.no_grad():
        return model(torch.from_numpy(IDS), use_cache=False).logits.numpy()


def assert_logits(model, wanted):
    np.testing.assert_allclose(api.simulate(model, IDS, "cpu"), wanted, rtol=0, atol=1e-3)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hub") / "small"
    return folder, save_rwkv(folder).state_dict()


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved[0], tmp_path / "small")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"shard": "20KB", "dtype": torch.bfloat16, "rescale_every": 0},
        {"rescale_every": 2, "layer_norm_epsilon": 0.01},
        {"attention_hidden_size": 24, "intermediate_size": 50, "tie_word_embeddings": True},
    ],
    ids=["usual", "sharded", "norms", "sizes"],
)
def test_it_gives_transformers_logits_and_converts(tmp_path, settings):
    save_rwkv(tmp_path, **settings)
    wanted, model = logits_of(tmp_path), api.load_model(tmp_path)
    assert_logits(model, wanted)
    api.save_model(api.convert(model, IDS), tmp_path / "m.h5")
    model = api.load_model(tmp_path / "m.h5")
    assert_logits(model, wanted)
    assert np.std(api.simulate(model, IDS) - wanted) < 0.1 * np.std(wanted)


def test_it_is_spike_coded_and_priced_with_its_own_tokenizer(spikevox, folder):
    spikevox("convert", folder, "-o", "m.h5", "--coding", "spikes")
    report = spikevox.json("profile", "m.h5", "--text", SENTENCES, "--lava-tokens", 0)
    floats = spikevox.json("run", folder, "--text", SENTENCES, "--backend", "cpu")
    assert (report["architecture"], report["per_token"]["macs"]) == ("rwkv", 0)
    assert report["on_chip"]["energy_pj_per_token"] > 0
    assert report["perplexity"] == pytest.approx(floats["perplexity"], rel=0.05)


def test_a_pytorch_file_is_read_as_weights_only(saved, folder):
    (folder / "model.safetensors").unlink()
    torch.save(saved[1], folder / "pytorch_model.bin")
    assert_logits(api.load_model(folder), logits_of(saved[0]))
    torch.save({**saved[1], "code": Action([], "x")}, folder / "pytorch_model.bin")
    with pytest.raises(api.InputError, match="Nothing in it was run"):
        api.load_model(folder)


def authors_names(weights):
    names = {"rwkv.": "", "embeddings": "emb", "pre_ln": "ln0", "attention": "att"}
    names |= {"feed_forward": "ffn", "x_key": "x_k", "x_value": "x_v", "x_receptance": "x_r"}
    for old, new in names.items():
        weights = {name.replace(old, new): value for name, value in weights.items()}
    return weights


def test_the_authors_file_is_the_same_model(saved, tmp_path):
    torch.save(authors_names(saved[1]), tmp_path / "m.pth")
    model = api.load_model(tmp_path / "m.pth", "rwkv")
    assert (model.config.family, model.notes) == ("rwkv", ())
    assert_logits(model, logits_of(saved[0], rescale_every=0))


@pytest.mark.parametrize(
    ("weight", "name"),
    [
        ("blocks.0.att.ln_x.weight", "RWKV-5"),
        ("blocks.0.att.time_maa_x", "RWKV-6"),
        ("blocks.0.att.r_k", "RWKV-7"),
        ("head_q.weight", "RWKV-4 with head attention"),
    ],
)
def test_another_version_is_refused_by_name(saved, tmp_path, weight, name):
    torch.save(authors_names(saved[1]) | {weight: torch.ones(2)}, tmp_path / "m.pth")
    with pytest.raises(api.InputError, match=f"is {name}"):
        api.load_model(tmp_path / "m.pth", "rwkv")


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", {"model_type": "rwkv5"}, "is RWKV-5"),
        ("config.json", {"model_type": "gpt2"}, "type gpt2"),
        ("config.json", {"quantization_config": {"bits": 4}}, "float weights"),
        ("config.json", {"num_hidden_layers": 7}, "unknown tensor, blocks.7"),
        ("config.json", {"hidden_size": 16384}, "too few"),
        ("config.json", {"hidden_size": "wide"}, "hidden_size"),
        ("config.json", b"{", "not JSON"),
        ("config.json", None, "has no config.json"),
        ("model.safetensors", b"12345678abc", "truncated"),
        ("model.safetensors", None, "has no weights"),
    ],
)
def test_a_folder_that_cannot_be_held_is_refused(spikevox, folder, file, content, message):
    if isinstance(content, dict):
        content = json.dumps(json.loads((folder / file).read_text()) | content).encode()
    (folder / file).write_bytes(content) if content else (folder / file).unlink()
    assert message in spikevox.refusal("map", folder)


def test_an_index_names_only_files_beside_it(spikevox, folder):
    (folder / "model.safetensors").rename(folder.parent / "elsewhere.safetensors")
    index = {"weight_map": {"head.weight": "../elsewhere.safetensors"}}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    assert "lacks ../elsewhere" in spikevox.refusal("map", folder)
