"""A prompt as people write it, to words with their pronunciations and their place in it."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from spikevox_neuro.apps.audio.manifest import GivenWord
from spikevox_neuro.apps.speech import lexicon
from spikevox_neuro.apps.speech.lexicon import Phones
from spikevox_neuro.apps.speech.phones import INDEX, Accent, bare
from spikevox_neuro.apps.speech.spelling import letter_spans
from spikevox_neuro.errors import InputError

MAX_CHARACTERS = 20_000
_MAX_WORD = 50
_APOSTROPHES = str.maketrans("’‘ʼ`´", "'''''")
_LIGATURES = str.maketrans({"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "th"})
_LETTER = r"[^\W\d_][\u0300-\u036f]*"
_TOKEN = re.compile(
    r"(?P<money>[$£€])?(?P<number>\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d{1,2}:\d\d\b|\d+(?:\.\d+)?)"
    rf"(?P<ordinal>(?i:st|nd|rd|th)\b)?|(?:{_LETTER})+(?:'(?:{_LETTER})+)*|[&%+=]"
)
_SENTENCE_END = re.compile(r"[.!?…]+[\"'”)]*\s|\n")
_SIGNS = {"&": "and", "%": "percent", "+": "plus", "=": "equals"}
_MONEY = {"$": "dollar", "£": "pound", "€": "euro"}
_TITLES = {"mr", "mrs", "ms", "dr", "st"}


@dataclass(frozen=True)
class Word:
    text: str
    """As it stands in the prompt."""
    start: int
    forms: tuple[Phones, ...]
    """Its accepted pronunciations."""
    sentence: int = 0
    guessed: bool = False
    """Whether the dictionary lacks it."""

    def letters(self, form: Phones) -> list[tuple[int, int]]:
        """Each phone's span in `text`. The phones of a number or a sign all span the whole."""
        origin = [at for at, letter in enumerate(self.text) for _ in _plain(letter)]
        plain = _plain(self.text)
        if not re.fullmatch("[a-z']+", plain) or len(plain) > _MAX_WORD:
            return [(0, len(self.text))] * len(form)
        origin.append(len(self.text))
        spans = []
        for start, stop in letter_spans(plain, form):
            if start == stop:  # it shares a letter, as both phones of an x do
                start = start - 1 if plain[:start].endswith("x") else min(start, len(plain) - 1)
                stop = start + 1
            spans.append((origin[start], max(origin[stop], origin[start] + 1)))
        return spans


@dataclass(frozen=True)
class Prompt:
    text: str
    words: list[Word]

    @classmethod
    def of(
        cls, text: str | None, accent: Accent, given: Sequence[GivenWord] | None = None
    ) -> Prompt | None:
        """`given` holds a manifest's phones, which replace the dictionary's."""
        if given and any(word.phones for word in given):
            text = text or " ".join(word.text for word in given)
            return cls(text, _with_given_phones(text, given, accent))
        return cls(text, read_prompt(text, accent)) if text and text.strip() else None


def read_prompt(text: str, accent: Accent = "rhotic") -> list[Word]:
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"The prompt has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}."
        )
    words: list[Word] = []
    sentence = end = 0
    for match in _TOKEN.finditer(text.translate(_APOSTROPHES)):
        if words and words[-1].text.lower() not in _TITLES:
            sentence += bool(_SENTENCE_END.search(text, end, match.start()))
        forms, known = _forms(match)
        end = match.end()
        forms = lexicon.accepted(forms, accent)
        words.append(Word(text[match.start() : end], match.start(), forms, sentence, not known))
    if not words:
        raise InputError("The prompt has no words.")
    return words


def _with_given_phones(text: str, given: Sequence[GivenWord], accent: Accent) -> list[Word]:
    words = read_prompt(text, accent)
    if len(words) != len(given):
        words = [Word(m[0], m.start(), ()) for m in re.finditer(r"\S+", text)]
        if len(words) != len(given) or not all(word.phones for word in given):
            raise InputError(f"The text has {len(words)} words, but `words` lists {len(given)}.")
    for index, word in enumerate(given):
        phones = tuple(phone.strip().upper() for phone in word.phones or ())
        if unknown := [phone for phone in phones if bare(phone) not in INDEX]:
            raise InputError(f"{unknown[0]!r} in {words[index].text!r} is not an ARPAbet phone.")
        if len(phones) > 2 * _MAX_WORD:
            raise InputError(f"{words[index].text!r} has more than {2 * _MAX_WORD} phones.")
        if phones:
            words[index] = replace(words[index], forms=(phones,), guessed=False)
    return words


def _forms(match: re.Match[str]) -> tuple[Sequence[Phones], bool]:
    if len(match[0]) > _MAX_WORD:
        raise InputError(f"The prompt's word {match[0][:20]}… has over {_MAX_WORD} characters.")
    if match["number"]:
        return [_spoken(reading) for reading in _readings(match)], True
    word = _plain(_SIGNS.get(match[0], match[0]))
    if not re.fullmatch("[a-z']+", word):
        raise InputError(f"The prompt's word {match[0]} is not in English letters.")
    if forms := lexicon.listed(word):
        return forms, True
    forms = (lexicon.guessed(word),)
    if word.isalpha() and len(word) <= 4 and not re.search("[aeiouy]", word):
        forms += (_spoken(" ".join(f"{letter}." for letter in word)),)
    return forms, False


def _readings(match: re.Match[str]) -> Iterator[str]:
    """The ways to say a number."""
    from num2words import num2words

    digits = match["number"].replace(",", "")
    if ":" in digits:
        hour, minute = map(int, digits.split(":"))
        past = f"{'oh' * (minute < 10)} {num2words(minute)}"
        yield from (f"{num2words(hour)} {end}" for end in ([past] if minute else ["o'clock", ""]))
        return
    whole, _, fraction = digits.partition(".")
    unit = _MONEY[match["money"]] + "s" * (digits != "1") if match["money"] else ""
    said = num2words(int(whole), to="ordinal" if match["ordinal"] else "cardinal")
    if fraction:
        if unit:
            yield f"{said} {unit} {num2words(int(fraction))}"
        said += " point " + " ".join(num2words(int(digit)) for digit in fraction)
    yield f"{said.replace(' and ', ' ')} {unit}"
    yield f"{said} {unit}"
    if match[0].isdecimal():
        if len(whole) == 4:
            yield num2words(int(whole), to="year")
        yield " ".join(num2words(int(digit)) for digit in whole)


def _spoken(reading: str) -> Phones:
    words = re.findall("[a-z'.]+", reading)
    return tuple(p for word in words for p in lexicon.pronunciations(word)[0])


def _plain(text: str) -> str:
    decomposed = unicodedata.normalize("NFKD", text.translate(_APOSTROPHES).casefold())
    return "".join(c for c in decomposed if not unicodedata.combining(c)).translate(_LIGATURES)
