"""How well a candidate suits a speaker: the paper's equations 4 to 8."""

import math
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

from spikevox_neuro.apps.speech.lexicon import Phones
from spikevox_neuro.apps.speech.phones import bare, in_cluster, is_vowel
from spikevox_neuro.apps.therapy import parameters
from spikevox_neuro.apps.therapy.targets import Target
from spikevox_neuro.apps.therapy.vocabulary import pronunciation, words_in

Bigrams = Counter[tuple[str, str]]
"""Counts of adjacent phones."""


def suitability(
    text: str, target: Target, level: parameters.Difficulty, passed: Bigrams, failed: Bigrams
) -> float:
    """Equation 4."""
    terms = relevance(text, target), alignment(text, level), personalisation(text, passed, failed)
    return sum(weight * term for weight, term in zip(parameters.OMEGA, terms, strict=True))


def relevance(text: str, target: Target) -> float:
    """Equation 5, at most 1. A context is hard where another consonant stands beside the sound."""
    forms, hits = _forms(text), 0.0
    for form in forms:
        for at in target.occurrences(form):
            beside = form[max(0, at - 1) : at] + form[at + len(target.sound) :][:1]
            hits += 1 + parameters.ETA * any(not is_vowel(phone) for phone in beside)
    return min(1.0, hits / sum(map(len, forms)) / parameters.FULL_DENSITY)


def alignment(text: str, level: parameters.Difficulty) -> float:
    """Equation 6."""
    return 1 - abs(complexity(text) - level.complexity) / parameters.DELTA


def complexity(text: str) -> float:
    """Equation 7."""
    forms = _forms(text)
    clusters, syllables = map(sum, zip(*map(_clusters_and_syllables, forms), strict=True))
    words = len(forms)
    terms = words, len(set(forms)) / words, clusters / words, syllables / words - 1
    return sum(weight * term for weight, term in zip(parameters.ALPHA, terms, strict=True))


def personalisation(text: str, passed: Bigrams, failed: Bigrams) -> float:
    """Equation 8. The history vector h is the bigrams of passed and of failed exercises."""
    own, (reward, penalty) = bigrams([text]), parameters.GAMMA
    return reward * _cosine(own, passed) * (1 - penalty * _cosine(own, failed))


def bigrams(texts: Iterable[str]) -> Bigrams:
    return Counter(p for text in texts for form in _forms(text) for p in pairwise(map(bare, form)))


def _forms(text: str) -> list[Phones]:
    return [pronunciation(word) for word in words_in(text)]


@lru_cache(maxsize=8192)
def _clusters_and_syllables(form: Phones) -> tuple[int, int]:
    inside = [False, *(in_cluster(form, at) for at in range(len(form)))]
    return sum(b and not a for a, b in pairwise(inside)), sum(map(is_vowel, form))


def _cosine(a: Bigrams, b: Bigrams) -> float:
    shared = sum(count * b[pair] for pair, count in a.items())
    return shared / math.hypot(*a.values()) / math.hypot(*b.values()) if shared else 0.0
