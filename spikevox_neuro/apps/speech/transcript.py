"""The front end's greedy transcript, and whether it agrees with each expected phone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate, chain

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from spikevox_neuro.apps.speech import lexicon
from spikevox_neuro.apps.speech.alignment import Alignment, decoded_frames
from spikevox_neuro.apps.speech.frames import Floats, Ints
from spikevox_neuro.apps.speech.lexicon import Phones
from spikevox_neuro.apps.speech.phones import PHONES, Accent, bare, ipa
from spikevox_neuro.apps.speech.prompt import Prompt, Word, read_prompt

_MAX_WORD = 30
_PAUSE = 10
"""In frames from one decoded phone to the next."""


@dataclass(frozen=True)
class Transcript:
    words: list[str]
    starts: Ints
    stops: Ints
    """Each word's frames."""
    onsets: Ints
    """The frame of every letter."""
    log_error: Floats
    """For each frame, the log probability that its likeliest letter is wrong."""

    @classmethod
    def of(cls, log_p: Floats, letters: Sequence[str]) -> Transcript:
        best = log_p.argmax(axis=1)
        frames = np.flatnonzero(np.diff(best, prepend=-1))
        frames = frames[[len(letters[label]) == 1 for label in best[frames]]]
        spelled = "".join(letters[label] for label in best[frames])
        words = [word for word in re.finditer("[^|]+", spelled) if word[0].strip("'")]
        return cls(
            [word[0] for word in words],
            frames[[word.start() for word in words]],
            frames[[word.end() - 1 for word in words]] + 1,
            frames[[at for word in words for at in range(*word.span())]],
            _log_error(log_p),
        )

    @property
    def text(self) -> str:
        return " ".join(self.words)

    def as_prompt(self, accent: Accent) -> Prompt:
        return Prompt(self.text, read_prompt(self.text, accent))

    def likeness(self, prompt: str) -> float:
        """From 0 to 1, by their letters."""
        a, b = ("".join(filter(str.isalpha, own[:600].upper())) for own in (self.text, prompt))
        return SequenceMatcher(None, a, b, autojunk=False).ratio()

    def features(self, alignment: Alignment, accent: Accent) -> tuple[Floats, NDArray[np.bool_]]:
        """For each phone, the largest `log_error` near it and in its word; and three flags.

        They say that the words transcribed there lack this phone, lack any of its word's, or are
        not in the dictionary. Phones are compared, not letters, so that "their" matches "there".
        """
        frames = np.minimum(alignment.starts, len(self.log_error) - 1)
        near, in_word, flags, at = maximum_filter1d(self.log_error, 5)[frames], [], [], 0
        for form in alignment.forms:
            start, stop = alignment.starts[at], alignment.stops[at + len(form) - 1]
            first = np.searchsorted(self.stops, start - 1, "right")
            last = np.searchsorted(self.starts, stop + 1) if stop > start else first
            there, unknown = self._phones(slice(first, last), form, accent)
            found = matches(form, there)
            flags += [(i not in found, len(found) < len(form), unknown) for i in range(len(form))]
            in_word += [near[at : at + len(form)].max()] * len(form)
            at += len(form)
        return np.column_stack([near, in_word]), np.array(flags)

    def _phones(self, words: slice, expected: Phones, accent: Accent) -> tuple[list[str], bool]:
        """The phones of these words, and whether the dictionary lacks any of the words."""
        there = [word.lower()[:_MAX_WORD] for word in self.words[words]]
        phones = [phone for word in there for phone in _closest(word, expected, accent)]
        return phones, not all(map(lexicon.listed, there))


@dataclass(frozen=True)
class PhoneTranscript(Transcript):
    """Of a front end that knows no words. Its `words` are the IPA from one pause to the next."""

    forms: list[Phones]

    @classmethod
    def decoded(cls, log_p: Floats) -> PhoneTranscript:
        frames = decoded_frames(log_p)
        runs = np.split(frames, np.flatnonzero(np.diff(frames) >= _PAUSE) + 1)
        runs = [own[at : at + _MAX_WORD] for own in runs for at in range(0, len(own), _MAX_WORD)]
        forms = [tuple(PHONES[label] for label in log_p[own].argmax(axis=1)) for own in runs]
        words = ["".join(map(ipa, form)) for form in forms]
        starts, lasts = (np.array([own[end] for own in runs], np.int64) for end in (0, -1))
        return cls(words, starts, lasts + 1, frames, _log_error(log_p), forms)

    def as_prompt(self, accent: Accent) -> Prompt:
        starts = accumulate((len(word) + 1 for word in self.words), initial=0)
        each = zip(self.words, starts, self.forms, strict=False)
        return Prompt(self.text, [Word(text, at, (form,), given=True) for text, at, form in each])

    def likeness(self, prompt: str) -> float:
        return 0.0

    def _phones(self, words: slice, expected: Phones, accent: Accent) -> tuple[list[str], bool]:
        return [*chain(*self.forms[words])], False


def _log_error(log_p: Floats) -> Floats:
    return np.asarray(np.log(1e-4 - np.expm1(log_p.max(axis=1))))


def _closest(word: str, expected: Phones, accent: Accent) -> Phones:
    forms = lexicon.accepted(lexicon.pronunciations(word), accent)
    return max(forms, key=lambda form: len(matches(expected, form)))


def matches(first: Sequence[str], second: Sequence[str]) -> dict[int, int]:
    """The index in `second` of each phone of `first` that matches, whatever its stress."""
    matcher = SequenceMatcher(None, [*map(bare, first)], [*map(bare, second)], autojunk=False)
    return {a + i: b + i for a, b, size in matcher.get_matching_blocks() for i in range(size)}
