"""Hugging Face models as baselines, and joules from a machine's own counters."""

import json
import sys

import pytest
import torch
import transformers
from torch.utils.flop_counter import FlopCounterMode

from spikevox_neuro import api
from spikevox_neuro.energy.dense import shape_workload
from spikevox_neuro.energy.power import EnergyMonitor

SIZES = {"vocab_size": 90, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}


def saved(tmp_path, kind, **more):
    ids = {"bos_token_id": 0, "eos_token_id": 0}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": kind} | SIZES | ids | more))
    return tmp_path


@pytest.mark.parametrize(
    ("kind", "more"),
    [
        ("gpt2", {}),
        ("gpt_neox", {"intermediate_size": 80}),
        ("llama", {"intermediate_size": 48, "num_key_value_heads": 2}),
    ],
)
def test_one_token_costs_what_pytorch_counts_and_reads_its_cache(tmp_path, kind, more):
    config = transformers.AutoConfig.from_pretrained(saved(tmp_path, kind, **more))
    model = transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager")
    with torch.no_grad():
        cache = model(torch.arange(16)[None]).past_key_values
        with FlopCounterMode(display=False) as counter:
            model(torch.tensor([[3]]), past_key_values=cache)
    ours = shape_workload(api.load_baseline(tmp_path).shape, 17)
    # Rotary positions take one small product of their own.
    assert ours.total.macs == pytest.approx(counter.get_total_flops() / 2, abs=4)
    assert ours.total.state_bytes == sum(own[0].numel() + own[1].numel() for own in cache)
    # Every projection and norm is given a bias, which Llama's lack.
    assert ours.weight_footprint == pytest.approx(model.num_parameters(), rel=0.04)


@pytest.mark.parametrize(
    ("name", "vocabulary", "longest"),
    [("openai-community/gpt2", 50_257, 1024), ("EleutherAI/pythia-160m", 50_304, 2048)],
)
def test_a_published_model_by_hand(tiny, name, vocabulary, longest):
    try:
        baseline = api.load_baseline(name, "fp16", 1000)
    except api.InputError as error:
        if "Hugging Face failed" not in str(error):
            raise
        pytest.skip("Hugging Face cannot be reached")
    report = api.profile(tiny, [api.Line([1, 2])], lava_tokens=0, baseline=baseline)
    projections, cached = 12 * 12 * 768**2 + 768 * vocabulary, 12 * 2 * 768 * 1000
    dense = report.dense_per_token
    assert (dense.macs, dense.state_bytes) == (projections + cached, 2 * cached)
    energies = [row.with_memory_pj for row in report.dense_by_context]
    assert energies == sorted(set(energies))
    assert report.dense_by_context[-1].context == longest


def test_precision_and_a_sliding_window(tiny, tmp_path):
    folder = saved(tmp_path, "mistral", num_key_value_heads=4, head_dim=8, sliding_window=50)

    def profile(*options):
        baseline = api.load_baseline(folder, *options)
        return api.profile(tiny, [api.Line([1, 2])], lava_tokens=0, baseline=baseline)

    narrow, wide = profile("int8", 50), profile("fp32", 500)
    assert wide.dense_per_token.macs == narrow.dense_per_token.macs
    assert wide.dense_per_token.state_bytes == 4 * narrow.dense_per_token.state_bytes == 4 * 6400
    assert wide.ratios["with_memory"] > 3 * narrow.ratios["with_memory"]


@pytest.mark.parametrize(
    ("kind", "more", "message"),
    [
        ("gpt2", {"n_positions": 64}, "a context of at most 64"),
        ("gpt2", {"num_hidden_layers": 10**9}, "1 to 1,024 layers"),
        ("mixtral", {"num_key_value_heads": 4}, "not a plain transformer"),
        ("own", {"auto_map": {"AutoConfig": "own.Config"}}, "not a causal model"),
    ],
)
def test_what_cannot_be_counted_is_refused(spikevox, tmp_path, kind, more, message):
    (tmp_path / "own.py").write_text("open('ran', 'w')")
    folder = saved(tmp_path, kind, **more)
    assert message in spikevox.refusal("profile", "--baseline", folder, "--context", 99)
    assert not (tmp_path / "ran").exists()


def test_joules_come_from_rapl_where_it_can_be_read(tmp_path, monkeypatch):
    cpu = pytest.importorskip("zeus.device.cpu")
    package = tmp_path / "intel-rapl:0"
    for zone, name in (package, "package-0"), (package / "intel-rapl:0:0", "dram"):
        zone.mkdir()
        for file, text in {"name": name, "energy_uj": 1000, "max_energy_range_uj": 10**12}.items():
            (zone / file).write_text(str(text))
    monkeypatch.setattr(cpu.rapl, "RAPL_DIR", str(tmp_path))
    monkeypatch.setattr(cpu.rapl, "rapl_is_available", lambda: True)
    # Else it would start a process to watch for the counter's wrapping round.
    never = type("Never", (), {"get_num_wraparounds": lambda self: 0})
    monkeypatch.setattr(cpu.rapl, "RaplWraparoundTracker", lambda *_: never())
    monkeypatch.setattr(cpu, "_cpus", cpu.rapl.RAPLCPUs())
    with EnergyMonitor().measuring(tokens=10) as measured:
        (package / "energy_uj").write_text("3001000")
        (package / "intel-rapl:0:0" / "energy_uj").write_text("501000")
    assert (measured.joules["cpu"], measured.joules["dram"]) == pytest.approx((3, 0.5))
    assert measured.joules_per_token == pytest.approx(sum(measured.joules.values()) / 10)
    assert measured.not_measured is None


def test_without_counters_compare_says_not_measured(spikevox, monkeypatch):
    monkeypatch.setitem(sys.modules, "zeus.device", None)
    assert "joules were not measured" in spikevox("compare", "--backends", "sim,dense")
