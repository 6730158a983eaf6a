"""The training corpus in a work folder: `audio/NAME.wav`, and the labels in `corpus.json`.

It depends on no front end. A recording's sound depends only on its name, and one that is already
in the folder is kept, so building it again resumes.
"""

import json
import lzma
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from spikevox_neuro.apps.audio.decoding import Samples, as_wav, decode
from spikevox_neuro.apps.audio.manifest import Row, good_rows
from spikevox_neuro.apps.speech import lexicon
from spikevox_neuro.apps.speech.alignment import align
from spikevox_neuro.apps.speech.evidence import Acoustics
from spikevox_neuro.apps.speech.timing import timing_of
from spikevox_neuro.apps.speech.training import augmentation, excerpts, synthetic_corpus
from spikevox_neuro.apps.speech.training.recording import (
    Condition,
    Planned,
    Recording,
    Report,
    words_of,
)
from spikevox_neuro.apps.speech.training.voices import PIPER_VOICES
from spikevox_neuro.outputs import remove_stale_scratch, write_file

_Shares = dict[Condition, float]
_PLAIN: _Shares = {"as recorded": 0.5, "room": 0.5}
_HARD: _Shares = {"child": 0.5, "narrow": 0.3, "talk": 0.2}
_ANY: _Shares = {"as recorded": 0.15, "room": 0.35, "child": 0.25, "narrow": 0.17, "talk": 0.08}
_SHORT: _Shares = {"as recorded": 0.25, "room": 0.3, "narrow": 0.45}
_HOME: _Shares = {"narrow": 0.4, "talk": 0.6}
_NATIVE: list[_Shares] = [{"room": 1}, {"room": 1}, {"child": 1}, _HOME]
"""A recording gets one variant for each such table of conditions that it is given."""

_NOISES, _WORDS, _SOUNDS, _HOME_EVERY = 80, 300, 360, 10


def build(
    data: Path, work: Path, listen: Callable[[Recording], Acoustics], report: Report
) -> list[Recording]:
    """`listen` is any front end; it finds the words and sounds that are cut out."""
    index = work / "corpus.json"
    if not index.exists():
        remove_stale_scratch(work / "audio")
        recordings = list[Recording]()
        for recording in _recordings(data, work, listen):
            recordings.append(recording)
            if len(recordings) % 500 == 0:
                report(f"The corpus has {len(recordings):,} recordings.")
        write_file(index, json.dumps([*map(asdict, recordings)]), None)
    return [Recording(**fields) for fields in json.loads(index.read_text(encoding="utf-8"))]


def synthetic_takes(
    data: Path, work: Path, parts: Sequence[synthetic_corpus.Part]
) -> list[Recording]:
    """As they were spoken, with no room or other change."""
    return _kept(work, synthetic_corpus.planned(sentences(data)[::4], data / "kokoro", parts))


def samples_of(work: Path, recording: Recording) -> Samples:
    return decode(_path(work, recording))


def sentences(data: Path, split: str = "train") -> list[str]:
    packed = (data / "sentences" / f"{split}.txt.xz").read_bytes()
    return lzma.decompress(packed).decode().splitlines()


def native_rows(data: Path) -> list[Row]:
    rows = good_rows(data / "librispeech" / "manifest.jsonl")
    return [row for row in rows if row.fields["use"] == "train"]


def _recordings(
    data: Path, work: Path, listen: Callable[[Recording], Acoustics]
) -> Iterator[Recording]:
    learners = _kept(work, map(_learner, good_rows(data / "speechocean762" / "train.jsonl")))
    natives = _kept(work, map(_native, native_rows(data)))
    takes = synthetic_takes(data, work, synthetic_corpus.PARTS)
    clear = [one for one in learners if one.is_clear]
    correct = [one for one in takes if one.phones == one.said and len(one.words) > 1]
    words, sounds = _excerpts(work, [*natives, *correct, *clear], listen)
    varied = partial(_variants, work, natives)
    yield from learners + natives
    yield from varied(natives, _NATIVE)
    yield from varied(clear[::_HOME_EVERY], [_HOME])
    yield from varied([one for one in takes if one.speaker in PIPER_VOICES], [_ANY])
    # Kokoro takes seven times as long to speak as to encode, so each of its takes is used twice.
    yield from varied([one for one in takes if one.speaker not in PIPER_VOICES], [_PLAIN, _HARD])
    yield from varied(words, [_SHORT])
    yield from varied(sounds, [_PLAIN])
    for name in (f"noise-{number}" for number in range(_NOISES)):
        recording = Recording.correct(name, "noise", name, [], [])
        yield from _kept(work, [(recording, partial(augmentation.noise, _random(name)))])


def _excerpts(
    work: Path, wholes: Sequence[Recording], listen: Callable[[Recording], Acoustics]
) -> tuple[list[Recording], list[Recording]]:
    words, sounds = list[Recording](), list[Recording]()
    for at in _random("excerpts").permutation(len(wholes)):
        whole = wholes[at]
        if len(sounds) >= _SOUNDS and whole.source != "learner":
            continue
        if len(sounds) >= _SOUNDS and len(words) >= _WORDS:
            break
        acoustics, samples = listen(whole), samples_of(work, whole)
        alignment = align(acoustics.log_p[:, 0], [[tuple(word)] for word in whole.said])
        timed = samples, alignment, timing_of(acoustics.level, acoustics.log_p[:, 0], alignment)
        if len(words) < _WORDS:
            words += _kept(work, excerpts.single_words(whole, *timed))
        if len(sounds) < _SOUNDS:
            sounds += _kept(work, excerpts.held_sound(whole, *timed, _random(whole.name)))
    return words, sounds


def _variants(
    work: Path, talkers: Sequence[Recording], originals: Sequence[Recording], tables: list[_Shares]
) -> Iterator[Recording]:
    def sound(original: Recording, condition: Condition, random: Generator) -> Samples:
        others = [one for one in talkers if one.speaker != original.speaker] or talkers
        talk = samples_of(work, others[int(random.integers(len(others)))])
        return augmentation.under(condition, samples_of(work, original), talk, random)

    for original in originals:
        for number, shares in enumerate(tables):
            random = _random(name := f"{original.name}+{number}")
            condition = [*shares][random.choice(len(shares), p=[*shares.values()])]
            variant = replace(original, name=name, condition=condition)
            yield from _kept(work, [(variant, partial(sound, original, condition, random))])


def _kept(work: Path, planned: Iterable[Planned]) -> list[Recording]:
    recordings = []
    for recording, sound in planned:
        if not (path := _path(work, recording)).exists():
            samples = sound()
            write_file(path, as_wav(samples / max(1, np.abs(samples).max())), None)
        recordings.append(recording)
    return recordings


def _path(work: Path, recording: Recording) -> Path:
    return work / "audio" / f"{recording.name}.wav"


def _random(name: str) -> Generator:
    return np.random.default_rng([*name.encode()])


def _learner(row: Row) -> Planned:
    words, speaker = row.fields["words"], row.fields["speaker"]
    texts, phones, scores = ([w[key] for w in words] for key in ("text", "phones", "phone_scores"))
    recording = Recording(row.audio.stem, "learner", speaker, texts, phones, phones, scores)
    experts = [row.fields[key] for key in ("accuracy", "fluency", "prosodic", "total")]
    return replace(recording, sentence_scores=experts), partial(decode, row.audio)


def _native(row: Row) -> Planned:
    words = words_of(row.text or "")
    phones = [list(lexicon.pronunciations(word)[0]) for word in words]
    recording = Recording.correct(row.audio.stem, "native", row.fields["speaker"], words, phones)
    return recording, partial(decode, row.audio)
