"""English phones in ARPAbet, and the paper's six categories of error (its Table I)."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

Category = Literal["r", "s", "th", "l", "cluster", "vowel"]
Accent = Literal["rhotic", "non-rhotic"]
FrontEndName = Literal["wav2vec", "spiking"]

SCORER = "spikevox-scorer"
SCORERS: dict[FrontEndName, str] = {"wav2vec": SCORER, "spiking": "spikevox-acoustic-scorer"}
"""The bundled model that scores them after each front end."""

_VOWELS = "AA ɑ AE æ AH ʌ AO ɔ AW aʊ AY aɪ EH ɛ ER ɝ EY eɪ IH ɪ IY i OW oʊ OY ɔɪ UH ʊ UW u"
_CONSONANTS = (
    "B b CH tʃ D d DH ð F f G ɡ HH h JH dʒ K k L l M m N n NG ŋ P p R ɹ S s SH ʃ T t TH θ V v "
    "W w Y j Z z ZH ʒ"
)
_LISTED = f"{_VOWELS} {_CONSONANTS}".split()
_IPA = dict(zip(_LISTED[::2], _LISTED[1::2], strict=True))
_WEAK = {"AH0": "ə", "ER0": "ɚ"}

PHONES = tuple(_IPA)
VOWELS = frozenset(_VOWELS.split()[::2])
INDEX = {phone: index for index, phone in enumerate(PHONES)}
BLANK = len(PHONES)
"""The CTC blank, and among a phone's alternatives its omission."""

SOUNDS: dict[Category, frozenset[str]] = {
    "r": frozenset(["R", "ER"]),
    "s": frozenset(["S", "Z"]),
    "th": frozenset(["TH", "DH"]),
    "l": frozenset(["L"]),
    "vowel": VOWELS,
}

NEEDS_WIDE_BAND = frozenset(["S", "Z", "TH", "DH", "F", "V"])
"""Fricatives that differ from each other mostly above a telephone's band."""
NARROW_BAND_HZ = 6000
"""A recording with no more bandwidth than this cannot show them."""


class CategorySpec(NamedTuple):
    title: str
    threshold: float
    weights: tuple[float, float, float]
    """α, β and γ of equation 1."""


TABLE: dict[Category, CategorySpec] = {
    "r": CategorySpec("R sounds", 0.25, (0.5, 0.3, 0.2)),
    "s": CategorySpec("S sounds", 0.30, (0.4, 0.4, 0.2)),
    "th": CategorySpec("Th sounds", 0.35, (0.4, 0.3, 0.3)),
    "l": CategorySpec("L sounds", 0.20, (0.5, 0.3, 0.2)),
    "cluster": CategorySpec("Consonant clusters", 0.40, (0.3, 0.5, 0.2)),
    "vowel": CategorySpec("Vowels", 0.25, (0.4, 0.3, 0.3)),
}
"""In the order of their readout neurons."""
CATEGORIES = tuple(TABLE)


def bare(phone: str) -> str:
    """A phone without its stress digit."""
    return phone.rstrip("012")


def is_vowel(phone: str) -> bool:
    return phone[:2] in VOWELS


def is_weak(word: Sequence[str], at: int) -> bool:
    """Whether this is a reduced vowel of a longer word, on which fluent speakers differ."""
    return word[at] in ("AH0", "IH0") and sum(map(is_vowel, word)) > 1


def ipa(phone: str) -> str:
    return _WEAK.get(phone) or _IPA[bare(phone)]


def in_cluster(word: Sequence[str], at: int) -> bool:
    """Whether a consonant has another beside it. An R after a vowel colours that vowel instead."""

    def consonant(index: int) -> bool:
        return 0 <= index < len(word) and not is_vowel(word[index]) and not is_coda_r(word, index)

    return consonant(at) and (consonant(at - 1) or consonant(at + 1))


def is_coda_r(word: Sequence[str], at: int) -> bool:
    """Whether this is an R or ER with no vowel after it, which non-rhotic accents do not sound."""
    return bare(word[at]) in SOUNDS["r"] and not any(map(is_vowel, word[at + 1 : at + 2]))


def categories_of(word: Sequence[str], at: int) -> list[Category]:
    phone, cluster = bare(word[at]), in_cluster(word, at)
    return [c for c in CATEGORIES if (cluster if c == "cluster" else phone in SOUNDS[c])]
