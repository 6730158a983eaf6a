"""The integer model against the float model that it came from."""

import numpy as np
import pytest
import torch
from support import SENTENCES, random_weights, stressed

from spikevox_neuro import api
from spikevox_neuro.converters.lowering.equalise import equalised
from spikevox_neuro.ir.linear import Output
from spikevox_neuro.pipeline.agreement import spiking_signals


def imported(tmp_path, weights, dialect=None):
    torch.save(weights, tmp_path / "model.pth")
    return api.load_model(tmp_path / "model.pth", dialect)


def perplexities(model, lines):
    return [api.score(model, api.open_backend(model, b), lines).perplexity for b in ("cpu", "sim")]


def firing_rates(model, backend, ids):
    running = api.open_backend(model, backend)
    # Many short sequences: along one, a flipped spike changes all that follows it.
    states = [running.new_state() for _ in range(len(ids) // 20)]
    values = running.feed({"ids": ids}, states, read=spiking_signals(model))
    return np.array([spikes.mean() for spikes in values.values()])


@pytest.mark.parametrize("name", ["spikevox-lm", "spikegpt-mini"])
def test_integer_perplexity_is_within_1_percent(name, valid_lines):
    model = api.load_model(name)
    lines = list(api.from_text(model, valid_lines[:1000]))
    long = [api.Line([token for line in lines for token in line.ids][:10_000])]
    assert len(long[0].ids) == 10_000
    for tokens in (lines, long):
        on_cpu, on_sim = perplexities(model, tokens)
        assert on_sim == pytest.approx(on_cpu, rel=0.01)


@pytest.mark.parametrize("name", ["spikevox-lm", "spikegpt-mini"])
def test_integer_perplexity_is_within_1_percent_on_the_bundled_text(name):
    model, random = api.load_model(name), np.random.default_rng(0)
    lines = list(api.from_text(model, SENTENCES))
    # On their 760 tokens, flipped spikes move perplexity by 2%. Other orders flip other spikes.
    order = np.concatenate([random.permutation(len(lines)) for _ in range(14)])
    long = api.Line([token for index in order for token in lines[index].ids][:10_000])
    assert len(long.ids) == 10_000
    on_cpu, on_sim = perplexities(model, [long])
    assert on_sim == pytest.approx(on_cpu, rel=0.01)


@pytest.mark.parametrize("dialect", ["run", "train"])
def test_firing_rates_hold_on_a_stress_checkpoint(tmp_path, dialect):
    ids, text = np.random.default_rng(0).integers(0, 200, (2, 1600)).tolist()
    model = imported(tmp_path, stressed(random_weights(200, 192, 7)), dialect)
    model = api.convert(model, [api.Line(text[:600])])
    wanted = firing_rates(model, "cpu", ids)
    assert wanted.max() > 0.1
    assert np.abs(firing_rates(model, "sim", ids) - wanted).max() < 0.02


def test_equalising_changes_the_weights_but_not_the_function(tmp_path):
    weights = random_weights()
    for name, value in weights.items():
        if value.ndim == 2 and name != "emb.weight":
            value[:, 3] *= 50
    model = imported(tmp_path, weights)
    before, after = model.weights(), equalised(model.weights())
    for name in (name for name, value in weights.items() if value.ndim == 2 and "emb" not in name):
        sizes = np.abs(after[name]).max(axis=0)
        assert sizes[3] < 20 * np.median(sizes), name
    ids = torch.arange(40)[None]
    torch.testing.assert_close(*(model.config.loaded(w)(ids) for w in (before, after)))


def test_only_accumulators_are_wider_than_16_bits(tiny):
    for op in tiny.graph.ops.values():
        assert op.out.bits <= (32 if op.name.endswith((".sum", "value.gated")) else 16), op.name
        assert all(value.dtype == np.int8 for _, value in op.constants("matrix"))
    assert [op.name for op in tiny.graph.ops.values() if isinstance(op, Output)] == ["logits"]


def test_an_input_is_narrowed_until_its_sum_cannot_wrap(tmp_path):
    weights = random_weights(40, 200, 1)
    weights["blocks.0.ffn.value.weight"] = weights["blocks.0.ffn.value.weight"].sign() / 20
    graph = api.convert(imported(tmp_path, weights)).graph
    assert graph.signals["blocks.0.ffn.square"].high == (2**31 - 1) // (800 * 127)


def test_every_layer_is_reported_and_one_past_the_bound_is_named(tiny):
    errors = {layer.name: layer.error for layer in tiny.layers}
    parts = ["ln1", "att.mix_k", "att.key", "att.wkv", "att.gate", "lif1", "ffn.square", "sum2"]
    assert {"emb", "head", *(f"blocks.1.{part}" for part in parts)} <= errors.keys()
    assert 0.001 < errors["head"] < 0.01  # what rounding weights to 8 bits costs
    with pytest.raises(api.ConversionError, match=r"Layer emb differs .* the bound is 0\.1%"):
        api.convert(tiny, max_error=0.001)


def test_saturation_on_unseen_tokens_is_reported(tmp_path):
    weights = random_weights()
    weights["emb.weight"][:, 0] = weights["emb.weight"][:, 1:].mean(1)
    weights["emb.weight"][7, 0] = 1000  # only token 7 wakes the channel that the gain amplifies
    weights["blocks.0.ln0.weight"][0] = 100
    model = imported(tmp_path, weights)
    text = [api.Line([1, 2, 3] * 4)] * 20 + [api.Line([7] * 12)]
    with pytest.raises(
        api.ConversionError, match=r"Layer blocks\.0\.ln0 .* 0\.[1-9]% of its values"
    ):
        api.convert(model, text)


def test_spike_coding_removes_every_mac_and_more_levels_lose_less(valid_lines):
    model = api.load_model("spikegpt-mini")
    lines = list(api.from_text(model, valid_lines[:300]))
    graded = api.profile(model, lines, lava_tokens=0)
    coarse, default = (
        api.profile(api.convert(model, coding="spikes", **knob), lines, lava_tokens=0)
        for knob in ({"levels": 0.5}, {})
    )
    assert graded.per_token.acs == coarse.per_token.macs == default.per_token.macs == 0
    assert coarse.acs_per_synapse < default.acs_per_synapse <= 1.5
    assert default.perplexity < min(coarse.perplexity, 1.05 * graded.perplexity)
