"""The vocabulary of exercises, its pronunciations, and the blocklist for sentences."""

import re
from functools import cache, lru_cache
from pathlib import Path

from spikevox_neuro.apps.speech import lexicon
from spikevox_neuro.apps.speech.lexicon import Phones
from spikevox_neuro.files import read_lines

DATA = Path(__file__).with_name("data")
END_MARKS = (".", "?", "!")


def _lines(name: str) -> list[str]:
    return [line for line in read_lines(DATA / name) if not line.startswith("#")]


@cache
def vocabulary() -> list[str]:
    """The marks that end a sentence, then the words. A word's id is its index."""
    return [*END_MARKS, *" ".join(_lines("words.txt")).split()]


@lru_cache(maxsize=8192)
def pronunciation(word: str) -> Phones:
    """A word's commonest pronunciation."""
    if word in END_MARKS:
        return ()
    return (lexicon.listed(word.lower()) or [lexicon.guessed(word.lower())])[0]


def words_in(text: str) -> list[str]:
    return re.findall(r"[A-Za-z']+", text)


@cache
def _blocklist() -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(_lines('blocklist.txt'))})(?!\w)", re.IGNORECASE)


def passes_blocklist(text: str) -> bool:
    return not _blocklist().search(text)
