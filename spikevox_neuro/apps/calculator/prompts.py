"""Expressions for a user to read aloud, so that the calculator hears every word."""

import random
from collections import Counter
from collections.abc import Iterator, Mapping

from spikevox_neuro.apps.calculator import grammar
from spikevox_neuro.apps.calculator.arithmetic import MathError, evaluate
from spikevox_neuro.apps.calculator.grammar import Words
from spikevox_neuro.apps.calculator.parser import parse

# A generative grammar: N is a number, D a digit, M a matrix, T a term and O an operator.
_RULES = {
    "D": "|".join(grammar.DIGITS),
    "N": "D|D|D|D D|D D|D D D|D point D",
    "M": "open D comma D semicolon D comma D close",
    "O": "plus|plus|minus|minus|times|times|divided by|over|multiplied by",
    "T": "N|N|N|N|N|N|N|N|N|N|N|N|pi|e|ten|answer|minus N|N squared|N cubed|D factorial|N power D"
    "|N to the power of D|D point D ten D|D ten minus D|root N|square root of N|cube root of N"
    "|sine N degrees|cosine of N|tangent N|sine of pi|cosine N degrees|inverse tangent of N|log N"
    "|natural log of N|log base D of N|log N base D|open N plus N close|open N minus N close",
}
_MATRICES = "determinant of M|inverse of M|transpose M|M times D|M squared"
_CANDIDATES = 40
_MAX_PROMPT_WORDS = 13


def expressions(seed: int = 0) -> Iterator[Words]:
    """Endless random expressions that have a value, each ending in "equals"."""
    rng = random.Random(seed)

    def expanded(choices: str) -> str:
        words = rng.choice(choices.split("|")).split()
        return " ".join(expanded(_RULES[word]) if word in _RULES else word for word in words)

    while True:
        text = expanded(_MATRICES if rng.random() < 0.12 else "T O T|T O T|T O T|T O T O T")
        words = grammar.read_words(f"{text} equals")
        try:
            evaluate(parse(words)[0], answer=1.0)
        except MathError:
            continue
        yield words


def prompts(heard: Mapping[str, int], count: int) -> list[Words]:
    """The next things to read, favouring the words that have been heard least."""
    times, chosen = Counter(heard), []
    short = (words for words in expressions(sum(heard.values())) if len(words) <= _MAX_PROMPT_WORDS)

    def novelty(words: Words) -> float:
        return sum(0.4 ** times[word] for word in dict.fromkeys(words))

    for _ in range(count):
        choices = [next(short) for _ in range(_CANDIDATES)]
        # A command is said alone, so it would lose to any expression.
        choices += [(word,) for word in grammar.COMMANDS]
        chosen.append(
            max(choices, key=lambda words: novelty(words) * (3 if len(words) == 1 else 1))
        )
        times.update(chosen[-1])
    return chosen
