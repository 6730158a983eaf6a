"""Which sentences a model may say, learned from its training text and compiled to an automaton.

A small model strings words together that no one would. So in an admitted sentence:
- each word follows the two before it in some training sentence that opens in the same way;
- at most one run of five words is new: never the last, and only after a run of three that is rare
  enough to mean the same in both places;
- the subject may be changed for another of its kind;
- and the whole is not a line of the training text.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.apps.therapy.phrasing import Phrasing
from spikevox_neuro.apps.therapy.vocabulary import ENDS, is_fit, vocabulary, words_in

Table = NDArray[np.int64]
"""[sentence, place]: numbers of words and then of the last mark."""

LENGTHS = range(4, 10)
_BITS = 12
_SUBJECTS = {
    "I": ["I", "we"],
    "he": ["he", "Ben Sam Jack Dan Max", "Leo Paul Joe Tim Adam"],
    "she": ["she", "Anna Lucy", "Emma Mary"],
}
"""Each kind of subject, in groups. A sentence is new for a group if it is for all its members."""

_ASKING = "who what where when why how which whose who's what's where's how's am is are was were do"
_ASKING += (
    " does did can could will would should may have has isn't aren't don't didn't can't won't"
)
_LOOSE = "oh ah and but so well or because only then that yes no now hey okay not just also"
_EITHER = {"don't", "have", "when"}
_COMMON_RUN = 20
"""A run of three words in more sentences than this says too little about what follows."""


def compiled(examples: Iterable[str], known: Iterable[str]) -> Phrasing:
    """Learn from the lines `examples`, and admit none of the lines `known`."""
    numbers = {word.lower(): number for number, word in enumerate(vocabulary())}
    kinds = np.arange(len(numbers))
    for kind, groups in _SUBJECTS.items():
        kinds[[numbers[word] for word in " ".join(groups).lower().split()]] = numbers[kind.lower()]
    kinds[numbers["tom"]] = numbers["he"]
    seen = {tuple(numbers.get(w.lower(), -1) for w in words_in(line)) for line in known}
    sentences = list(_plain_sentences(examples, numbers))
    tables = [np.array(own) for n in LENGTHS if (own := [s for s in sentences if len(s) == n + 1])]
    openings = {(first, second) for table in tables for first, second in table[:, :2].tolist()}
    for table in tables:
        table[:, 0] = kinds[table[:, 0]]

    admitted = []
    for table in _recombined(tables):
        rows = [table[~np.isin(table[:, 0], [numbers[kind.lower()] for kind in _SUBJECTS])]]
        rows[0] = rows[0][[tuple(row) not in seen for row in rows[0][:, :-1].tolist()]]
        for kind, groups in _SUBJECTS.items():
            own = table[table[:, 0] == numbers[kind.lower()]]
            for group in groups:
                members = [numbers[word.lower()] for word in group.split()]
                new = [
                    any((first, rest[0]) in openings for first in members)
                    and not any((first, *rest) in seen or first in rest for first in members)
                    for rest in own[:, 1:-1].tolist()
                ]
                rows += [np.insert(own[new, 1:], 0, first, axis=1) for first in members]
        admitted.append(np.concatenate(rows))
    return _minimal(admitted)


def _plain_sentences(lines: Iterable[str], numbers: dict[str, int]) -> Iterator[list[int]]:
    """The lines that hold only the vocabulary's words, and no mark but a fitting last one."""
    spelled, asking, loose = vocabulary(), set(_ASKING.split()), set(_LOOSE.split())
    for line in lines:
        words = words_in(line)
        if len(words) not in LENGTHS or " ".join(words) != line[:-1] or line[-1] not in ENDS:
            continue
        found, first = [numbers.get(word.lower(), -1) for word in words], words[0].lower()
        fitting = first in _EITHER or (first in asking) == (line[-1] == "?")
        # The name Rose is not the word rose.
        same = all(word == spelled[n] for word, n in zip(words[1:], found[1:], strict=True))
        if min(found) >= 0 and same and fitting and first not in loose and is_fit(line):
            yield [*found, numbers[line[-1]]]


def _recombined(tables: list[Table]) -> list[Table]:
    """Every sentence that the first two rules admit, by length."""
    steps = [(table, at) for table in tables for at in range(2, table.shape[1])]
    edges = np.unique(np.concatenate([_state(t, at) << _BITS | t[:, at] for t, at in steps]))
    fives = np.unique(np.concatenate([_run(t, at + 1, 5) for t, at in steps]))
    threes, uses = np.unique(
        np.concatenate([_run(t, at, 3) for t, at in steps]), return_counts=True
    )
    common = np.append(-1, threes[uses > _COMMON_RUN])  # never empty
    paths = np.unique(np.concatenate([table[:, :2] for table in tables]), axis=0)
    joined, whole = np.zeros(len(paths), bool), []
    for at in range(2, LENGTHS[-1] + 1):
        state = _state(paths, at) << _BITS
        first, last = np.searchsorted(edges, state), np.searchsorted(edges, state + (1 << _BITS))
        parent = np.repeat(np.arange(len(paths)), last - first)
        taken = np.arange(len(parent)) + (last - (last - first).cumsum())[parent]
        paths = np.column_stack([paths[parent], edges[taken] & (1 << _BITS) - 1])
        new = ~_among(_run(paths, at + 1, 5), fives)
        ended = paths[:, -1] < len(ENDS)
        kept = ~(new & (ended | joined[parent] | _among(_run(paths, at, 3), common)))
        whole += [paths[kept & ended]] * (at in LENGTHS)
        paths, joined = paths[kept & ~ended], (joined[parent] | new)[kept & ~ended]
    return whole


def _state(table: Table, at: int) -> Table:
    return _run(table, 2, 2) << 2 * _BITS | _run(table[:, 1:], at - 1, 2)


def _run(table: Table, stop: int, size: int) -> Table:
    """The words before `stop` as one number. No word is 0, which stands for the start."""
    run = np.zeros(len(table), np.int64)
    for column in table[:, max(0, stop - size) : stop].T:
        run = run << _BITS | column
    return run


def _among(keys: Table, known: Table) -> NDArray[np.bool_]:
    return np.asarray(known.take(np.searchsorted(known, keys), mode="clip") == keys)


def _minimal(tables: list[Table]) -> Phrasing:
    """Beginnings that can go on in the same ways share a state."""
    states: dict[Any, int] = {b"": 0}
    starts = {}
    for table in filter(len, tables):
        table = table[np.lexsort(table.T[::-1])]
        size, targets = table.shape[1] - 1, np.zeros(len(table), np.int64)
        while table.shape[1]:
            edges = (table[:, -1] << 32 | targets).tobytes()
            firsts = np.flatnonzero(
                np.append(True, (table[1:, :-1] != table[:-1, :-1]).any(axis=1))
            )
            spans = zip(
                (8 * firsts).tolist(), [*(8 * firsts[1:]).tolist(), len(edges)], strict=True
            )
            targets = np.array([states.setdefault(edges[a:b], len(states)) for a, b in spans])
            table = table[firsts, :-1]
        starts[size] = int(targets[0])
    packed = np.frombuffer(b"".join(states), np.int64)
    firsts = np.cumsum([0, *(len(state) // 8 for state in states)])
    return Phrasing(firsts, packed >> 32, packed & 0xFFFFFFFF, starts)
