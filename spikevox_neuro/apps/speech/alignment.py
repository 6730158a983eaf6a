"""Forced alignment of a prompt's phones, allowing for repeats, insertions and skipped words."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.apps.speech import ctc
from spikevox_neuro.apps.speech.frames import Floats, Ints
from spikevox_neuro.apps.speech.lexicon import Phones
from spikevox_neuro.apps.speech.phones import BLANK, INDEX, bare

FLOOR = -11.0
"""The lowest log probability that one frame can cost."""

# In nats: a frame of unexpected sound between words or inside one, and an unspoken word or phone.
_EXTRA_BETWEEN, _EXTRA_INSIDE, _SKIP = 3.0, 4.5, 6.0
_BETWEEN, _INSIDE = BLANK, BLANK + 1


@dataclass(frozen=True)
class Alignment:
    forms: list[Phones]
    """The pronunciation of each word that fits best. The arrays below have one item a phone."""
    phones: Ints
    words: Ints
    starts: Ints
    stops: Ints
    """The frames of its CTC peak, or none if its word was skipped."""
    shortfall: float
    """Nats by which the prompt fits worse than an unconstrained decoding."""

    @property
    def spoken(self) -> NDArray[np.bool_]:
        return self.stops > self.starts


def align(log_p: Floats, words: Sequence[Sequence[Phones]]) -> Alignment:
    """`log_p` is [frame, label]; each word is a list of its accepted pronunciations."""
    lattice = _Lattice(words)
    best = log_p.max(axis=1, keepdims=True)
    gaps = np.maximum(log_p[:, BLANK:], best - np.array([_EXTRA_BETWEEN, _EXTRA_INSIDE]))
    scores = np.concatenate([np.maximum(log_p[:, :BLANK], FLOOR), gaps], axis=1, dtype=np.float32)
    path = lattice.best_path(scores)

    visited = set(path.tolist())
    forms, states = [], []
    for own, options in zip(words, lattice.phone_states, strict=True):
        chosen = next((at for at, form in enumerate(options) if form[0] in visited), 0)
        forms.append(own[chosen])
        states += options[chosen]
    starts, stops = (np.searchsorted(path, states, side) for side in ("left", "right"))
    labels = np.array(lattice.labels)
    fit = scores[np.arange(len(path)), labels[path]].sum() - _SKIP * (stops == starts).sum()
    return Alignment(
        forms=forms,
        phones=labels[states],
        words=np.repeat(np.arange(len(forms)), [len(form) for form in forms]),
        starts=starts,
        stops=stops,
        shortfall=float(best.sum() - fit),
    )


def alternatives(log_p: Floats, alignment: Alignment) -> Floats:
    """[phone, label]: the log posterior of each label in its place; BLANK is omission."""
    p = np.exp(np.maximum(log_p, FLOOR), dtype=np.float64)
    p[:, BLANK] = np.maximum(p[:, BLANK], np.exp(-_SKIP))
    p /= p.max(axis=1, keepdims=True)
    spoken = alignment.spoken
    found = np.zeros((len(spoken), BLANK + 1))
    parts = (alignment.phones[spoken], alignment.starts[spoken], alignment.stops[spoken])
    found[spoken] = ctc.alternatives(p, *parts)
    found[found.sum(axis=1) == 0, BLANK] = 1
    return np.asarray(np.log(found / found.sum(axis=1, keepdims=True) + 1e-8), np.float32)


def compile_searches() -> None:
    """Compile them, or load them from numba's cache, on a tiny case."""
    even = np.full((2, BLANK + 1), -np.log(BLANK + 1), np.float32)
    alternatives(even, align(even, [[("AH0",)]]))


class _Lattice:
    """A gap before each word, then each of its forms as phones with gaps between them."""

    def __init__(self, words: Sequence[Sequence[Phones]]) -> None:
        self.labels: list[int] = []
        self._edges: list[list[tuple[int, float]]] = []
        self._ends: list[float] = []
        self.phone_states: list[list[list[int]]] = []
        skips = [_SKIP * (1 + min(map(len, forms))) for forms in words]
        unspoken = [*accumulate(reversed(skips), initial=0.0)][::-1]
        gap, lasts = self._state(_BETWEEN, [], unspoken[0]), list[int]()
        for index, forms in enumerate(words):
            rest = unspoken[index + 1]
            options = [self._form(form, [gap, *lasts], rest) for form in forms]
            self.phone_states.append(options)
            lasts, before = [form[-1] for form in options], gap
            gap = self._state(_BETWEEN, lasts, rest)
            self._edges[gap].append((before, skips[index]))

    def best_path(self, scores: Floats) -> Ints:
        firsts = np.cumsum([0, *map(len, self._edges)])
        sources, costs = map(np.array, zip(*(e for own in self._edges for e in own), strict=True))
        labels, ends = np.array(self.labels), np.array(self._ends)
        path: Ints = ctc.best_path(scores, labels, firsts, sources, costs, ends)
        return path

    def _form(self, form: Phones, sources: list[int], rest: float) -> list[int]:
        states = []
        for left, phone in zip(range(len(form) - 1, -1, -1), form, strict=True):
            states.append(self._state(INDEX[bare(phone)], sources, rest - FLOOR * left))
            if left:
                sources = [states[-1], self._state(_INSIDE, states[-1:], rest - FLOOR * left)]
        return states

    def _state(self, label: int, sources: list[int], end: float) -> int:
        state = len(self.labels)
        self.labels.append(label)
        self._edges.append([(source, 0.0) for source in (state, *sources)])
        self._ends.append(end)
        return state
