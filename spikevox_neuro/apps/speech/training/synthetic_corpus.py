"""What the synthetic voices say for training, and which errors they make in it."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from spikevox_neuro.apps.speech import lexicon
from spikevox_neuro.apps.speech.lexicon import Phones
from spikevox_neuro.apps.speech.training import phone_errors as errors
from spikevox_neuro.apps.speech.training.phone_errors import PhoneError
from spikevox_neuro.apps.speech.training.recording import Planned, Recording, Source, words_of
from spikevox_neuro.apps.speech.training.voices import (
    KOKORO_VOICES,
    PIPER_VOICES,
    KokoroSpeaker,
    PiperSpeaker,
    Speaker,
)


class Part(NamedTuple):
    """A take is drawn from its part's name and its number, so a larger part keeps its takes."""

    name: str
    takes: int
    kokoro: bool
    words: range
    """The length of its texts."""
    drills: float
    """The share of takes with an error in every word."""


PARTS = (
    Part("kokoro-word", 280, True, range(1, 2), 0.15),
    Part("kokoro-sentence", 100, True, range(6, 12), 0.45),
    Part("piper-word", 700, False, range(1, 2), 0.25),
    Part("piper-sentence", 500, False, range(3, 8), 0.35),
)
SENTENCE_PARTS = (Part("more-piper-sentence", 2100, False, range(6, 13), 0.4),)
"""Only for the acoustic models, which have heard no other speech. They are used as spoken."""
PLAIN_PARTS = (
    Part("more-piper-word", 900, False, range(1, 2), 0.3),
    Part("more-kokoro-sentence", 300, True, range(7, 14), 0.4),
)
"""For both front ends, as spoken."""

_CORRECT = 0.35
"""Without correct takes, a word with th would be wrong so often that the word gave it away."""
_KINDS = (*errors.KINDS, errors.ADDITION)
_ERROR_SHARES = {"th→f": 4.0, "s→th": 2.5, "vowel swap": 3.0, "other": 3.5, errors.ADDITION: 3.0}
_CORRECT_SHARES = {"th→f": 8.0, "s→th": 1.5, "vowel swap": 0.5, "other": 0.5}
"""Of the kinds of error that a text must have room for. Each other kind has 1.5."""

_Choose = Callable[[list[str], list[Phones], Generator], dict[int, PhoneError]]


def planned(lines: Sequence[str], kokoro_voices: Path, parts: Sequence[Part]) -> Iterator[Planned]:
    uses = Counter(word for line in lines for word in words_of(line))
    common = [word for word, count in uses.items() if count >= 8 and 2 < len(word) < 9]
    words = [f"{word}." for word in common if not errors.is_held_out(word)]
    piper = [*map(PiperSpeaker, PIPER_VOICES)]
    for part in parts:
        texts = [line for line in lines if len(line.split()) in part.words] or words
        for number in range(part.takes):
            random = np.random.default_rng([*part.name.encode(), number])
            speaker: Speaker = piper[number % len(piper)]
            if part.kokoro:
                name = KOKORO_VOICES[number % len(KOKORO_VOICES)]
                speaker = KokoroSpeaker(kokoro_voices, name, random)
            yield _take(f"{part.name}-{number}", speaker, texts, part.drills, random)


def _take(
    name: str, speaker: Speaker, texts: Sequence[str], drills: float, random: Generator
) -> Planned:
    """Texts are drawn until one has room for the error."""
    source: Source = "drill" if random.random() < drills else "synthetic"
    correct = source == "synthetic" and random.random() < _CORRECT
    kind = _kind(_CORRECT_SHARES if correct else _ERROR_SHARES, random)
    choose: _Choose = _nonsense if source == "drill" else partial(_errors_of, kind)
    while True:
        text = texts[int(random.integers(len(texts)))]
        words = words_of(text)
        phones = [form for word in words for form in lexicon.listed(word)[:1]]
        if len(phones) != len(words) or not (chosen := choose(words, phones, random)):
            continue
        chosen = {} if correct else chosen
        if symbols := speaker.symbols(text, phones, chosen):
            break
    meant = [*map(list, phones)]
    said, scores, added = list(meant), [[2.0] * len(own) for own in meant], []
    for index, error in chosen.items():
        said[index] = list(errors.said_as(phones[index], error))
        if error.kind == errors.ADDITION:
            added.append((index, error.at))
        else:
            scores[index][error.at] = 0.0
    recording = Recording(name, source, speaker.name, words, meant, said, scores, added)
    return recording, partial(speaker.say, symbols, random.uniform(0.88, 1.15))


def _kind(shares: Mapping[str, float], random: Generator) -> str:
    weights = np.array([shares.get(kind, 1.5) for kind in _KINDS])
    return str(random.choice(_KINDS, p=weights / weights.sum()))


def _errors_of(
    kind: str, words: list[str], phones: list[Phones], random: Generator
) -> dict[int, PhoneError]:
    """An error of `kind` in one word, or none at all; then perhaps others in other words."""
    chosen: dict[int, PhoneError] = {}
    for wanted in [kind, *random.choice(_KINDS, random.integers(1 + len(words) // 2))]:
        options = [
            (index, error)
            for index in _eligible(words, phones)
            if index not in chosen
            for error in errors.possible_errors(phones[index], str(wanted))
        ]
        if options:
            index, chosen[index] = options[random.integers(len(options))]
        elif not chosen:
            break
    return chosen


def _nonsense(words: list[str], phones: list[Phones], random: Generator) -> dict[int, PhoneError]:
    """An error in every word that may have one, so that context cannot identify a phone."""
    return {
        index: error
        for index in _eligible(words, phones)
        if (error := errors.garbled(phones[index], random))
    }


def _eligible(words: list[str], phones: list[Phones]) -> list[int]:
    return [
        i for i, word in enumerate(words) if len(phones[i]) > 2 and not errors.is_held_out(word)
    ]
