"""The quality filter's rules on word order, as an automaton that sampling follows word by word.

`phrasing_rules.py` states the rules and compiles them.
"""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.apps.therapy.vocabulary import DATA, vocabulary
from spikevox_neuro.outputs import replacing

FILE, VERSION = DATA / "phrasing.npz", 1


@dataclass(frozen=True)
class Phrasing:
    """State s has the edges `firsts[s]` up to `firsts[s + 1]`, which lead to lower states.

    State 0 is the end of a sentence.
    """

    firsts: NDArray[np.int64]
    words: NDArray[np.int64]
    targets: NDArray[np.int64]
    starts: dict[int, int]
    """The first state of the sentences of each length."""

    def save(self, path: Path = FILE) -> None:
        columns = {"sizes": np.diff(self.firsts), "words": self.words}
        columns["steps"] = np.diff(self.targets, prepend=0)
        # Byte by byte, they compress to half the size.
        stored: dict[str, Any] = {
            n: c.astype("<i4").view("u1").reshape(-1, 4).T.copy() for n, c in columns.items()
        }
        stored |= {"version": VERSION, "vocabulary": _vocabulary_digest()}
        with replacing(path, None) as scratch, scratch.open("wb") as file:
            np.savez_compressed(file, starts=list(self.starts.items()), **stored)


@cache
def phrasing() -> Phrasing:
    with np.load(FILE) as arrays:
        if (arrays["version"], arrays["vocabulary"]) != (VERSION, _vocabulary_digest()):
            raise RuntimeError(
                "The word list has changed. Run benchmarks/therapy/build_phrasing.py."
            )
        sizes, words, steps = (
            arrays[name].T.copy().view("<i4")[:, 0].astype(np.int64)
            for name in ("sizes", "words", "steps")
        )
        starts = dict(arrays["starts"].tolist())
    return Phrasing(np.append(0, sizes.cumsum()), words, steps.cumsum(), starts)


def _vocabulary_digest() -> str:
    return hashlib.sha256(" ".join(vocabulary()).encode()).hexdigest()
