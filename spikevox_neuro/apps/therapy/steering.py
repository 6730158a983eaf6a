"""Looking ahead through the phrasing, so that sampling heads for the target sound."""

from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.apps.speech.lexicon import Phones
from spikevox_neuro.apps.therapy.phrasing import phrasing
from spikevox_neuro.apps.therapy.targets import Target
from spikevox_neuro.apps.therapy.vocabulary import sounds_of, vocabulary
from spikevox_neuro.jit import compiled

Array = NDArray[Any]

MIN_HITS = 2
"""A sentence has its target sound at least this often."""

_PULL = 3.0
"""Each further time that it does makes it this much likelier."""


class Steering:
    def __init__(self, sound: Phones) -> None:
        target = Target(sound)
        self.hits = np.array([len(target.places(sounds_of(word))) for word in vocabulary()])
        self.pull = _PULL**self.hits
        self.ahead = _summed(self.hits, self.pull)
        """[state, hits still needed]: the summed pull of every ending that has enough."""


@lru_cache(maxsize=16)
def steering(sound: Phones) -> Steering:
    return Steering(sound)


@cache
def endings() -> Array:
    """In how many ways a sentence can go on from each state."""
    size = len(vocabulary())
    return _summed(np.zeros(size, np.int64), np.ones(size))[:, 0].copy()


def _summed(hits: Array, pull: Array) -> Array:
    graph = phrasing()
    ahead: Array = _ahead(graph.firsts, graph.words, graph.targets, hits, pull)
    return ahead


@compiled
def _ahead(firsts: Array, words: Array, targets: Array, hits: Array, pull: Array) -> Array:
    ahead = np.zeros((len(firsts) - 1, MIN_HITS + 1), np.float32)
    ahead[0, 0] = 1
    for state in range(1, len(ahead)):
        for edge in range(firsts[state], firsts[state + 1]):
            word = words[edge]
            for needed in range(MIN_HITS + 1):
                ahead[state, needed] += (
                    pull[word] * ahead[targets[edge], max(0, needed - hits[word])]
                )
    return ahead
