"""Synthetic errors for training and evaluation, and which words may carry them."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from spikevox_neuro.apps.speech.phones import VOWELS, bare, in_cluster, is_coda_r, is_vowel

OMITTED = ""
KINDS = ("r→w", "s→th", "th→f", "l→w", "cluster deletion", "vowel swap", "other")
ADDITION = "addition"
"""The kind of an error in which a phone is right, and another follows it."""
LOST_ENDING = "lost ending"
"""The kind of "bug" for "bugs"."""
FAR_VOWEL = "far vowel"
"""A swap to or from a vowel that the voices cannot be told to swap. Only prompts have it."""

_SINGLE = {"r→w": ("R", "W"), "s→th": ("S", "TH"), "th→f": ("TH", "F"), "l→w": ("L", "W")}
_CONFUSED = """
    R L Y, S SH T F Z, Z DH D S ZH, TH S T, DH D V Z, L Y R N, K T G, G D K, F P TH S, V B W F,
    SH S CH, CH SH T, JH D Z CH, P B F, B P M, T K D S, D G T N, N M L D, M N B, NG N, W V R L,
    Y L W, HH F K, ZH Z JH
"""
_OTHER = {phone: said for phone, *said in map(str.split, _CONFUSED.split(","))}
# Many speakers merge AO with AA, and the voices say AO and ER with an r.
_SWAPPABLE = sorted(VOWELS - {"AO", "ER"})
_FAR = {
    "AO": ("IY", "IH", "EY", "EH", "AY", "UW", "ER"),
    "ER": ("IY", "EY", "AE", "AY", "AA", "OW"),
}
_CLUSTERS = """
    B L, B R, D R, F L, F R, G L, G R, K L, K R, K W, P L, P R, S K, S L, S M, S N, S P, S T,
    S W, T R, T W, TH R, S K R, S K W, S P L, S P R, S T R
"""
_ONSETS = set(map(str.strip, _CLUSTERS.split(",")))
_MEANT = {(kind, said): [meant] for kind, (meant, said) in _SINGLE.items()}
_MEANT |= {("vowel swap", said): _SWAPPABLE for said in _SWAPPABLE}
_MEANT |= {("other", said): [p for p in _OTHER if said in _OTHER[p]] for said in _OTHER}
"""For a kind of error and the phone that was said, the phones that may have been meant."""

_VOICELESS = {"P", "T", "K", "F", "TH", "S", "SH", "CH"}
_SIBILANTS = {"S", "Z", "SH", "ZH", "CH", "JH"}

_DRILLED = ["TH", "F"] * 9 + ["R", "W", "L", "DH", "V"] * 2 + sorted(_OTHER)
_DRILLED_VOWELS = 0.4


@dataclass(frozen=True)
class PhoneError:
    """The phone at `at` of a word was said as `said`, or in an addition was followed by it."""

    at: int
    said: str
    kind: str


def is_held_out(word: str) -> bool:
    """A third of all words have no synthetic error in training; evaluation uses only those."""
    return zlib.crc32(word.lower().encode()) % 3 == 0


def possible_errors(word: Sequence[str], kind: str) -> list[PhoneError]:
    """Every way to make an error of this kind in a word."""
    found = []
    for at, phone in enumerate(word):
        before_vowel = any(map(is_vowel, word[at + 1 : at + 2]))
        before_r = tuple(word[at + 1 : at + 2]) == ("R",)
        options: Sequence[str] = ()
        if kind in _SINGLE:
            expected, said = _SINGLE[kind]
            options = [said] * (phone == expected and (before_vowel or phone in ("S", "TH")))
        elif kind == "cluster deletion":
            onset = not any(map(is_vowel, word[:at]))
            options = [OMITTED] * (onset and in_cluster(word, at) and phone != "Y")
        elif kind == LOST_ENDING:
            options = [OMITTED] * (at == len(word) - 1 > 1 and phone in ("S", "Z"))
        elif kind == ADDITION:
            options = _addable(word, at)
        elif kind == "vowel swap":
            if phone.endswith("1") and bare(phone) in _SWAPPABLE and not before_r:
                options = [vowel for vowel in _SWAPPABLE if vowel != bare(phone)]
        elif not is_vowel(phone) and not is_coda_r(word, at):
            options = [*_OTHER[phone], *[OMITTED] * (len(word) > 2)]
        # A phone said like its neighbour would just be lost in it.
        beside = {bare(near) for near in word[max(0, at - 1) : at + 2]}
        found += [PhoneError(at, said, kind) for said in options if said not in beside]
    return found


def _addable(word: Sequence[str], at: int) -> list[str]:
    """A vowel that splits a cluster, an ending, or a consonant that makes a cluster."""
    phone = word[at]
    if at == len(word) - 1:
        endings = ["S", "T"] if phone in _VOICELESS else ["Z", "D"]
        endings[0] = endings[1] if phone in _SIBILANTS else endings[0]
        return [endings[0], *endings, *["AH0"] * (not is_vowel(phone))]
    if any(map(is_vowel, word[: at + 1])):
        return []
    if not is_vowel(word[at + 1]):
        return ["AH0"] * 6 * (word[at + 1] != "Y")
    return [new for new in "RLTP" if " ".join([*word[: at + 1], new]) in _ONSETS][:1]


def garbled(word: Sequence[str], random: np.random.Generator) -> PhoneError | None:
    """Another stressed vowel, or any consonant for one beside a vowel: most often a hard one."""
    said = str(random.choice(_DRILLED))
    options = [
        PhoneError(at, said, "other")
        for at, phone in enumerate(word)
        if not is_vowel(phone) and not is_coda_r(word, at) and not in_cluster(word, at)
        if said not in word[max(0, at - 1) : at + 2]
        if said not in (("R", "W", "Y", "HH") if at == len(word) - 1 else ("NG",))
    ]
    if not options or random.random() < _DRILLED_VOWELS:
        options = possible_errors(word, "vowel swap")
    return options[random.integers(len(options))] if options else None


def said_as(word: Sequence[str], error: PhoneError) -> tuple[str, ...]:
    if error.kind == ADDITION:
        return (*word[: error.at + 1], error.said, *word[error.at + 1 :])
    stress = word[error.at][2:] if is_vowel(error.said) else ""
    said = [error.said + stress] if error.said else []
    return (*word[: error.at], *said, *word[error.at + 1 :])


def swaps(said: Sequence[str], kind: str) -> list[tuple[tuple[str, ...], PhoneError]]:
    """Every prompt for which a correctly spoken word would be an error of this kind."""
    if kind == ADDITION:
        return _shortened(said)
    if kind == FAR_VOWEL:
        return [
            ((*said[:at], meant + phone[2:], *said[at + 1 :]), PhoneError(at, bare(phone), kind))
            for at, phone in enumerate(said)
            for meant in sorted(VOWELS)
            if phone[2:] in ("1", "2") and tuple(said[at + 1 : at + 2]) != ("R",)
            if bare(phone) in _FAR.get(meant, ()) or meant in _FAR.get(bare(phone), ())
        ]
    found = []
    for at in range(len(said) + 1):
        here = said[at] if at < len(said) else ""
        prompts = [
            (*said[:at], new + here[2:] * is_vowel(new), *said[at + 1 :])
            for new in _MEANT.get((kind, bare(here)), ())
        ]
        if kind == "cluster deletion":
            longer = [(*said[:at], new, *said[at:]) for new in _OTHER]
            prompts = [word for word in longer if " ".join(takewhile(_OTHER.get, word)) in _ONSETS]
        elif kind == LOST_ENDING and not here and said[-1] not in _SIBILANTS:
            prompts = [(*said, "S" if said[-1] in _VOICELESS else "Z")]
        elif kind == "other" and not here and is_vowel(said[-1]):
            prompts = [(*said, new) for new in ("T", "D", "K", "P", "N", "M", "S", "Z", "V")]
        found += [
            (prompt, error)
            for prompt in prompts
            for error in possible_errors(prompt, kind)
            if error.at == at and said_as(prompt, error) == tuple(said)
        ]
    return found


def _shortened(said: Sequence[str]) -> list[tuple[tuple[str, ...], PhoneError]]:
    """Each prompt that lacks one phone. The first is an addition after phone −1."""
    found = []
    for at, phone in enumerate(said):
        prompt, error = (*said[:at], *said[at + 1 :]), PhoneError(at - 1, phone, ADDITION)
        if len(prompt) < 2 or not any(map(is_vowel, prompt)):
            continue
        if error in possible_errors(prompt, ADDITION) or (not at and in_cluster(said, at)):
            found.append((prompt, error))
    return found
