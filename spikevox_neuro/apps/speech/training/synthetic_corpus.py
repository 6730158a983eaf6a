"""What the synthetic voices say for training, and which errors they make in it."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Literal

import numpy as np

from spikevox_neuro.apps.audio.decoding import RATE, Samples
from spikevox_neuro.apps.audio.voice import Voice
from spikevox_neuro.apps.speech import lexicon
from spikevox_neuro.apps.speech.lexicon import Phones
from spikevox_neuro.apps.speech.training import phone_errors as errors
from spikevox_neuro.apps.speech.training import synthesis
from spikevox_neuro.apps.speech.training.phone_errors import PhoneError
from spikevox_neuro.apps.speech.training.recording import Planned, Recording, words_of

VOICES = tuple(f"en_US-{name}-medium" for name in ("ljspeech", "norman", "kristin", "bryce"))

_WITH_ERRORS, _CORRECT, _DRILLS = 2400, 1200, 2400
"""Without the correct ones, a word with th would be wrong so often that the word gave it away."""

_ALONE = 0.4
_ERROR_SHARES = {"th→f": 3.0, "s→th": 1.5, "vowel swap": 3.0, "other": 2.5}
_CORRECT_SHARES = {"th→f": 6.0, "s→th": 1.0, "vowel swap": 0.5, "other": 0.5}
"""Of the kinds of error that a text must have room for. Each other kind has 2."""

_Source = Literal["synthetic", "drill"]
_Choose = Callable[[list[str], list[Phones]], dict[int, PhoneError]]


def planned(lines: Sequence[str]) -> Iterator[Planned]:
    sampler = _Sampler(lines)
    for number in range(_WITH_ERRORS + _CORRECT):
        shares = _ERROR_SHARES if number < _WITH_ERRORS else _CORRECT_SHARES
        choose = partial(sampler.errors_of, sampler.kind(shares))
        yield sampler.draw("synthetic", number, choose, correct=number >= _WITH_ERRORS)
    for number in range(_DRILLS):
        yield sampler.draw("drill", number, sampler.nonsense)


class _Sampler:
    def __init__(self, lines: Sequence[str]) -> None:
        uses = Counter(word for line in lines for word in words_of(line))
        common = [word for word, count in uses.items() if count >= 4 and len(word) > 2]
        self._words = [f"{word}." for word in common if not errors.is_held_out(word)]
        self._sentences = [line for line in lines if len(line.split()) <= 7]
        self._voices, self._random = cache(Voice), np.random.default_rng(0)

    def draw(self, source: _Source, number: int, choose: _Choose, correct: bool = False) -> Planned:
        """A word alone or a short sentence, drawn until `choose` finds room in it for an error."""
        voice = VOICES[number % len(VOICES)]
        pool = self._words if self._random.random() < _ALONE else self._sentences
        while True:
            text = pool[self._random.integers(len(pool))]
            words = words_of(text)
            phones = [form for word in words for form in lexicon.listed(word)[:1]]
            if len(phones) != len(words) or not (chosen := choose(words, phones)):
                continue
            chosen = {} if correct else chosen
            said = [
                errors.said_as(p, chosen[i]) if i in chosen else p for i, p in enumerate(phones)
            ]
            if not (symbols := synthesis.spoken(self._voices(voice), text, phones, chosen)):
                continue
            scores = [
                [2.0 * (i not in chosen or chosen[i].at != at) for at in range(len(own))]
                for i, own in enumerate(phones)
            ]
            meant, actual = ([list(word) for word in own] for own in (phones, said))
            recording = Recording(f"{source}-{number}", source, voice, words, meant, actual, scores)
            seed = self._random.integers(2**32)
            return recording, partial(_varied, self._voices(voice), symbols, seed)

    def kind(self, shares: Mapping[str, float]) -> str:
        weights = np.array([shares.get(kind, 2) for kind in errors.KINDS])
        return str(self._random.choice(errors.KINDS, p=weights / weights.sum()))

    def errors_of(self, kind: str, words: list[str], phones: list[Phones]) -> dict[int, PhoneError]:
        """An error of `kind` in one word, or none at all; then perhaps others in other words."""
        chosen: dict[int, PhoneError] = {}
        for wanted in [kind, *self._random.choice(errors.KINDS, self._random.integers(4))]:
            options = [
                (index, error)
                for index in _eligible(words, phones)
                if index not in chosen
                for error in errors.possible_errors(phones[index], wanted)
            ]
            if options:
                index, chosen[index] = options[self._random.integers(len(options))]
            elif not chosen:
                break
        return chosen

    def nonsense(self, words: list[str], phones: list[Phones]) -> dict[int, PhoneError]:
        """An error in every word that may have one, so that context cannot identify a phone."""
        return {
            index: error
            for index in _eligible(words, phones)
            if (error := errors.garbled(phones[index], self._random))
        }


def _eligible(words: list[str], phones: list[Phones]) -> list[int]:
    return [
        i for i, word in enumerate(words) if len(phones[i]) > 2 and not errors.is_held_out(word)
    ]


def _varied(voice: Voice, symbols: str, seed: np.int64) -> Samples:
    random = np.random.default_rng(seed)
    size = 1.0 if random.random() < 0.25 else random.uniform(0.82, 1.15)
    sound = voice.say_phonemes(symbols, random.uniform(0.85, 1.25) / size)
    silences = random.integers(0, 3 * RATE // 10, 2)
    return synthesis.in_a_room(np.pad(synthesis.as_another_speaker(sound, size), silences), random)
