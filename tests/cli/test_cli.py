"""The commands, as a user or a script meets them."""

import json
import math
import re
import subprocess
import sys

import h5py
import huggingface_hub
import pytest
import torch
from support import random_weights

from spikevox_neuro import api
from spikevox_neuro.jit import compiled


def test_profile_needs_no_arguments(spikevox, tmp_path):
    shown = spikevox("profile")
    for words in (
        "spikevox-lm on loihi2",
        "arithmetic",
        "with memory",
        "equals sim's on 200 tokens",
    ):
        assert words in shown
    folder = tmp_path / "spikevox-report"
    report = json.loads((folder / "profile.json").read_text())
    assert report["lava_check"]["identical"] is True
    assert 0 < report["per_token"]["acs"] < report["per_token"]["synapses"]
    assert report["on_chip"]["energy_pj_per_token"] == report["on_chip"]["energy_range_pj"][1]
    assert 0 < report["on_chip"]["host_share_of_operations"] < 0.05
    page = (folder / "profile.html").read_text(encoding="utf-8")
    assert re.findall(r'(?:src|href)="([^,"]*)', page) == ["data:image/png;base64"] * 6
    images = re.findall(r"!\[.*\]\((.*)\)", (folder / "profile.md").read_text(encoding="utf-8"))
    assert [(folder / image).is_file() for image in images] == [True] * 6


def test_markup_in_a_name_stays_text(spikevox, tiny_file, tmp_path):
    name = "<script>[red]$x^$|"
    (tmp_path / f"{name}.h5").write_bytes(tiny_file.read_bytes())
    (tmp_path / "ids").write_text("1 2 3")
    assert name in spikevox(
        "profile", f"{name}.h5", "--ids", "ids", "--lava-tokens", 0, "--out", "r"
    )
    assert "<script>" not in (tmp_path / "r/profile.html").read_text(encoding="utf-8")
    assert r"\<script\>\[red\]$x^$\|" in (tmp_path / "r/profile.md").read_text(encoding="utf-8")


def test_the_dense_model_profiles_as_its_own_baseline(spikevox):
    report = spikevox.json("profile", "dense-lm")
    assert report["ratios"]["arithmetic"] == 1
    assert report["per_token"]["macs"] > report["per_token"]["synapses"]


def test_run_scores_each_line_from_a_fresh_state(spikevox, tmp_path):
    (tmp_path / "one").write_text("The cat sat down.")
    (tmp_path / "two").write_bytes(
        b"\xef\xbb\xbfThe cat sat down.\r\n\r\n  The\xc2\xa0cat sat  down. \r\n"
    )
    one, two = (spikevox.json("run", "--text", name) for name in ("one", "two"))
    assert two["tokens"] == 2 * one["tokens"]
    assert two["nll"] == pytest.approx(2 * one["nll"])
    assert one["perplexity"] == pytest.approx(math.exp(one["nll"] / one["tokens"]))
    assert spikevox.json("run", "--text", "two", "--stepwise")["nll"] == two["nll"]
    assert spikevox.json("run", "--text", "two", "--backend", "dense")["nll"] != two["nll"]


def test_convert_then_trace_with_the_authors_character_vocabulary(spikevox, checkpoint, tmp_path):
    characters = dict(enumerate("abcdefghijklmnopqrstuvwxyz .\n"))
    (tmp_path / "vocab.json").write_text(json.dumps(characters), encoding="utf-16")
    (tmp_path / "text").write_text("a cab.\nbad")
    report = spikevox.json("convert", checkpoint, "-o", "m.h5", "--tokenizer", "vocab.json")
    assert report["conversion"]["calibration"] == "own samples"
    result = spikevox.json("run", "m.h5", "--text", "text", "--trace", "t.h5")
    assert (result["tokens"], result["predicted"]) == (9, 7)
    with h5py.File(tmp_path / "t.h5") as trace:
        assert trace["ids"][:].tolist() == [0, 26, 2, 0, 1, 27, 1, 0, 3]
        assert (trace["logits"].shape, trace["spikes"].shape) == ((9, 40), (9, 4, 24))
    assert spikevox("generate", "m.h5", "--prompt", "a cab ").startswith("a cab ")
    (tmp_path / "text").write_text("a Cab")
    assert "'C' is not in the vocabulary" in spikevox.refusal("run", "m.h5", "--text", "text")


def test_a_checkpoint_loads_by_its_hugging_face_name(checkpoint, monkeypatch):
    files = {("someone/model", "tiny.pth"): checkpoint}
    monkeypatch.setattr(huggingface_hub, "list_repo_files", lambda name: ["README.md", "tiny.pth"])
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *key: files[key])
    assert api.load_model("someone/model").config == api.load_model(checkpoint).config
    with pytest.raises(api.InputError, match="no local file, and Hugging Face failed"):
        api.load_model("someone/model:other.pth")


def test_generation_is_seeded_and_the_same_on_lava(spikevox):
    def texts(*options):
        return [
            s["text"] for s in spikevox.json("generate", "--prompt", "The dog", *options)["samples"]
        ]

    three = texts("--count", 3)
    assert len(set(three)) == 3
    assert all(text.startswith("The dog") for text in three)
    assert texts("--count", 2, "--backend", "lava") == three[:2]
    assert texts("--seed", 1) != three[:1]


def test_compare_finds_where_backends_part(spikevox):
    result = spikevox.json("compare", "spikegpt-mini", "--backends", "cpu,sim,lava,dense")
    pairs = {tuple(pair["backends"]): pair for pair in result["pairs"]}
    assert pairs["sim", "lava"]["identical"]
    assert pairs["cpu", "sim"]["first_differing_op"] is not None
    assert pairs["cpu", "sim"]["spikes"] > 0.98
    assert pairs["cpu", "sim"]["top_token"] > pairs["sim", "dense"]["top_token"]
    assert result["backends"]["sim"]["energy_pj"] == result["backends"]["lava"]["energy_pj"]
    assert "cpu and sim" in spikevox("compare", "--backends", "cpu,sim")


def test_a_difference_in_one_op_is_found(tiny):
    from dataclasses import replace

    from spikevox_neuro.pipeline.agreement import agreements

    name = "blocks.1.att.value"
    ops = [
        replace(op, bias=op.bias + (1 << op.shift)) if op.name == name else op
        for op in tiny.graph.ops.values()
    ]
    other = replace(tiny, graph=type(tiny.graph)(ops))
    (pair,) = agreements(
        tiny, [api.open_backend(tiny), api.open_backend(other)], [api.Line([1, 2])]
    )
    assert (pair.identical, pair.first_differing_op, pair.first_differing_token) == (False, name, 0)


def test_map_names_what_stays_on_the_host(spikevox):
    assert "cores have no norm op" in spikevox("map", "--hardware", "loihi1")
    result = spikevox.json("map")
    assert result["cores"] == len(result["per_core"]) >= 15


def test_compiling_needs_no_writable_folder(monkeypatch):
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])
    assert compiled(lambda x: x + 1)(2) == 3


def test_help_and_sim_need_no_torch_and_the_command_never_imports_lava():
    program = (
        "import sys; from spikevox_neuro.cli import main\n"
        "main(['--help'], standalone_mode=False); assert 'numpy' not in sys.modules\n"
        "main(['generate', '--backend', 'lava'], standalone_mode=False)\n"
        "main(['generate'], standalone_mode=False); print({'torch', 'lava'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).endswith("set()\n")


class Payload:
    def __reduce__(self):
        return open, ("ran", "w")


@pytest.fixture
def bad_files(tmp_path, checkpoint, tiny_file):
    weights = random_weights()
    torch.save(
        {k: v for k, v in weights.items() if "1.ln2.bias" not in k}, tmp_path / "partial.pth"
    )
    torch.save(weights | {"head.weight": torch.ones(40, 5)}, tmp_path / "shape.pth")
    torch.save(weights | {"ln_out.bias": torch.full([24], math.nan)}, tmp_path / "nan.pth")
    torch.save(torch.nn.Linear(2, 2).state_dict(), tmp_path / "foreign.pth")
    torch.save({"emb.weight": Payload()}, tmp_path / "code.pth")
    files = {
        "cut.pth": checkpoint.read_bytes()[:5000],
        "cut.h5": tiny_file.read_bytes()[:5000],
        "tiny.h5": tiny_file.read_bytes(),
        "text": b"Hello.",
        "empty": b" \n\n",
        "utf16": "Hello.".encode("utf-16"),
        "ids": b"1 2\n3 40",
        "typo.toml": b'extends = "loihi2"\n[cores]\nnuerons = 5',
        "negative.toml": b'extends = "loihi2"\n[events_pj]\nhop = -1',
        "broken.toml": b"[cores",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("convert cut.pth -o m.h5", "truncated or not a PyTorch checkpoint"),
        ("convert text -o m.h5", "text is"),
        ("convert foreign.pth -o m.h5", "not a SpikeGPT checkpoint"),
        ("convert partial.pth -o m.h5", "lack blocks.1.ln2.bias"),
        ("convert shape.pth -o m.h5", "head.weight has shape (40, 5); expected (40, 24)"),
        ("convert nan.pth -o m.h5", "ln_out.bias holds NaN"),
        ("convert code.pth -o m.h5", "Nothing in it was run"),
        ("convert tiny.h5 -o tiny.h5", "also an input"),
        ("convert dense-lm -o m.h5", "no integer graph"),
        ("convert missing/m.pth -o m.h5", "neither a file nor one of"),
        ("run cut.h5 --ids ids", "not a readable spikevox-model file"),
        ("run tiny.h5 --ids ids --trace m.h5", "line 2: '40' is not a token id from 0 to 39"),
        ("run tiny.h5 --text text", "has no tokenizer"),
        ("run tiny.h5 --ids ids --backend dense", "names no dense baseline"),
        ("run --text empty", "holds no text"),
        ("run --text utf16", "not UTF-8"),
        ("run --text missing", "does not exist"),
        ("run --text text --backend cpu --device nonsense", "Device nonsense is not available"),
        ("run --text text --trace text", "also an input"),
        ("run", "--text or --ids"),
        ("profile --text empty", "holds no text"),
        ("profile --hardware typo.toml", "cores.nuerons: Extra inputs are not permitted"),
        ("profile --hardware negative.toml", "events_pj.hop.value"),
        ("map --hardware broken.toml", "not valid TOML"),
        ("map --hardware loihi3", "neither a file nor one of cmos45, cmos7, loihi1, loihi1-"),
        ("profile --prompt hello", "--audio, which was not given"),
        ("compare --audio text --text text", "--text does not go with --audio"),
        ("compare --backends sim", "two or more"),
        ("train empty -o m.h5", "holds no text"),
        ("train text -o m.h5 --batch-tokens 0", "--batch-tokens"),
    ],
)
def test_bad_input_gets_one_clear_message(spikevox, bad_files, tmp_path, command, message):
    before = set(tmp_path.iterdir())
    assert message in spikevox.refusal(*command.split())
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize("command", ["run --text long", "train long -o m.h5", "run --ids long"])
def test_a_line_of_40_mb_is_refused_with_the_limit(spikevox, tmp_path, command):
    (tmp_path / "long").write_text("1 2\n" + "1 2 " * 10_000_000)
    assert re.search(r"line 2: .* limit of [\d,]+ characters", spikevox.refusal(*command.split()))


def test_long_text_reaches_the_tokenizer_in_bounded_parts(monkeypatch):
    model, lines = api.load_model("spikevox-lm"), ["The dog ran.", "It sat down.", "We left."]
    whole = list(api.from_text(model, lines))
    monkeypatch.setattr("spikevox_neuro.models.tokenizer.MAX_TEXT_LINE", 12)
    assert list(api.from_text(model, lines)) == whole
    with pytest.raises(api.InputError, match="13 characters; the limit is 12"):
        list(api.from_text(model, "The dogs ran."))


def test_help_imports_nothing_of_the_toolchain():
    program = "import sys, spikevox_neuro.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    own = {name.partition(".")[2] for name in loaded if name.startswith("spikevox_neuro.")}
    assert own == {"cli", "errors"}
