"""The sentences that a model may generate, as an acyclic finite-state automaton over words.

`grammar_compiler.py` states the rules and compiles them.
"""

import hashlib
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.apps.therapy.vocabulary import DATA, vocabulary

FILE, VERSION = DATA / "grammar.npz", 1


@dataclass(frozen=True)
class SentenceGrammar:
    """State s has the edges `offsets[s]:offsets[s + 1]`, which lead to lower states. 0 is final."""

    offsets: NDArray[np.int64]
    words: NDArray[np.int64]
    targets: NDArray[np.int64]
    starts: dict[int, int]
    """The start state for the sentences of each length."""


@cache
def grammar() -> SentenceGrammar:
    with np.load(FILE) as arrays:
        if (arrays["version"], arrays["vocabulary"]) != (VERSION, vocabulary_digest()):
            raise RuntimeError("The word list changed. Run benchmarks/therapy/build_grammar.py.")
        # Each int32 column is stored as four byte planes, which compress to half the size.
        sizes, words, steps = (
            arrays[name].T.copy().view("<i4")[:, 0].astype(np.int64)
            for name in ("sizes", "words", "steps")
        )
        starts = dict(arrays["starts"].tolist())
    return SentenceGrammar(np.append(0, sizes.cumsum()), words, steps.cumsum(), starts)


def vocabulary_digest() -> str:
    return hashlib.sha256(" ".join(vocabulary()).encode()).hexdigest()
