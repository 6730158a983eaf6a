"""How words are pronounced: CMUdict, a guess by analogy for the rest, and accents."""

import gzip
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files

from spikevox_neuro.apps.speech.phones import Accent, bare, is_coda_r, is_vowel
from spikevox_neuro.apps.speech.spelling import letter_spans

Phones = tuple[str, ...]
"""ARPAbet, each vowel with its stress."""

_VOTERS = 5
_REACH = 4
_MAX_VARIANTS = 12
_BATH = {"F", "S", "TH", "N"}


@cache
def _entries() -> dict[str, str]:
    """Lines are split only when they are looked up, which makes loading five times as quick."""
    packed = files("spikevox_neuro").joinpath("bundled", "cmudict.dict.gz").read_bytes()
    return dict(line.split(" ", 1) for line in gzip.decompress(packed).decode().splitlines())


@cache
def _spellings() -> str:
    return "\n".join(["", *filter(str.isalpha, _entries()), ""])


def listed(word: str) -> tuple[Phones, ...]:
    """Every pronunciation that the dictionary has for a lower-case word."""
    entries, found = _entries(), list[Phones]()
    while (key := f"{word}({len(found) + 1})" if found else word) in entries:
        found.append(tuple(entries[key].partition("#")[0].split()))
    return tuple(found)


def pronunciations(word: str) -> tuple[Phones, ...]:
    return listed(word) or (guessed(word),)


@lru_cache(maxsize=4096)
def guessed(word: str) -> Phones:
    """Each letter sounds as it does in the dictionary's words that share most of its context."""
    if word.endswith("'s") and (stem := listed(word[:-2])):
        last = stem[0][-1]
        if last in ("S", "Z", "SH", "ZH", "CH", "JH"):
            return (*stem[0], "IH0", "Z")
        return (*stem[0], "S" if last in ("P", "T", "K", "F", "TH") else "Z")
    padded = "\n" + word.replace("'", "") + "\n"
    phones = [phone for at in range(1, len(padded) - 1) for phone in _by_analogy(padded, at)]
    phones = [p for at, p in enumerate(phones) if not at or bare(p) != bare(phones[at - 1])]
    return tuple(phones) or listed(f"{padded[1]}.")[0]


def _by_analogy(padded: str, at: int) -> Phones:
    text, votes = _spellings(), Counter[Phones]()
    start, stop = at, at + 1
    for _ in range(_REACH):
        stop += stop < len(padded) and padded[start : stop + 1] in text
        start -= start > 0 and padded[start - 1 : stop] in text
    found = -1
    while votes.total() < _VOTERS and (found := text.find(padded[start:stop], found + 1)) >= 0:
        letter = found + at - start
        first = text.rfind("\n", 0, letter) + 1
        other = text[first : text.find("\n", letter)]
        phones = listed(other)[0]
        spans = letter_spans(other, phones)
        starts = [min(begin, len(other) - 1) for begin, _ in spans]
        votes[tuple(p for p, s in zip(phones, starts, strict=True) if s == letter - first)] += 1
    return votes.most_common(1)[0][0]


def accepted(listed_forms: Sequence[Phones], accent: Accent) -> tuple[Phones, ...]:
    """The pronunciations that are correct in an accent, without repeats."""
    forms = list(listed_forms)
    if accent == "non-rhotic":
        forms += [_without_r(form) for form in forms]
        forms += [_southern(form) for form in forms]
    distinct = {tuple(map(bare, form)): form for form in reversed(forms)}
    return tuple(sorted(distinct.values(), key=forms.index)[:_MAX_VARIANTS])


def _without_r(form: Phones) -> Phones:
    return tuple(
        "AH0" if phone == "ER0" and is_coda_r(form, at) else phone
        for at, phone in enumerate(form)
        if not (phone == "R" and at and is_vowel(form[at - 1]) and is_coda_r(form, at))
    )


def _southern(form: Phones) -> Phones:
    """The long vowel of "bath" and the rounded one of "lot", which most non-rhotic accents have."""
    moved = []
    for phone, following in zip(form, [*form[1:], ""], strict=True):
        if bare(phone) == "AE" and following in _BATH:
            moved.append(phone.replace("AE", "AA"))
        else:
            moved.append(phone.replace("AA", "AO") if following != "R" else phone)
    return tuple(moved)
