"""Compiles the sentence grammar from a model's training text.

A small model, left free, generates word sequences that no one would say. So in the grammar:
- every trigram occurs in a training sentence that has the same first two words;
- at most one 5-gram is unseen: never the last, and only after a trigram that is rare enough to
  mean the same in both sentences;
- the subject may be replaced by another of its class;
- and no sentence is a line of the training text.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.apps.therapy.grammar import SentenceGrammar
from spikevox_neuro.apps.therapy.vocabulary import END_MARKS, passes_blocklist, vocabulary, words_in

Table = NDArray[np.int64]
"""[sentence, position]: word ids, then the id of the end mark."""

LENGTHS = range(4, 10)
_BITS = 12
_SUBJECTS = {
    "I": ["I", "we"],
    "he": ["he", "Ben Sam Jack Dan Max", "Leo Paul Joe Tim Adam"],
    "she": ["she", "Anna Lucy", "Emma Mary"],
}
"""Each class of subject, in groups. A sentence is new for a group if it is for all its members."""

_QUESTION_OPENERS = (
    "who what where when why how which whose who's what's where's how's am is are was were do "
    "does did can could will would should may have has isn't aren't don't didn't can't won't"
)
_CONNECTIVES = "oh ah and but so well or because only then that yes no now hey okay not just also"
_AMBIGUOUS_OPENERS = {"don't", "have", "when"}
_COMMON_TRIGRAM = 20
"""A trigram in more sentences than this says too little about what follows."""


def compile_grammar(examples: Iterable[str], known: Iterable[str]) -> SentenceGrammar:
    """Learn from the lines `examples`, and admit none of the lines `known`."""
    ids = {word.lower(): number for number, word in enumerate(vocabulary())}
    kinds = np.arange(len(ids))
    for kind, groups in _SUBJECTS.items():
        kinds[[ids[word] for word in " ".join(groups).lower().split()]] = ids[kind.lower()]
    kinds[ids["tom"]] = ids["he"]
    seen = {tuple(ids.get(w.lower(), -1) for w in words_in(line)) for line in known}
    sentences = list(_plain_sentences(examples, ids))
    tables = [np.array(own) for n in LENGTHS if (own := [s for s in sentences if len(s) == n + 1])]
    openings = {(first, second) for table in tables for first, second in table[:, :2].tolist()}
    for table in tables:
        table[:, 0] = kinds[table[:, 0]]

    admitted = []
    for table in _recombined(tables):
        rows = [table[~np.isin(table[:, 0], [ids[kind.lower()] for kind in _SUBJECTS])]]
        rows[0] = rows[0][[tuple(row) not in seen for row in rows[0][:, :-1].tolist()]]
        for kind, groups in _SUBJECTS.items():
            own = table[table[:, 0] == ids[kind.lower()]]
            for group in groups:
                members = [ids[word.lower()] for word in group.split()]
                new = [
                    any((first, rest[0]) in openings for first in members)
                    and not any((first, *rest) in seen or first in rest for first in members)
                    for rest in own[:, 1:-1].tolist()
                ]
                rows += [np.insert(own[new, 1:], 0, first, axis=1) for first in members]
        admitted.append(np.concatenate(rows))
    return _minimised(admitted)


def _plain_sentences(lines: Iterable[str], ids: dict[str, int]) -> Iterator[list[int]]:
    """The lines with only the vocabulary's words, and no punctuation but the right end mark."""
    spelled = vocabulary()
    asking, connectives = set(_QUESTION_OPENERS.split()), set(_CONNECTIVES.split())
    for line in lines:
        words = words_in(line)
        if len(words) not in LENGTHS or " ".join(words) != line[:-1] or line[-1] not in END_MARKS:
            continue
        found, first = [ids.get(word.lower(), -1) for word in words], words[0].lower()
        fitting = first in _AMBIGUOUS_OPENERS or (first in asking) == (line[-1] == "?")
        # The name Rose is not the word rose.
        same = all(word == spelled[n] for word, n in zip(words[1:], found[1:], strict=True))
        if (
            min(found) >= 0
            and same
            and fitting
            and first not in connectives
            and passes_blocklist(line)
        ):
            yield [*found, ids[line[-1]]]


def _recombined(tables: list[Table]) -> list[Table]:
    """Every sentence that the first two rules admit, by length."""
    steps = [(table, at) for table in tables for at in range(2, table.shape[1])]
    edges = np.unique(np.concatenate([_state(t, at) << _BITS | t[:, at] for t, at in steps]))
    fivegrams = np.unique(np.concatenate([_ngram(t, at + 1, 5) for t, at in steps]))
    trigrams, uses = np.unique(
        np.concatenate([_ngram(t, at, 3) for t, at in steps]), return_counts=True
    )
    common = np.append(-1, trigrams[uses > _COMMON_TRIGRAM])  # never empty
    paths = np.unique(np.concatenate([table[:, :2] for table in tables]), axis=0)
    joined, whole = np.zeros(len(paths), bool), []
    for at in range(2, LENGTHS[-1] + 1):
        state = _state(paths, at) << _BITS
        first, last = np.searchsorted(edges, state), np.searchsorted(edges, state + (1 << _BITS))
        parent = np.repeat(np.arange(len(paths)), last - first)
        taken = np.arange(len(parent)) + (last - (last - first).cumsum())[parent]
        paths = np.column_stack([paths[parent], edges[taken] & (1 << _BITS) - 1])
        new = ~_among(_ngram(paths, at + 1, 5), fivegrams)
        ended = paths[:, -1] < len(END_MARKS)
        kept = ~(new & (ended | joined[parent] | _among(_ngram(paths, at, 3), common)))
        whole += [paths[kept & ended]] * (at in LENGTHS)
        paths, joined = paths[kept & ~ended], (joined[parent] | new)[kept & ~ended]
    return whole


def _state(table: Table, at: int) -> Table:
    return _ngram(table, 2, 2) << 2 * _BITS | _ngram(table[:, 1:], at - 1, 2)


def _ngram(table: Table, stop: int, size: int) -> Table:
    """The n-gram before `stop`, packed in one integer. No word has id 0, the padding."""
    key = np.zeros(len(table), np.int64)
    for column in table[:, max(0, stop - size) : stop].T:
        key = key << _BITS | column
    return key


def _among(keys: Table, known: Table) -> NDArray[np.bool_]:
    return np.asarray(known.take(np.searchsorted(known, keys), mode="clip") == keys)


def _minimised(tables: list[Table]) -> SentenceGrammar:
    """The minimal automaton: prefixes with the same continuations share a state."""
    states: dict[bytes, int] = {b"": 0}
    starts = {}
    for table in filter(len, tables):
        table = table[np.lexsort(table.T[::-1])]
        size, targets = table.shape[1] - 1, np.zeros(len(table), np.int64)
        while table.shape[1]:
            edges = (table[:, -1] << 32 | targets).tobytes()
            differs = (table[1:, :-1] != table[:-1, :-1]).any(axis=1)
            firsts = np.flatnonzero(np.append(True, differs))
            spans = pairwise([*(8 * firsts).tolist(), len(edges)])
            targets = np.array([states.setdefault(edges[a:b], len(states)) for a, b in spans])
            table = table[firsts, :-1]
        starts[size] = int(targets[0])
    packed = np.frombuffer(b"".join(states), np.int64)
    offsets = np.cumsum([0, *(len(state) // 8 for state in states)])
    return SentenceGrammar(offsets, packed >> 32, packed & 0xFFFFFFFF, starts)
