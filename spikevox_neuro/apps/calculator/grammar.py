"""The calculator's vocabulary and its finite-state grammar."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Literal, get_args

from spikevox_neuro.errors import InputError

Words = tuple[str, ...]
Arc = tuple[str, str, str]
"""Source state, word and target state."""

DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
CONSTANTS = ("pi", "e", "answer")
POWERS = ("power", "to the power of")
FUNCTIONS = ("sine", "cosine", "tangent", "inverse", "determinant", "transpose")
SUFFIXES = ("squared", "cubed", "factorial", "degrees")
Command = Literal["yes", "no", "cancel", "practice"]
COMMANDS: Words = get_args(Command)
MAX_WORDS = 200

START, COMMANDED = "start", "commanded"
_OPERAND = (START, "operand", "argument", "log or root")
_VALUE = ("value", "whole", "fraction", "exponent")
ENDS = (START, COMMANDED, *_VALUE)
"""Final states. The end of a recording stands for "equals"."""

# Brackets are not counted here; the parser does that.
_RULES: list[tuple[Words, Words, str]] = [
    ((*_OPERAND, "whole"), DIGITS, "whole"),
    ((*_OPERAND, "whole"), ("point",), "point"),
    (("point", "fraction"), DIGITS, "fraction"),
    (("whole", "fraction"), ("ten",), "ten"),
    (("ten",), POWERS, "ten power"),
    (("ten", "ten power"), ("minus",), "ten minus"),
    (("ten", "ten power", "ten minus", "exponent"), DIGITS, "exponent"),
    (_OPERAND, ("ten", *CONSTANTS), "value"),
    (_OPERAND, ("minus", "open"), "operand"),
    (_OPERAND, FUNCTIONS, "argument"),
    (_OPERAND, ("log", "root"), "log or root"),
    (_OPERAND, ("square", "cube"), "before root"),
    (("before root",), ("root",), "argument"),
    (_OPERAND, ("natural",), "before log"),
    (("before log",), ("log",), "argument"),
    (("log or root",), ("base",), "base"),
    (("base", "base digits"), DIGITS, "base digits"),
    (("base",), ("ten", "e"), "before of"),
    (("argument", "log or root", "base digits", "before of"), ("of",), "operand"),
    (_VALUE, ("plus", "minus", "times", "over", *POWERS, "base", "comma", "semicolon"), "operand"),
    (_VALUE, ("divided", "multiplied"), "before by"),
    (("before by",), ("by",), "operand"),
    (_VALUE, (*SUFFIXES, "close"), "value"),
    (_VALUE, ("equals",), START),
    ((START,), COMMANDS, COMMANDED),
]
_MIDWAY = tuple(dict.fromkeys(to for *_, to in _RULES if to not in (START, COMMANDED)))
_RULES.append((_MIDWAY, ("cancel",), COMMANDED))
_ARCS = [
    (state, word, to) for states, words, to in _RULES for state, word in product(states, words)
]
WORDS = tuple(dict.fromkeys(word for _, word, _ in _ARCS))

_WRITTEN = {
    **{str(value): word for value, word in enumerate(DIGITS)},
    **dict.fromkeys("-−", "minus"),
    **dict.fromkeys("*×", "times"),
    **dict.fromkeys("/÷", "divided by"),
    **dict.fromkeys("([", "open"),
    **dict.fromkeys(")]", "close"),
    **{"+": "plus", "=": "equals", "^": "power", "π": "pi", ",": "comma", ";": "semicolon"},
    **{"sin": "sine", "cos": "cosine", "tan": "tangent", "ln": "natural log", ".": "point"},
    **{"!": "factorial", "°": "degrees", "√": "root"},
}
_TOKEN = re.compile(r"to\s+the\s+power\s+of\b|[^\W\d_]+(?:'[^\W\d_]+)*|\S")


def arcs(added: Mapping[str, Words]) -> list[Arc]:
    """The grammar, in which an added word may stand wherever its meaning may."""
    step = {(state, word): to for state, word, to in _ARCS}
    found = list(_ARCS)
    for (word, meaning), state in product(added.items(), dict.fromkeys(s for s, _ in step)):
        reached: str | None = state
        for part in meaning:
            reached = step.get((reached or "", part))
        if reached:
            found.append((state, word, reached))
    return found


def read_words(text: str, added: Iterable[str] = ()) -> Words:
    """The words of typed text. Figures and signs count as their names: 2+3 is two plus three."""
    if len(text) > 20 * MAX_WORDS:
        raise InputError(f"The text is longer than {20 * MAX_WORDS:,} characters.")
    text = re.sub(r"(?<=[^\W\d])!+$", "", normalised(text).rstrip(".?"))  # but 5! is 120
    if not re.search(r"open|[(\[]", text):
        text = re.sub(r"(?<=[^\W\d]),", " ", text)  # "one, two" is punctuation outside a matrix
    text = re.sub(r"(?<=[a-z]{3})-(?=[a-z]{3})", " ", text)  # and so is "one-two"
    words: list[str] = []
    for token in _TOKEN.findall(text):
        words += _WRITTEN[token].split() if token in _WRITTEN else [" ".join(token.split())]
    known = {*WORDS, *added}
    for word in words:
        if word not in known:
            raise InputError(
                f'The calculator has no word "{word[:40]}". Numbers are said digit by digit, as '
                'in "four two".'
            )
    if not 0 < len(words) <= MAX_WORDS:
        raise InputError(f"Give from 1 to {MAX_WORDS} words.")
    return tuple(words)


def normalised(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip().lower()


def command_in(words: Words) -> str | None:
    """A command is said alone, but "cancel" may also break off an expression."""
    alone = len(words) == 1 and words[0] in COMMANDS
    return words[-1] if alone or words[-1:] == ("cancel",) else None


def can_add(word: str) -> bool:
    """Whether a user may add this word."""
    return word not in (*WORDS, *_WRITTEN) and word.isalpha() and len(word) <= 30


def expanded(words: Sequence[str], added: Mapping[str, Words]) -> Words:
    """With each added word replaced by its meaning."""
    return tuple(part for word in words for part in added.get(word, (word,)))
