"""`train-scorer`, on a corpus of two recordings that many made-up speakers share."""

import json
from dataclasses import asdict

import pytest
from speaking import RIGHT, SENTENCE, WRONG

from spikevox_neuro import api
from spikevox_neuro.apps.audio.decoding import decode
from spikevox_neuro.apps.speech import lexicon
from spikevox_neuro.apps.speech.training import fit_fluency, fit_heads
from spikevox_neuro.apps.speech.training.recording import Recording, words_of
from spikevox_neuro.apps.speech.training.synthetic_corpus import VOICES
from spikevox_neuro.apps.speech.wav2vec.encoding import encode

ERRORS = {"red": "W", "rabbit": "W", "think": "F"}


def recording(number):
    words, wrong = words_of(SENTENCE), number % 2
    phones = [list(lexicon.listed(word)[0]) for word in words]
    errors = [ERRORS.get(word) if wrong else None for word in words]
    said = [[error or own[0], *own[1:]] for error, own in zip(errors, phones, strict=True)]
    scores = [
        [2.0 * (not error), *[2.0] * len(own[1:])]
        for error, own in zip(errors, phones, strict=True)
    ]
    origin = ("synthetic", VOICES[number % 4]) if number > 5 else ("learner", str(number))
    return Recording(f"take-{number}", *origin, words, phones, said, scores)


def test_a_rebuilt_scorer_learns_its_corpus_and_needs_its_own_heads(
    spikevox, analyser, tmp_path, monkeypatch
):
    monkeypatch.setattr(fit_heads, "_BATCH_FRAMES", 256)
    monkeypatch.setattr(fit_heads, "EPOCHS", 5)
    recordings = [recording(number) for number in range(26)]
    encodings = [encode(analyser.wav2vec, decode(file)) for file in (RIGHT, WRONG)]
    fluent = [("1", SENTENCE, True, decode(RIGHT), 1)]
    monkeypatch.setattr(fit_fluency, "_fluent", lambda data, random: fluent)
    for number, one in enumerate(recordings):
        one.save(tmp_path / "work", encodings[number % 2])
    (tmp_path / "work" / "corpus.json").write_text(json.dumps([*map(asdict, recordings)]))
    spikevox("train-scorer", ".", "--work", "work", "-o", "out")

    with api.Analyser("out/spikevox-scorer.h5") as rebuilt:
        for backend in ("sim", "dense"):
            right, wrong = (rebuilt.analyze(file, SENTENCE, backend) for file in (RIGHT, WRONG))
            assert wrong.categories["r"].accuracy < right.categories["r"].accuracy
    (tmp_path / "out" / "fluency.json").write_text('{"version": 2}')
    with pytest.raises(api.InputError, match="not a fluency model"):
        api.Analyser("out/spikevox-scorer.h5")
    (tmp_path / "out" / "phone-heads.safetensors").unlink()
    with pytest.raises(api.InputError, match="trained with beside it"):
        api.Analyser("out/spikevox-scorer.h5")
