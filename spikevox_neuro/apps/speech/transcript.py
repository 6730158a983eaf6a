"""What wav2vec 2.0 itself spelled, and whether that bears out each expected phone."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from spikevox_neuro.apps.speech import lexicon
from spikevox_neuro.apps.speech.alignment import Alignment, Floats, Ints
from spikevox_neuro.apps.speech.phones import Accent, bare

_LONGEST_WORD = 30


@dataclass(frozen=True)
class Transcript:
    words: list[str]
    starts: Ints
    stops: Ints
    """Each word's frames."""
    onsets: Ints
    """The frame of every letter."""
    doubt: Floats
    """For each frame, the log of the chance that its likeliest letter is wrong."""

    @classmethod
    def of(cls, log_p: Floats, letters: Sequence[str]) -> Transcript:
        best = log_p.argmax(axis=1)
        spelled: list[list[int]] = [[]]
        for frame in np.flatnonzero(np.diff(best, prepend=-1)).tolist():
            if letters[best[frame]] == "|":
                spelled.append([])
            elif len(letters[best[frame]]) == 1:
                spelled[-1].append(frame)
        words = {tuple(own): "".join(letters[at] for at in best[own]) for own in spelled}
        words = {own: word for own, word in words.items() if word.strip("'")}
        return cls(
            list(words.values()),
            np.array([own[0] for own in words], np.int64),
            np.array([own[-1] + 1 for own in words], np.int64),
            np.array([frame for own in words for frame in own], np.int64),
            np.log(1e-4 - np.expm1(log_p.max(axis=1))),
        )

    @property
    def text(self) -> str:
        return " ".join(self.words)

    def testimony(self, alignment: Alignment, accent: Accent) -> tuple[Floats, NDArray[np.bool_]]:
        """For each phone, how unsure the spelling is there and in its word; and three marks.

        They say that the words spelled there lack this phone, or any of its word's, or are no
        words. Sounds are compared, not letters, so that "their" bears out "there".
        """
        near = maximum_filter1d(self.doubt, 5)[np.minimum(alignment.starts, len(self.doubt) - 1)]
        in_word, marks, at = [], [], 0
        for form in alignment.forms:
            start, stop = alignment.starts[at], alignment.stops[at + len(form) - 1]
            first = np.searchsorted(self.stops, start - 1, "right")
            there = self.words[first : np.searchsorted(self.starts, stop + 1)]
            there = [word.lower()[:_LONGEST_WORD] for word in there if stop > start]
            shared = partial(_shared, [bare(phone) for phone in form])
            heard = [max(_forms(word, accent), key=lambda f: len(shared(f))) for word in there]
            found = shared([phone for own in heard for phone in own])
            unknown = not all(map(lexicon.listed, there))
            marks += [(i not in found, len(found) < len(form), unknown) for i in range(len(form))]
            in_word += [near[at : at + len(form)].max()] * len(form)
            at += len(form)
        return np.column_stack([near, in_word]), np.array(marks)


def _forms(word: str, accent: Accent) -> tuple[lexicon.Phones, ...]:
    return lexicon.accepted(lexicon.pronunciations(word), accent)


def _shared(expected: Sequence[str], heard: Sequence[str]) -> set[int]:
    matcher = SequenceMatcher(None, expected, [bare(phone) for phone in heard], autojunk=False)
    return {a + step for a, _, size in matcher.get_matching_blocks() for step in range(size)}
