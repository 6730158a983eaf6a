"""The words fit for children, and the filter for sentences made of them."""

import re
from functools import cache, lru_cache
from pathlib import Path

from spikevox_neuro.apps.speech import lexicon
from spikevox_neuro.apps.speech.lexicon import Phones
from spikevox_neuro.files import read_lines

DATA = Path(__file__).with_name("data")
ENDS = (".", "?", "!")


def _lines(name: str) -> list[str]:
    return [line for line in read_lines(DATA / name) if not line.startswith("#")]


@cache
def vocabulary() -> list[str]:
    """The marks that end a sentence, then the words. A word's number is its place here."""
    return [*ENDS, *" ".join(_lines("words.txt")).split()]


@lru_cache(maxsize=8192)
def sounds_of(word: str) -> Phones:
    """A word's commonest pronunciation."""
    if word in ENDS:
        return ()
    return (lexicon.listed(word.lower()) or [lexicon.guessed(word.lower())])[0]


def words_in(text: str) -> list[str]:
    return re.findall(r"[A-Za-z']+", text)


@cache
def _unfit() -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(_lines('unfit.txt'))})(?!\w)", re.IGNORECASE)


def is_fit(text: str) -> bool:
    return not _unfit().search(text)
