"""The training corpus, and `train-scorer` on two recordings that many made-up speakers share."""

import json
import shutil
from dataclasses import asdict
from functools import partial

import numpy as np
import pytest
from speaking import RIGHT, SENTENCE, WORD, WORDS, WRONG, toy_recording

from spikevox_neuro import api
from spikevox_neuro.apps.audio.decoding import decode
from spikevox_neuro.apps.speech import lexicon
from spikevox_neuro.apps.speech.training import corpus, fit_fluency, fit_heads, synthetic_corpus
from spikevox_neuro.apps.speech.training.encodings import Encodings
from spikevox_neuro.apps.speech.training.phone_errors import ADDITION, PhoneError
from spikevox_neuro.apps.speech.training.recording import Recording, words_of
from spikevox_neuro.apps.speech.training.voices import KOKORO_VOICES, KokoroSpeaker
from spikevox_neuro.apps.speech.wav2vec.encoding import encode


def test_the_corpus_keeps_its_audio_and_phones_and_resumes(analyser, tmp_path, monkeypatch):
    words = words_of(WORDS)
    phones = [list(lexicon.listed(word)[0]) for word in words]
    scored = [
        {"text": word, "phones": own, "phone_scores": [2] * len(own)}
        for word, own in zip(words, phones, strict=True)
    ]
    row = {"text": WORDS, "speaker": "1", "use": "train", "words": scored}
    row |= dict.fromkeys(["accuracy", "fluency", "prosodic", "total"], 9)
    for folder, name in (("speechocean762", "train"), ("librispeech", "manifest")):
        (tmp_path / folder).mkdir()
        shutil.copy(WORD, tmp_path / folder / f"{name}.ogg")
        (tmp_path / folder / f"{name}.jsonl").write_text(json.dumps(row | {"audio": f"{name}.ogg"}))
    take = Recording.correct("take", "synthetic", KOKORO_VOICES[0], words, phones)
    monkeypatch.setattr(corpus, "sentences", lambda data: [])
    monkeypatch.setattr(corpus, "_NOISES", 1)
    monkeypatch.setattr(synthetic_corpus, "planned", lambda *_: [(take, partial(decode, WORD))])
    acoustics = analyser.front_end_on()(decode(WORD))
    build = partial(corpus.build, tmp_path, tmp_path / "work", lambda one: acoustics, print)

    first = build()
    sounds = [corpus.samples_of(tmp_path / "work", one) for one in first]
    assert {one.source for one in first} == {"learner", "native", "synthetic", "excerpt", "noise"}
    assert all(one.said == phones for one in first if one.source not in ("excerpt", "noise"))
    for lost in ("corpus.json", "audio/take+1.wav", "audio/manifest+2.wav"):
        (tmp_path / "work" / lost).unlink()
    monkeypatch.setattr(synthetic_corpus, "planned", lambda *_: [(take, pytest.fail)])
    assert build() == first
    for one, sound in zip(first, sounds, strict=True):
        assert np.array_equal(corpus.samples_of(tmp_path / "work", one), sound)


def test_kokoro_is_told_each_error_in_its_own_symbols(tmp_path):
    with pytest.raises(api.InputError, match="kokoro-js"):
        KokoroSpeaker(tmp_path, "af_heart")
    (tmp_path / "af_heart.bin").touch()
    text = "The spoon is thirty"
    phones = [lexicon.listed(word)[0] for word in words_of(text)]
    errors = {1: PhoneError(0, "AH0", ADDITION), 3: PhoneError(0, "F", "th→f")}
    symbols = KokoroSpeaker(tmp_path, "af_heart").symbols(text, phones, errors)
    assert symbols.startswith("ðə səpˈun ɪz fˈɜɹ")


def test_a_rebuilt_scorer_learns_its_corpus_and_needs_its_own_heads(
    spikevox, analyser, tmp_path, monkeypatch
):
    monkeypatch.setattr(fit_heads, "_BATCH_FRAMES", 256)
    monkeypatch.setattr(fit_heads, "EPOCHS", 5)
    monkeypatch.setattr(corpus, "synthetic_takes", lambda *_: [])
    recordings = [toy_recording(number) for number in range(26)]
    encodings = [encode(analyser.front_end_on().model, decode(file)) for file in (RIGHT, WRONG)]
    fluent = [("1", SENTENCE, True, decode(RIGHT), 1)]
    monkeypatch.setattr(fit_fluency, "_fluent", lambda data, random: fluent)
    of_name = {one.name: encodings[number % 2] for number, one in enumerate(recordings)}
    monkeypatch.setattr(Encodings, "__getitem__", lambda self, one: of_name[one.name])
    monkeypatch.setattr(Encodings, "model", analyser.front_end_on().model)
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / "corpus.json").write_text(json.dumps([*map(asdict, recordings)]))
    spikevox("train-scorer", ".", "--work", "work", "-o", "out")

    with api.Analyser("out/spikevox-scorer.h5") as rebuilt:
        for backend in ("sim", "dense"):
            right, wrong = (rebuilt.analyze(file, SENTENCE, backend) for file in (RIGHT, WRONG))
            assert wrong.categories["r"].accuracy < right.categories["r"].accuracy
            assert wrong.overall.total < right.overall.total
    (tmp_path / "out" / "fluency.json").write_text('{"version": 2}')
    with pytest.raises(api.InputError, match="not a fluency model"):
        api.Analyser("out/spikevox-scorer.h5")
    (tmp_path / "out" / "phone-heads.safetensors").unlink()
    with pytest.raises(api.InputError, match="trained with beside it"):
        api.Analyser("out/spikevox-scorer.h5")
