"""Rebuilds the phrasing that therapy sentences follow. Run it after changing the word list.

Usage: python -m benchmarks.therapy.build_phrasing DATA/sentences
"""

import lzma
import sys
from pathlib import Path

from spikevox_neuro.apps.therapy.phrasing_rules import compiled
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


if __name__ == "__main__":
    stored, read, sources = training_lines(Path(sys.argv[1]))
    modern = [
        line for line, source in zip(read, sources, strict=True) if source not in OLD_FASHIONED
    ]
    compiled(modern, {*stored, *read}).save()
