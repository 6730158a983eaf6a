"""The front end's greedy transcript, and whether it agrees with each expected phone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from spikevox_neuro.apps.speech import lexicon
from spikevox_neuro.apps.speech.alignment import Alignment
from spikevox_neuro.apps.speech.frames import Floats, Ints
from spikevox_neuro.apps.speech.phones import Accent, bare

_MAX_WORD = 30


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
            np.log(1e-4 - np.expm1(log_p.max(axis=1))),
        )

    @property
    def text(self) -> str:
        return " ".join(self.words)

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
            there = self.words[first : np.searchsorted(self.starts, stop + 1)]
            there = [word.lower()[:_MAX_WORD] for word in there if stop > start]
            found = matches(form, [p for word in there for p in _closest(word, form, accent)])
            unknown = not all(map(lexicon.listed, there))
            flags += [(i not in found, len(found) < len(form), unknown) for i in range(len(form))]
            in_word += [near[at : at + len(form)].max()] * len(form)
            at += len(form)
        return np.column_stack([near, in_word]), np.array(flags)


def _closest(word: str, expected: lexicon.Phones, accent: Accent) -> lexicon.Phones:
    forms = lexicon.accepted(lexicon.pronunciations(word), accent)
    return max(forms, key=lambda form: len(matches(expected, form)))


def matches(first: Sequence[str], second: Sequence[str]) -> dict[int, int]:
    """The index in `second` of each phone of `first` that matches, whatever its stress."""
    matcher = SequenceMatcher(None, [*map(bare, first)], [*map(bare, second)], autojunk=False)
    return {a + i: b + i for a, b, size in matcher.get_matching_blocks() for i in range(size)}
