"""Whole analyses, with the real wav2vec 2.0 and the bundled scorers."""

import json
import shutil

import numpy as np
import pytest
import torch
from speaking import RIGHT, SENTENCE, WORD, WORDS, WRONG, encoded, flags_of, phones_of
from support import ROOT, random_weights, shared

from spikevox_neuro import api
from spikevox_neuro.apps.audio.decoding import RATE, as_wav, decode
from spikevox_neuro.apps.audio.manifest import good_rows
from spikevox_neuro.apps.speech.fluency import KINDS
from spikevox_neuro.apps.speech.training import splicing
from spikevox_neuro.apps.speech.wav2vec import int8
from spikevox_neuro.apps.speech.wav2vec.model import NAME, Wav2Vec
from spikevox_neuro.apps.speech.wav2vec.sizes import WEIGHTS, forward_count
from spikevox_neuro.cpu import cpu_features

ERRORS = [("red", "R"), ("rabbit", "R"), ("think", "TH")]


@pytest.fixture(scope="module")
def right(analyser):
    return analyser.analyze(RIGHT, SENTENCE)


def test_correct_speech_is_clear(right):
    assert (right.severity, flags_of(right), right.fluency.events) == ("none", [], [])
    assert right.transcript == SENTENCE[:-1].upper()
    assert all(c.status == "clear" and c.confidence < 0.2 for c in right.categories.values())
    times = [time for phone in phones_of(right) for time in (phone.start_s, phone.end_s)]
    assert times == sorted(times)
    assert 0.1 < times[0] < times[-1] < right.duration_s


def test_the_wrong_sounds_are_flagged_and_no_others(wrong):
    assert (flags_of(wrong), wrong.severity) == (ERRORS, "mild")
    assert wrong.transcript != SENTENCE[:-1].upper()
    assert wrong.words[1].phones[0].heard == "W"
    r, s = wrong.categories["r"], wrong.categories["s"]
    assert (r.status, s.status) == ("detected", "clear")
    assert r.confidence > 0.8 > 0.2 > s.confidence
    assert r.spike_density > 0.2 > s.spike_density
    assert r.pattern_mismatch > s.pattern_mismatch


def test_lava_gives_sims_analysis_and_the_float_backends_its_flags(analyser):
    utterance = analyser.prepare(WRONG, SENTENCE)
    sim, lava, cpu, dense = (
        analyser.score(utterance, name).analysis for name in ("sim", "lava", "cpu", "dense")
    )
    assert lava.model_copy(update={"backend": "sim"}) == sim
    assert flags_of(cpu) == flags_of(dense) == ERRORS
    assert (sim.scorer, dense.scorer) == ("spikevox-scorer", "dense-scorer")
    assert sim.cost[-1].macs == 0
    assert dense.cost[-1].energy_pj > 10 * sim.cost[-1].energy_pj


def test_the_dense_scorer_flags_nothing_in_correct_speech(analyser):
    assert flags_of(analyser.score(analyser.prepare(RIGHT, SENTENCE), "dense").analysis) == []


def test_the_scorers_are_small_and_of_one_size():
    ours, dense = (
        sum(w.size for w in api.load_model(name).weights().values())
        for name in ("spikevox-scorer", "dense-scorer")
    )
    assert 0.9 * dense < ours < min(1.1 * dense, 1.2e6)


@pytest.mark.usefixtures("analyser")  # which downloads the weights
def test_the_front_end_is_the_transformers_model_and_is_counted_as_torch_counts_it():
    from torch.utils.flop_counter import FlopCounterMode
    from transformers import Wav2Vec2ForCTC

    samples = torch.from_numpy(decode(WORD))
    theirs = Wav2Vec2ForCTC.from_pretrained(NAME, attn_implementation="eager")
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        wanted = theirs(((samples - samples.mean()) / samples.std())[None]).logits[0]
    assert torch.allclose(Wav2Vec(precision="fp32")(samples)[1], wanted, atol=0.02)
    counted = forward_count(len(wanted)).macs
    assert counted == pytest.approx(counter.get_total_flops() / 2, rel=0.02)
    assert sum(weight.numel() for weight in theirs.parameters()) == WEIGHTS


def test_bf16_keeps_the_last_layers_attention():
    samples = torch.from_numpy(decode(WORD))
    exact, narrow = (Wav2Vec(precision=name)(samples)[1] for name in ("fp32", "bf16"))
    assert (narrow - exact).norm() < 0.05 * (exact - exact.mean(0)).norm()


def test_int8_flags_the_same_sounds():
    with api.Analyser(precision="int8") as analyser:
        assert flags_of(analyser.analyze(WRONG, SENTENCE)) == ERRORS


@pytest.mark.parametrize("more", [set(), {"avxvnni"}])
def test_an_int8_product_survives_outliers_and_rows_of_one_sign(more, monkeypatch):
    monkeypatch.setattr(int8, "cpu_features", lambda: cpu_features() | more)
    rows, weight = torch.randn(2, 16, 768, generator=torch.Generator().manual_seed(0))
    rows[0], rows[1, 5], rows[2], weight[0] = 0, 300, weight[1], 1
    found, exact = int8.Int8Product(weight)(rows), rows @ weight.T
    assert ((found - exact).norm(dim=1) <= 0.06 * exact.norm(dim=1)).all()


def test_without_a_prompt_and_with_categories_missing(analyser):
    result = analyser.analyze(encoded(decode(WORD), "webm", "libopus"))
    assert (result.prompted, [word.text for word in result.words]) == (False, ["YELLOW", "LEMON"])
    th = result.categories["th"]
    assert (th.status, th.confidence, result.severity) == ("not assessed", None, "none")


def test_length_alone_does_not_make_it_worse(analyser):
    result = analyser.analyze(np.tile(decode(WRONG), 6), " ".join([SENTENCE] * 6))
    assert (result.severity, len(result.sentences)) == ("mild", 6)
    assert result.issues == pytest.approx(18, abs=3)


def test_a_word_left_out_and_a_word_added(analyser):
    result = analyser.analyze(RIGHT, SENTENCE.replace("sun", "warm sun").replace("red ", ""))
    assert [word.text for word in result.words if word.omitted] == ["warm"]
    assert [extra.word for extra in result.insertions] == [1]


def test_an_r_that_the_accent_drops_is_not_flagged(analyser):
    prompt = SENTENCE.replace("likes", "larks")
    assert ("larks", "R") in flags_of(analyser.analyze(RIGHT, prompt))
    assert ("larks", "R") not in flags_of(analyser.analyze(RIGHT, prompt, accent="non-rhotic"))


@pytest.mark.parametrize("kind", KINDS)
def test_a_spliced_dysfluency_is_found_where_it_is(analyser, kind):
    samples, utterance = decode(RIGHT), analyser.prepare(RIGHT, SENTENCE)
    splice = splicing.splice(samples, utterance, range(2, 3), kind, np.random.default_rng(1))
    sound, ((start, end),) = splicing.spliced(samples, [splice])
    (event,) = analyser.analyze(sound, SENTENCE).fluency.events
    assert (event.kind, event.word) == (kind, 2)
    assert start / RATE < (event.start_s + event.end_s) / 2 < end / RATE + 0.3


def test_a_pause_at_a_comma_is_no_block(analyser, right):
    samples, cut = decode(RIGHT), round(right.words[8].start_s * RATE)
    sound = np.insert(samples, cut, np.zeros(RATE))
    assert [e.kind for e in analyser.analyze(sound, SENTENCE).fluency.events] == ["block"]
    fluency = analyser.analyze(sound, SENTENCE.replace(" sun", ", sun")).fluency
    assert (fluency.events, len(fluency.pauses)) == ([], 1)


def test_silence_around_the_speech_is_trimmed_and_only_moves_its_times(analyser):
    short, long = (analyser.analyze(np.pad(decode(WORD), s * RATE), WORDS) for s in (1, 5))
    assert [p.score for p in phones_of(long)] == [p.score for p in phones_of(short)]
    assert long.words[1].end_s == pytest.approx(short.words[1].end_s + 4)
    assert long.cost[0] == short.cost[0]


def test_a_quiet_word_after_loud_ones_is_still_transcribed(analyser):
    quiet = decode(WORD) * 10 ** (-26 / 20)
    result = analyser.analyze(np.append(decode(RIGHT), quiet), f"{SENTENCE} {WORDS}")
    assert result.transcript.endswith("YELLOW LEMON")


def test_a_loud_click_does_not_hide_quiet_speech(analyser):
    sound = np.concatenate([np.zeros(8000), np.ones(50), np.zeros(RATE), 0.02 * decode(WORD)])
    assert analyser.analyze(sound, WORDS).score > 80


def test_a_scorer_that_the_first_release_built_still_scores():
    with api.Analyser(ROOT / "tests" / "formats" / "scorer-1" / "spikevox-scorer.h5") as stored:
        assert flags_of(stored.analyze(RIGHT, SENTENCE)) == []
        wrong = stored.analyze(WRONG, SENTENCE)
    assert set(ERRORS) <= set(flags_of(wrong))
    assert wrong.overall.model_dump(exclude_none=True) == {"completeness": 100}


def noise(swing):
    level = 1 + swing * np.sin(np.arange(2 * RATE) / 900)
    return 0.05 * level * np.random.default_rng(0).normal(size=2 * RATE)


@pytest.mark.parametrize(
    ("audio", "text", "message"),
    [
        (np.zeros(RATE), SENTENCE, "silent"),
        (noise(0), SENTENCE, "noise"),
        (noise(0.9), None, "noise"),
        (noise(0.9), "sun", "noise"),
        (noise(0)[:160], SENTENCE, "too short: 10 ms"),
        (b"%PDF-1.7 and so on", SENTENCE, "not audio"),
        (RIGHT, "My mother bakes a big cake every Monday.", "does not match"),
        (WORD, SENTENCE * 20, "does not match"),
        (RIGHT, "?!", "no words"),
        (np.zeros(601 * RATE, np.float32), None, "at most 600 s"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_what_cannot_be_scored_gets_a_message(analyser, audio, text, message):
    with pytest.raises(api.InputError, match=message):
        analyser.analyze(audio, text)


def test_a_bad_row_loses_no_other(spikevox, tmp_path):
    shutil.copy(WORD, tmp_path / "a.ogg")
    (tmp_path / "quiet.wav").write_bytes(as_wav(np.zeros(RATE)))
    given = [{"phones": ["Y", "EH1", "R", "OW0"]}, {}]
    rows = [{"audio": name, "text": WORDS} for name in ("gone.wav", "quiet.wav", "a.ogg")]
    lines = ["not json", *map(json.dumps, [*rows, rows[-1] | {"words": given}])]
    (tmp_path / "m.jsonl").write_text("\n".join(lines))
    printed = spikevox("analyze", "--manifest", "m.jsonl", "--json")
    *bad, plain, changed = map(json.loads, printed.splitlines())
    assert [sorted(row) for row in bad] == [["audio", "error", "line"]] * 3
    assert (plain["issues"], changed["words"][0]["phones"][2]["flagged"]) == (0, True)


def test_backends_are_compared_over_a_folder(spikevox, tmp_path):
    (folder := tmp_path / "takes").mkdir()
    shutil.copy(WRONG, folder / "a.OGG")
    (folder / "a.txt").write_text(SENTENCE + "\r\n", encoding="utf-8-sig")
    shutil.copy(WORD, folder / "b.ogg")
    for name in ("c.wav", "._a.ogg", "notes.md"):
        (folder / name).write_text("no sound")
    found = spikevox.json("compare", "--manifest", "takes", "--backends", "sim,dense")
    a, b, c = found["recordings"]
    assert (found["scored"], c["audio"], "not audio" in c["error"]) == (2, "c.wav", True)
    sim, dense = found["backends"]
    assert sim["issues"] == a["backends"][0]["issues"] >= len(ERRORS)
    assert (sim["identical"], dense["identical"]) == (2, 0)
    assert sim["energy_pj"] == sum(one["backends"][0]["cost"]["energy_pj"] for one in (a, b))
    assert "2 of 3 recordings" in spikevox("compare", "--manifest", "takes", "--backends", "sim")
    assert "holds no WAV" in spikevox.refusal("analyze", "--manifest", ".")


def test_the_profile_of_a_request_shows_the_front_end(spikevox, tmp_path):
    found = spikevox.json("profile", "--audio", WORD, "--prompt", WORDS)
    front, *_, scorer = found["request"]
    assert (found["tokens"], found["lava_check"]["identical"]) == (9, True)
    assert scorer["acs"] == pytest.approx(9 * found["per_token"]["acs"])
    assert front["energy_pj"] > 1000 * scorer["energy_pj"]
    assert "wav2vec 2.0" in (tmp_path / "spikevox-report" / "profile.html").read_text()


def test_the_papers_literal_method_runs_on_a_wide_spikegpt_only(tmp_path):
    torch.save(random_weights(1024, 384, 1), tmp_path / "wide.pth")
    with api.Analyser(api.load_model(tmp_path / "wide.pth", tokenizer="spikevox-lm")) as analyser:
        right, wrong = (analyser.analyze(WRONG, text).categories["s"] for text in (None, SENTENCE))
    assert right.pattern_mismatch == 0 < wrong.pattern_mismatch
    assert 0 < right.spike_density < 1
    with pytest.raises(api.InputError, match="384 LIF neurons"):
        api.Analyser("spikegpt-mini")


def test_scores_follow_the_experts(analyser):
    ours, theirs = [], []
    for row in good_rows(shared("speechocean762/dev.jsonl"))[::42]:
        ours += [p.score for p in phones_of(analyser.analyze(row.audio, row.text, words=row.words))]
        theirs += [score for word in row.fields["words"] for score in word["phone_scores"]]
    # These 583 phones give 0.66 to 0.69, by the front end's precision.
    assert np.corrcoef(ours, theirs)[0, 1] > 0.65
