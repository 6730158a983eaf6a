"""The spiking front end, rebuilt small on two recordings that many made-up speakers share."""

import json
import os
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import stft
from speaking import RIGHT, SENTENCE, WORD, WRONG, toy_recording

from spikevox_neuro import api
from spikevox_neuro.apps.audio.decoding import RATE, decode
from spikevox_neuro.apps.speech.frames import HOP, frame_levels
from spikevox_neuro.apps.speech.spiking import filter_bank
from spikevox_neuro.apps.speech.training import corpus, fit_acoustic, fit_fluency, spectra
from spikevox_neuro.apps.speech.training import rebuild_spiking as recipe
from spikevox_neuro.apps.speech.training.encodings import Encodings
from spikevox_neuro.apps.speech.training.fit_acoustic import Stage
from spikevox_neuro.apps.speech.wav2vec.encoding import encode
from spikevox_neuro.ir.linear import Projection

PARTS = ["filter bank", "spikevox-acoustic", "posteriors", "level and bandwidth"]
PARTS += ["alignment", "evidence", "fluency", "spikevox-acoustic-scorer"]


@pytest.fixture(scope="module")
def scorer(analyser, tmp_path_factory):
    """The file of the rebuilt scorer."""
    work = tmp_path_factory.mktemp("spiking")
    recordings = [toy_recording(number) for number in range(14)]
    (work / "corpus.json").write_text(json.dumps([*map(asdict, recordings)]))
    sounds = [*map(decode, (RIGHT, WRONG))]
    encodings = [encode(analyser.front_end_on().model, sound) for sound in sounds]
    which = {one.name: number % 2 for number, one in enumerate(recordings)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Encodings, "__getitem__", lambda self, one: encodings[which[one.name]])
        patch.setattr(corpus, "samples_of", lambda work, one: sounds[which[one.name]])
        patch.setattr(corpus, "synthetic_takes", lambda *_: [])
        patch.setattr(fit_fluency, "_fluent", lambda *_: [("1", SENTENCE, True, sounds[0], 1)])
        patch.setattr(fit_fluency, "_UPDATES", 50)
        patch.setattr(fit_acoustic, "_PIECE_SPECTRA", 400)
        patch.setattr(fit_acoustic, "_SAMPLE", Stage(0.003, 0, 0))
        patch.setattr(recipe, "SIZES", {"width": 48, "layers": 6, "hidden": 48, "taps": 3})
        patch.setattr(recipe, "FOLD_STAGES", (Stage(0.25, 0.03, 0), Stage(0.005, 0.001, 1)))
        patch.setattr(recipe, "STAGES", (Stage(0.1, 0.01, 2), Stage(0.005, 0.001, 3)))
        recipe.rebuild_spiking(work, work, work / "out", print)
    return work / "out" / "spikevox-acoustic-scorer.h5"


@pytest.fixture(scope="module")
def spiking(scorer):
    with api.Analyser(scorer) as opened:
        yield opened


@pytest.fixture(scope="module")
def acoustic(scorer):
    return api.load_model(scorer.with_name("spikevox-acoustic.h5"))


@pytest.fixture(scope="module")
def streamed(acoustic):
    """Logits and embeddings for a recording in the given pieces."""
    backend = api.open_backend(acoustic, "sim")

    def run(pieces):
        stream = api.AcousticStream(acoustic, backend)
        return np.vstack([*map(np.hstack, [*map(stream.feed, pieces), stream.finish()])])

    return run


def test_band_powers_are_those_of_scipys_spectrogram():
    samples = decode(WORD)
    window = np.hanning(400)
    hz, _, theirs = stft(samples, RATE, window, 400, 240, 512, boundary=None, padded=False)
    emphasis = 1.81 - 1.8 * np.cos(2 * np.pi * hz / RATE)
    powers = np.abs(theirs.T * window.sum()) ** 2 * emphasis
    wanted = powers @ filter_bank.triangles(filter_bank.mel(hz), 48)
    assert filter_bank.band_powers(samples) == pytest.approx(wanted, rel=0.01, abs=1e-9)
    assert spectra.powers_of(spectra.fine_spectra(samples)) == pytest.approx(wanted, 0.02, 1e-9)


@given(st.lists(st.integers(0, 24_000), max_size=12))
def test_any_pieces_give_the_integers_of_the_whole(streamed, cuts):
    samples = decode(WORD)[: 21_000 + sum(cuts) % 700]
    whole = streamed([samples])
    assert np.array_equal(streamed(np.split(samples, sorted(cuts))), whole)
    assert len(whole) == len(frame_levels(samples))


@pytest.mark.parametrize("frame", [20, 21])
def test_a_frame_depends_on_at_most_300_ms_after_its_start(streamed, frame):
    samples = decode(WORD)
    found = {}
    for ms in (200, 300):
        cut = frame * HOP + ms * RATE // 1000
        found[ms] = streamed([samples[:cut], 3 * samples[::-1]])[: frame + 1]
    whole = streamed([samples])[: frame + 1]
    assert np.array_equal(found[300], whole)
    assert not np.array_equal(found[200], whole)


def test_every_projection_reads_spikes_and_the_baseline_has_the_same_size(acoustic):
    graph, dense = acoustic.graph, api.load_model(acoustic.baseline)
    projections = [op for op in graph.ops.values() if isinstance(op, Projection)]
    assert [graph.inputs_of(op)[0].is_spikes for op in projections] == [True] * 14
    sizes = [{name: w.shape for name, w in model.weights().items()} for model in (acoustic, dense)]
    assert (sizes[0], dense.config.dense) == (sizes[1], True)


def test_its_words_lie_where_wav2vec_puts_them(spiking, analyser):
    ours, theirs = (one.analyze(RIGHT, SENTENCE) for one in (spiking, analyser))
    assert (ours.front_end, theirs.front_end) == ("spiking", "wav2vec")
    starts = [[word.start_s for word in one.words] for one in (ours, theirs)]
    assert starts[0] == pytest.approx(starts[1], abs=0.1)


def test_lava_gives_sims_analysis_from_the_features_on_and_every_part_is_counted(spiking):
    backends = "sim", "lava", "cpu", "dense"
    sim, lava, cpu, dense = (spiking.analyze(RIGHT, SENTENCE, name) for name in backends)
    assert lava.model_copy(update={"backend": "sim"}) == sim
    assert [part.part for part in sim.cost] == PARTS
    assert all(part.energy_pj for part in sim.cost if part.part != "fluency")
    assert (sim.cost[1].macs, cpu.cost[1].acs) == (0, pytest.approx(sim.cost[1].acs, 0.02))
    assert [part.part for part in dense.cost[1::6]] == ["dense-acoustic", "dense-acoustic-scorer"]
    steps = len(spiking.front_end_on().spectra(decode(RIGHT)))
    assert dense.cost[1].macs == steps * (196 * 48 + 6 * (2 * 48 * 48 + 3 * 48) + 48 * 80)
    with pytest.raises(api.InputError, match="its own front end"):
        spiking.score(spiking.prepare(RIGHT, SENTENCE), "dense")


def test_without_a_prompt_its_words_are_runs_of_phones(spiking):
    result = spiking.analyze(RIGHT)
    assert "ɹ" in result.transcript
    assert [result.transcript[slice(*w.letters)] for w in result.words] == result.transcript.split()
    assert [note.kind for note in result.notes] == ["unprompted"]


def test_a_front_end_needs_a_scorer_of_its_own(spikevox):
    mixed = "--scorer", "spikevox-scorer", "--front-end", "spiking"
    assert "is for the front end wav2vec" in spikevox.refusal("analyze", WORD, *mixed)
    assert "no bundled weights" in spikevox.refusal("analyze", WORD, "--front-end", "spiking")
    assert "--audio" in spikevox.refusal("profile", "--front-end", "spiking")


WITHOUT_TORCH = """
import sys
from spikevox_neuro import api
with api.Practice(scorer=sys.argv[1]) as practice:
    first = practice.analyze(*sys.argv[2:], "lava")
    assert practice.therapy(first.analysis_id, api.ExerciseOptions(backend="sim")).exercises
    print(practice.feedback(first.analysis_id).overall)
"""


def test_it_needs_no_pytorch_and_no_download(scorer, tmp_path):
    (tmp_path / "torch.py").write_text("raise ImportError")
    folders = dict.fromkeys(["HF_HOME", "HF_HUB_CACHE", "PYTHONPATH"], str(tmp_path))
    command = [sys.executable, "-c", WITHOUT_TORCH, scorer, WRONG, SENTENCE]
    assert subprocess.check_output(command, env=os.environ | folders | {"HF_HUB_OFFLINE": "1"})


def test_a_profile_places_both_models_and_prices_a_second_in_every_view(spikevox, scorer, tmp_path):
    given = "--audio", RIGHT, "--prompt", SENTENCE, "--lava-tokens", 0, "--placement", "order"
    found = spikevox.json("profile", scorer, *given)
    second, request = found["per_second"], sum(part["energy_pj"] for part in found["request"])
    assert (found["model"], second["chips"]) == ("spikevox-acoustic", 1)
    assert (second["cores"] > found["on_chip"]["cores"], second["times_real_time"] > 1) == (1, 1)
    assert [*second["real_time"]] == ["arithmetic", "with_memory", "chip_vs_chip", "same_chip"]
    ours, dense, wav2vec = second["full_speed"]["arithmetic"].values()
    assert ours == pytest.approx(request / found["duration_s"], rel=1e-3)
    assert ours < dense < wav2vec / 100
    paced, hurried = (second[n]["chip_vs_chip"]["spiking_pj"] for n in ("real_time", "full_speed"))
    assert paced > 0.17e12 > hurried  # a chip's least static power, for a whole second
    assert "A second of speech" in (tmp_path / "spikevox-report" / "profile.html").read_text()


def test_a_comparison_shows_both_front_ends(analyser, spiking):
    theirs, ours = api.compare_speech(analyser, RIGHT, SENTENCE, ["sim"], other=spiking).front_ends
    assert (theirs.front_end, ours.front_end, ours.why_not) == ("wav2vec", "spiking", None)
    found = api.compare_speech(spiking, RIGHT, SENTENCE, ["sim", "dense"])
    sim, dense = (run.request_energy_pj for run in found.backends)
    first, unrun = found.front_ends
    assert ours.energy_pj == first.energy_pj == sim < dense
    assert (unrun.score, unrun.energy_pj) == (None, pytest.approx(theirs.energy_pj, 1e-3))


def test_a_request_chooses_its_front_end(scorer, tmp_path):
    with (
        api.Practice(tmp_path, scorer) as practice,
        TestClient(api.create_app(practice), "http://127.0.0.1") as client,
    ):

        def sent(**fields):
            form = {"files": {"audio": RIGHT.read_bytes()}, "data": {"text": SENTENCE, **fields}}
            return client.post("/api/speech-analyze", **form)

        assert client.get("/api/health").json()["front_ends"] == ["spiking", "wav2vec"]
        assert sent().json()["front_end"] == "spiking"
        assert sent(front_end="wav2vec").json()["front_end"] == "wav2vec"
        assert sent(front_end="other").status_code == 422
