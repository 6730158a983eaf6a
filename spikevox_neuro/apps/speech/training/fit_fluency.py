"""Training the fluency model: on dysfluencies spliced into speech, and on its own pauses."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn

from spikevox_neuro.apps.audio.decoding import RATE, Samples, decode
from spikevox_neuro.apps.audio.manifest import good_rows
from spikevox_neuro.apps.audio.voice import Voice
from spikevox_neuro.apps.speech.acoustic_shape import HOP
from spikevox_neuro.apps.speech.fluency import KINDS, FluencyModel
from spikevox_neuro.apps.speech.frames import Frames
from spikevox_neuro.apps.speech.gaps import Gap, gaps_of
from spikevox_neuro.apps.speech.listening import Listening
from spikevox_neuro.apps.speech.training import corpus, scripts, splicing, synthesis
from spikevox_neuro.apps.speech.training.recording import words_of

FLUENT = len(KINDS)
_NATIVE_TAKES, _LEARNERS, _PASSAGES, _WORDS_A_SPLICE = 6, 250, 120, 6
_HESITATION, _SURE_OVERLAP, _CLEAR_OF = 15, 10, 5
"""In frames."""
_HIDDEN, _UPDATES, _THRESHOLD = 48, 1500, 0.9

Hear = Callable[[Samples], Frames]
Listen = Callable[[Frames, str, Sequence[str]], Listening | None]
"""Of frames, their speaker and their words. None is a refusal."""


@dataclass(frozen=True)
class Take:
    speaker: str
    words: list[str]
    reader: bool
    """A practised one, whose pauses are all fluent. A learner's may be hesitations."""
    frames: Frames
    splices: Sequence[tuple[int, int, int]] = ()
    """Each one's index in KINDS, and its frames."""


def takes(data: Path, hear: Hear, listen: Listen) -> Iterator[Take]:
    """Each fluent recording as it is, and then with splices, mostly in a room."""
    random = np.random.default_rng(0)
    for speaker, text, reader, samples, times in _fluent(data, random):
        words, frames = words_of(text), hear(samples)
        yield Take(speaker, words, reader, frames)
        if len(words) > 4:  # a word that the prompt lacks is an insertion, not a repetition
            yield Take(
                speaker, np.delete(words, random.integers(len(words))).tolist(), reader, frames
            )
        heard = listen(frames, speaker, words)
        if heard is None:
            continue
        for _ in range(times):
            made = _splices(samples, heard, random)
            sound, spans = splicing.spliced(samples, made)
            sound = synthesis.in_a_room(sound, random) if random.random() < 0.7 else sound
            kinds = [KINDS.index(one.kind) for one in made]
            own = [(kind, a // HOP, b // HOP) for kind, (a, b) in zip(kinds, spans, strict=True)]
            yield Take(speaker, words, reader, hear(sound), own)


def _fluent(
    data: Path, random: np.random.Generator
) -> Iterator[tuple[str, str, bool, Samples, int]]:
    for row in corpus.native_rows(data):
        yield row.fields["speaker"], row.text or "", True, decode(row.audio), _NATIVE_TAKES
    learners = good_rows(data / "speechocean762" / "train.jsonl")
    learners.sort(key=lambda row: -row.fields["fluency"] - row.fields["accuracy"])
    for row in learners[:_LEARNERS]:
        yield row.fields["speaker"], row.text or "", False, decode(row.audio), 1
    # The native readers pause too seldom to learn from, so voices read clauses and sentences too.
    lines = [line for line in corpus.sentences(data) if ", " in line and len(line.split()) < 12]
    for name in scripts.VOICES:
        voice = Voice(name)
        for _ in range(_PASSAGES // len(scripts.VOICES)):
            first, second = (lines[at] for at in random.integers(len(lines), size=2))
            pause = np.zeros(round(random.uniform(0.2, 1.6) * RATE), np.float32)
            sound = np.concatenate([voice.say(first), pause, voice.say(second)])
            yield name, f"{first} {second}", True, synthesis.in_a_room(sound, random), 1


def _splices(
    samples: Samples, heard: Listening, random: np.random.Generator
) -> list[splicing.Splice]:
    count, made = len(heard.prompt.words), []
    for first in range(0, count, _WORDS_A_SPLICE):
        words = range(first, min(count, first + _WORDS_A_SPLICE - 1))
        made.append(splicing.splice(samples, heard, words, KINDS[random.integers(FLUENT)], random))
    return [one for one in made if one]


def labelled(take: Take, listen: Listen) -> Iterator[tuple[Gap, int]]:
    """Each gap whose kind is sure."""
    heard = listen(take.frames, take.speaker, take.words)
    for gap in gaps_of(heard) if heard else ():
        shared = [(min(b, gap.stop) - max(a, gap.start), kind) for kind, a, b in take.splices]
        overlap, kind = max(shared, default=(-_CLEAR_OF, FLUENT))
        if overlap >= _SURE_OVERLAP:
            yield gap, kind
        elif overlap <= -_CLEAR_OF and (take.reader or np.ptp(gap.silence) <= _HESITATION):
            yield gap, FLUENT


def fit_fluency(examples: Sequence[tuple[Gap, int]]) -> FluencyModel:
    torch.manual_seed(0)
    x = torch.tensor([gap.measures for gap, _ in examples])
    kinds = torch.tensor([kind for _, kind in examples])
    mean, spread = x.mean(0), x.std(0) + 1e-3
    hidden, output = nn.Linear(len(mean), _HIDDEN), nn.Linear(_HIDDEN, FLUENT + 1)
    network = nn.Sequential(hidden, nn.ReLU(), nn.Dropout(0.2), output)
    optimiser = torch.optim.AdamW(network.parameters(), 0.01, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, _UPDATES)
    for batch in torch.randint(len(x), (_UPDATES, 256)):
        blurred = (x[batch] - mean) / spread + 0.3 * torch.randn(len(batch), len(mean))
        nn.functional.cross_entropy(network(blurred), kinds[batch]).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    weight = hidden.weight / spread
    layers = (weight, hidden.bias - weight @ mean), (output.weight, output.bias)
    first, last = (torch.vstack([w.T, b]).double().round(decimals=4).tolist() for w, b in layers)
    return FluencyModel(hidden=first, output=last, threshold=_THRESHOLD)
