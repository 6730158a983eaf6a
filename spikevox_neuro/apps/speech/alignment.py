"""Forced alignment of a prompt's phones, allowing for repeats, insertions and skipped words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.apps.speech import cost, ctc
from spikevox_neuro.apps.speech.frames import Floats, Ints
from spikevox_neuro.apps.speech.lexicon import Phones
from spikevox_neuro.apps.speech.phones import BLANK, INDEX, bare
from spikevox_neuro.ir.counts import Count

FLOOR = -11.0
"""The lowest log probability that one frame can cost."""

# In nats: a frame of unexpected sound between words or inside one, and an unspoken word or phone.
_EXTRA_BETWEEN, _EXTRA_INSIDE, _SKIP = 3.0, 4.5, 6.0
_EXTRA_OUTSIDE = 2.7
"""A little less before and after the prompt, so that it is not spread over other talk."""
_BETWEEN, _INSIDE, _OUTSIDE = range(BLANK, BLANK + 3)
_SEARCH_CELL, _SCALING = Count(multiplies=2, adds=5), Count(lookups=1, divides=1, adds=2)
"""For one label in one frame of a search; and for a value on its way into or out of one."""


class Skips(NamedTuple):
    """What it costs, in nats, to leave out a run of words."""

    run: float
    phone: float
    lengths: tuple[int, ...]
    """How many words one frame can pass over."""


RELUCTANT = Skips(_SKIP, _SKIP, (1,))
"""For words that were attempted: even a badly spoken one is aligned."""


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


def align(log_p: Floats, words: Sequence[Sequence[Phones]], skips: Skips = RELUCTANT) -> Alignment:
    """`log_p` is [frame, label]; each word is a list of its accepted pronunciations."""
    lattice = _Lattice(words, skips)
    best = log_p.max(axis=1, keepdims=True)
    extra = np.array([_EXTRA_BETWEEN, _EXTRA_INSIDE, _EXTRA_OUTSIDE])
    gaps = np.maximum(log_p[:, BLANK:], best - extra)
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
    fit = scores[np.arange(len(path)), labels[path]].sum() - skips.phone * (stops == starts).sum()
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
    found = _searched(ctc.alternatives, log_p, alignment)
    found[found.sum(axis=1) == 0, BLANK] = 1
    return np.asarray(np.log(found / found.sum(axis=1, keepdims=True) + 1e-8), np.float32)


def additions(log_p: Floats, alignment: Alignment) -> Floats:
    """[phone, before or after it, other phone]: the log odds that the other one was added there."""
    found = np.log(_searched(ctc.additions, log_p, alignment) + 1e-300)
    odds = (found[..., :BLANK] - found[..., BLANK:]).clip(FLOOR, -FLOOR)
    # A long sound may peak twice, so neither neighbour of a place counts as added there.
    padded, rows = np.pad(alignment.phones, 1, "edge"), np.arange(len(odds))
    for side in (0, 1):
        odds[rows, side, alignment.phones] = odds[rows, side, padded[rows + 2 * side]] = FLOOR
    odds[~alignment.spoken] = FLOOR
    return np.asarray(odds, np.float32)


def decoded_frames(log_p: Floats) -> Ints:
    """The frame in which each phone of an unconstrained decoding begins."""
    best = log_p.argmax(axis=1)
    return np.flatnonzero((best != BLANK) & (np.diff(best, prepend=-1) != 0))


def recognised_phones(log_p: Floats, alignment: Alignment) -> int:
    """How many expected phones are the likeliest label in one of their frames."""
    best = log_p.argmax(axis=1)
    own = zip(alignment.phones, alignment.starts, alignment.stops, strict=True)
    return sum(phone in best[start:stop] for phone, start, stop in own)


def _searched(
    search: Callable[..., tuple[ctc.Array, int]], log_p: Floats, alignment: Alignment
) -> ctc.Array:
    """One row for each phone; those of skipped words are zero."""
    p = np.exp(np.maximum(log_p, FLOOR), dtype=np.float64)
    p[:, BLANK] = np.maximum(p[:, BLANK], np.exp(-_SKIP))
    p /= p.max(axis=1, keepdims=True)
    spoken = alignment.spoken
    spans = alignment.starts[spoken], alignment.stops[spoken]
    own, frames = search(p, alignment.phones[spoken], *spans)
    cost.add("evidence", _SEARCH_CELL * (frames * p.shape[1]) + _SCALING * (p.size + own.size))
    found = np.zeros((len(spoken), *own.shape[1:]))
    found[spoken] = own
    return found


def compile_searches() -> None:
    """Compile them, or load them from numba's cache, on a tiny case."""
    even = np.full((2, BLANK + 1), -np.log(BLANK + 1), np.float32)
    alignment = align(even, [[("AH0",)]])
    alternatives(even, alignment)
    additions(even, alignment)


class _Lattice:
    """A gap before each word, then each of its forms as phones with gaps between them."""

    def __init__(self, words: Sequence[Sequence[Phones]], skips: Skips) -> None:
        self.labels: list[int] = []
        self._edges: list[list[tuple[int, float]]] = []
        self._ends: list[float] = []
        self.phone_states: list[list[list[int]]] = []
        # The cost of all the phones before each word, and of stopping there.
        passed = [*accumulate((skips.phone * min(map(len, own)) for own in words), initial=0.0)]
        unspoken = [passed[-1] - before + skips.run for before in passed[:-1]] + [0.0]
        gaps, lasts = [self._state(_OUTSIDE, [], unspoken[0])], list[int]()
        for done, forms in enumerate(words, 1):
            options = [self._form(form, [gaps[-1], *lasts], unspoken[done]) for form in forms]
            self.phone_states.append(options)
            lasts = [form[-1] for form in options]
            label = _BETWEEN if done < len(words) else _OUTSIDE
            gaps.append(self._state(label, lasts, unspoken[done]))
            self._edges[-1] += [
                (gaps[done - length], skips.run + passed[done] - passed[done - length])
                for length in skips.lengths
                if length <= done
            ]

    def best_path(self, scores: Floats) -> Ints:
        firsts = np.cumsum([0, *map(len, self._edges)])
        sources, costs = map(np.array, zip(*(e for own in self._edges for e in own), strict=True))
        labels, ends = np.array(self.labels), np.array(self._ends)
        path: Ints = ctc.best_path(scores, labels, firsts, sources, costs, ends)
        # An edge takes a difference and a comparison; a state and a label, two of either.
        searched = min(1, ctc.BAND / len(labels)) * (len(sources) + len(labels))
        cost.add("alignment", Count(adds=2 * (len(scores) * searched + scores.size)))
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
