"""How well a candidate suits a speaker: the paper's equations 4 to 8."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from spikevox_neuro.apps.speech.lexicon import Phones
from spikevox_neuro.apps.speech.phones import bare, in_cluster, is_vowel
from spikevox_neuro.apps.therapy import weights
from spikevox_neuro.apps.therapy.targets import Target
from spikevox_neuro.apps.therapy.vocabulary import sounds_of, words_in

Bag = Counter[tuple[str, str]]
"""A text as its pairs of neighbouring phones."""


@dataclass(frozen=True)
class Experience:
    """The history vector h."""

    passed: Bag
    failed: Bag


def suitability(text: str, target: Target, level: weights.Difficulty, past: Experience) -> float:
    """Equation 4."""
    terms = relevance(text, target), alignment(text, level), personalisation(text, past)
    return sum(weight * term for weight, term in zip(weights.OMEGA, terms, strict=True))


def relevance(text: str, target: Target) -> float:
    """Equation 5, at most 1. A context is hard where another consonant stands beside the sound."""
    forms, hits = _forms(text), 0.0
    for form in forms:
        for at in target.places(form):
            beside = form[max(0, at - 1) : at] + form[at + len(target.sound) :][:1]
            hits += 1 + weights.ETA * any(not is_vowel(phone) for phone in beside)
    return min(1.0, hits / sum(map(len, forms)) / weights.FULL_DENSITY)


def alignment(text: str, level: weights.Difficulty) -> float:
    """Equation 6."""
    return 1 - abs(complexity(text) - level.complexity) / level.tolerance


def complexity(text: str) -> float:
    """Equation 7."""
    forms = _forms(text)
    clusters, syllables = map(sum, zip(*map(_shape, forms), strict=True))
    terms = (
        len(forms),
        len(set(forms)) / len(forms),
        clusters / len(forms),
        syllables / len(forms) - 1,
    )
    return sum(weight * term for weight, term in zip(weights.ALPHA, terms, strict=True))


def personalisation(text: str, past: Experience) -> float:
    """Equation 8."""
    own, (liked, avoided) = bag([text]), weights.GAMMA
    return liked * _cosine(own, past.passed) * (1 - avoided * _cosine(own, past.failed))


def bag(texts: Iterable[str]) -> Bag:
    return Counter(p for text in texts for form in _forms(text) for p in pairwise(map(bare, form)))


def _forms(text: str) -> list[Phones]:
    return [sounds_of(word) for word in words_in(text)]


@lru_cache(maxsize=8192)
def _shape(form: Phones) -> tuple[int, int]:
    inside = [False, *(in_cluster(form, at) for at in range(len(form)))]
    return sum(b and not a for a, b in pairwise(inside)), sum(map(is_vowel, form))


def _cosine(a: Bag, b: Bag) -> float:
    shared = sum(count * b[pair] for pair, count in a.items())
    return shared / math.hypot(*a.values()) / math.hypot(*b.values()) if shared else 0.0
