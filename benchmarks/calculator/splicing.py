"""Calculations in real voices, spliced from pieces of other sentences.

No public corpus has people saying "cosine" or "semicolon". So read sentences are cut into diphones,
from the middle of one phone to the middle of the next, and their cepstra are concatenated.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from benchmarks.calculator.data import Reading, pronunciations
from spikevox_neuro.apps.audio.mfcc import Frames
from spikevox_neuro.apps.calculator.adaptation import Utterance
from spikevox_neuro.apps.calculator.grammar import Words
from spikevox_neuro.apps.calculator.hmm import PAUSE, WordModels
from spikevox_neuro.apps.calculator.viterbi import Span, align

_PAUSE_FRAMES, _LONGEST_PHONE, _CANDIDATES = 12, 35, 8


class Splicer:
    def __init__(self, phone_models: WordModels, readings: Iterable[Reading]) -> None:
        self._pieces: dict[tuple[str, str, str], list[Frames]] = defaultdict(list)
        """By kind of speaker and pair of phones. "" stands for any kind."""
        self._heads: dict[str, list[Frames]] = defaultdict(list)
        self._tails: dict[str, list[Frames]] = defaultdict(list)
        for reading in readings:
            cepstra = reading.cepstra
            path = align(phone_models, phone_models.features(cepstra), reading.phones)
            clear = {s for s, good in zip(path.spans, reading.clear, strict=True) if good}
            clear = {s for s in clear if s.stop - s.start <= _LONGEST_PHONE}
            for a, b in pairwise(_with_pauses(path.spans, len(cepstra))):
                if all(span in clear or span.word == PAUSE for span in (a, b)):
                    tail = cepstra[(a.start + a.stop) // 2 : a.stop]
                    head = cepstra[b.start : (b.start + b.stop + 1) // 2]
                    tail = tail[-_PAUSE_FRAMES:] if a.word == PAUSE else tail
                    head = head[:_PAUSE_FRAMES] if b.word == PAUSE else head
                    self._tails[a.word].append(tail)
                    self._heads[b.word].append(head)
                    for kind in (reading.kind, ""):
                        self._pieces[kind, a.word, b.word].append(np.vstack([tail, head]))

    def say(self, words: Words, kind: str, random: np.random.Generator) -> Utterance:
        phones, halting = [PAUSE], random.random()
        for place, word in enumerate(words, 1):
            ways = pronunciations(word)
            phones += ways[random.integers(len(ways))]
            phones += [PAUSE] * (place == len(words) or random.random() < halting)
        pieces: list[Frames] = []
        for a, b in pairwise(phones):
            choices = [self._piece(kind, a, b, random) for _ in range(_CANDIDATES)]
            if not pieces:
                pieces.append(choices[0].copy())
                continue
            piece = min(choices, key=lambda own: np.square(own[0] - pieces[-1][-1]).sum())
            half = (piece[0] - pieces[-1][-1]) / 2  # each side bends half way to meet the other
            pieces[-1] += np.linspace(0, half, len(pieces[-1]))
            pieces.append(piece - np.linspace(half, 0, len(piece)))
        cepstra = np.vstack(pieces, dtype=np.float32)
        # Learners read slowly.
        kept = np.arange(0, len(cepstra), random.uniform(1, 1.5)).astype(int)
        return Utterance(cepstra[kept], words)

    def _piece(self, kind: str, a: str, b: str, random: np.random.Generator) -> Frames:
        def any_of(pieces: list[Frames]) -> Frames:
            return pieces[random.integers(len(pieces))]

        for pieces in (self._pieces[kind, a, b], self._pieces["", a, b]):
            if len(pieces) >= 3:
                return any_of(pieces)
        return np.vstack([any_of(self._tails[a]), any_of(self._heads[b])])


def _with_pauses(spans: list[Span], frames: int) -> list[Span]:
    edges = [0, *(edge for span in spans for edge in (span.start, span.stop)), frames]
    gaps = [Span(PAUSE, a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if b - a > 8]
    return sorted([*spans, *gaps], key=lambda span: span.start)
