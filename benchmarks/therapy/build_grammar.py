"""Rebuilds the grammar of therapy sentences. Run it after changing the word list.

Usage: python -m benchmarks.therapy.build_grammar DATA/sentences
"""

import lzma
import sys
from pathlib import Path

import numpy as np

from spikevox_neuro.apps.therapy.grammar import FILE, VERSION, vocabulary_digest
from spikevox_neuro.apps.therapy.grammar_compiler import compile_grammar
from spikevox_neuro.outputs import replacing
from spikevox_neuro.training.corpus import renamed

RENAME = [
    "Tom=Tom,Ben,Sam,Jack,Dan,Max,Leo,Paul,Mark,Joe,Tim,Adam",
    "Mary=Mary,Anna,Kate,Lucy,Emma,Rose",
]
OLD_FASHIONED = {"books", "chilit"}


def training_lines(folder):
    """The text as it is stored, as the models read it, and the source of each line."""
    lines, sources = (
        lzma.decompress((folder / f"train.{kind}.xz").read_bytes()).decode().splitlines()
        for kind in ("txt", "source")
    )
    return lines, renamed(lines, RENAME), sources


def save(grammar, path=FILE):
    """In the layout that `therapy.grammar.grammar` reads."""
    columns = {
        "sizes": np.diff(grammar.offsets),
        "words": grammar.words,
        "steps": np.diff(grammar.targets, prepend=0),
    }
    stored = {n: c.astype("<i4").view("u1").reshape(-1, 4).T.copy() for n, c in columns.items()}
    stored |= {"version": VERSION, "vocabulary": vocabulary_digest()}
    with replacing(path, None) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, starts=list(grammar.starts.items()), **stored)


if __name__ == "__main__":
    stored, read, sources = training_lines(Path(sys.argv[1]))
    modern = [
        line for line, source in zip(read, sources, strict=True) if source not in OLD_FASHIONED
    ]
    save(compile_grammar(modern, {*stored, *read}))
