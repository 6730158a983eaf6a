"""Training the fluency model: on dysfluencies spliced into speech, and on its own pauses."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn

from spikevox_neuro.apps.audio.decoding import RATE, Samples, decode
from spikevox_neuro.apps.audio.manifest import good_rows
from spikevox_neuro.apps.audio.voice import Voice
from spikevox_neuro.apps.speech.evidence import Acoustics
from spikevox_neuro.apps.speech.fluency import KINDS, FluencyModel
from spikevox_neuro.apps.speech.frames import HOP
from spikevox_neuro.apps.speech.gaps import Gap, gaps_of
from spikevox_neuro.apps.speech.prompt import Prompt
from spikevox_neuro.apps.speech.training import augmentation, corpus, splicing
from spikevox_neuro.apps.speech.training.recording import words_of
from spikevox_neuro.apps.speech.training.voices import PIPER_VOICES
from spikevox_neuro.apps.speech.utterance import AlignedSpeech, align_speech
from spikevox_neuro.errors import InputError

FLUENT = len(KINDS)
_NATIVE_REPEATS, _LEARNERS, _PASSAGES, _WORDS_A_SPLICE = 6, 250, 120, 6
_HESITATION, _SURE_OVERLAP, _CLEAR_OF = 15, 10, 5
"""In frames."""
_HIDDEN, _UPDATES, _THRESHOLD = 48, 1500, 0.9


def labelled_gaps(
    data: Path, listen: Callable[[str, Samples], Acoustics]
) -> Iterator[tuple[Gap, int]]:
    """Of each fluent recording as it is, and then with splices, mostly in a simulated room.

    `listen` is given the speaker and the sound.
    """
    random = np.random.default_rng(0)
    for speaker, text, practised, samples, repeats in _fluent(data, random):
        acoustics, words = listen(speaker, samples), words_of(text)
        speech = _aligned(acoustics, words)
        yield from _labelled(speech, practised)
        if len(words) > 4:  # a word that the prompt lacks is an insertion, not a repetition
            fewer = np.delete(words, random.integers(len(words))).tolist()
            yield from _labelled(_aligned(acoustics, fewer), practised)
        if speech is None or len(speech.read) < len(words):
            continue
        for _ in range(repeats):
            splices = _splices(samples, speech, random)
            sound, spans = splicing.spliced(samples, splices)
            sound = augmentation.in_a_room(sound, random) if random.random() < 0.7 else sound
            kinds = [KINDS.index(one.kind) for one in splices]
            own = [(kind, a // HOP, b // HOP) for kind, (a, b) in zip(kinds, spans, strict=True)]
            spliced = _aligned(listen(speaker, sound), words)
            yield from _labelled(spliced, practised, own)


def _aligned(acoustics: Acoustics, words: Sequence[str]) -> AlignedSpeech | None:
    try:
        return align_speech(acoustics, Prompt.of(" ".join(words), "rhotic"), "rhotic")
    except InputError:
        return None


def _fluent(
    data: Path, random: np.random.Generator
) -> Iterator[tuple[str, str, bool, Samples, int]]:
    for row in corpus.native_rows(data):
        yield row.fields["speaker"], row.text or "", True, decode(row.audio), _NATIVE_REPEATS
    learners = good_rows(data / "speechocean762" / "train.jsonl")
    learners.sort(key=lambda row: -row.fields["fluency"] - row.fields["accuracy"])
    for row in learners[:_LEARNERS]:
        yield row.fields["speaker"], row.text or "", False, decode(row.audio), 1
    # The native readers pause too seldom to learn from, so voices read clauses and sentences too.
    lines = [line for line in corpus.sentences(data) if ", " in line and len(line.split()) < 12]
    for name in PIPER_VOICES:
        voice = Voice(name)
        for _ in range(_PASSAGES // len(PIPER_VOICES)):
            first, second = (lines[at] for at in random.integers(len(lines), size=2))
            pause = np.zeros(round(random.uniform(0.2, 1.6) * RATE), np.float32)
            sound = np.concatenate([voice.say(first), pause, voice.say(second)])
            yield name, f"{first} {second}", True, augmentation.in_a_room(sound, random), 1


def _splices(
    samples: Samples, speech: AlignedSpeech, random: np.random.Generator
) -> list[splicing.Splice]:
    count, splices = len(speech.prompt.words), []
    for first in range(0, count, _WORDS_A_SPLICE):
        words = range(first, min(count, first + _WORDS_A_SPLICE - 1))
        kind = KINDS[random.integers(FLUENT)]
        splices.append(splicing.splice(samples, speech, words, kind, random))
    return [one for one in splices if one]


def _labelled(
    speech: AlignedSpeech | None, practised: bool, splices: Sequence[tuple[int, int, int]] = ()
) -> Iterator[tuple[Gap, int]]:
    """Each gap whose kind is certain. A long pause is fluent only in a practised reader."""
    for gap in gaps_of(speech) if speech else ():
        shared = [(min(b, gap.stop) - max(a, gap.start), kind) for kind, a, b in splices]
        overlap, kind = max(shared, default=(-_CLEAR_OF, FLUENT))
        if overlap >= _SURE_OVERLAP:
            yield gap, kind
        elif overlap <= -_CLEAR_OF and (practised or np.ptp(gap.silence) <= _HESITATION):
            yield gap, FLUENT


def fit_fluency(examples: Sequence[tuple[Gap, int]]) -> FluencyModel:
    torch.manual_seed(0)
    x = torch.tensor([gap.features for gap, _ in examples])
    kinds = torch.tensor([kind for _, kind in examples])
    mean, spread = x.mean(0), x.std(0) + 1e-3
    hidden, output = nn.Linear(len(mean), _HIDDEN), nn.Linear(_HIDDEN, FLUENT + 1)
    network = nn.Sequential(hidden, nn.ReLU(), nn.Dropout(0.2), output)
    optimiser = torch.optim.AdamW(network.parameters(), 0.01, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, _UPDATES)
    for batch in torch.randint(len(x), (_UPDATES, 256)):
        noisy = (x[batch] - mean) / spread + 0.3 * torch.randn(len(batch), len(mean))
        nn.functional.cross_entropy(network(noisy), kinds[batch]).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    weight = hidden.weight / spread
    layers = (weight, hidden.bias - weight @ mean), (output.weight, output.bias)
    first, last = (torch.vstack([w.T, b]).double().round(decimals=4).tolist() for w, b in layers)
    return FluencyModel(hidden=first, output=last, threshold=_THRESHOLD)
