"""Whole-word, left-to-right hidden Markov models (HMMs) with a Gaussian mixture in each state."""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro import defaults
from spikevox_neuro.apps.audio.mfcc import Frames, in_context
from spikevox_neuro.apps.calculator.features import loud

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]

PAUSE, GARBAGE = "<pause>", "<other>"
"""The silence model, and the garbage model of speech in general."""
CONTEXT_FRAMES = 4
"""Frames on each side that make up one feature vector."""
BUNDLED = defaults.BUNDLED / "calculator.npz"

_CENTRE_FRAMES = 100
STORED_ARRAYS = ("centre", "projection", "weights", "means", "variances")


@dataclass(frozen=True, eq=False)
class WordModels:
    sizes: dict[str, int]
    """Each word's number of states, in storage order."""
    centre: Floats
    """The prior mean cepstrum of speech."""
    projection: Floats
    """Linear discriminant analysis, from stacked cepstra to features."""
    weights: Floats
    """[component, state]"""
    means: Floats
    """[component, state, feature]"""
    variances: Floats
    state_bonuses: Floats | float = 0.0
    """[state], added to its log likelihood."""

    @cached_property
    def states(self) -> dict[str, range]:
        ends = accumulate(self.sizes.values())
        return {
            w: range(end - n, end) for (w, n), end in zip(self.sizes.items(), ends, strict=True)
        }

    @cached_property
    def state_means(self) -> Floats:
        means: Floats = (self.weights[..., None] * self.means).sum(axis=0)
        return means

    @cached_property
    def global_variances(self) -> Floats:
        variances: Floats = self.variances[:, self.states[GARBAGE]].mean(axis=(0, 1))
        return variances

    def features(self, cepstra: Frames) -> Floats:
        """Cepstral mean normalisation, with a prior for short recordings, then the projection."""
        speech = cepstra[loud(cepstra)]
        mean = (speech.sum(axis=0) + _CENTRE_FRAMES * self.centre) / (len(speech) + _CENTRE_FRAMES)
        features: Floats = in_context(cepstra - mean, CONTEXT_FRAMES).reshape(len(cepstra), -1)
        return features @ self.projection

    def scores(self, features: Floats, states: Indices | slice = slice(None)) -> Floats:
        """[frame, state] log likelihoods, each that of the state's best component."""
        powers, (first, *others) = _powers(features), self._coefficients[:, states]
        best: Floats = powers @ first.T
        for component in others:
            np.maximum(best, powers @ component.T, out=best)
        return best

    def statistics(self, features: Floats, path: Indices) -> tuple[Floats, Floats, Floats]:
        """Sufficient statistics [component, state] along `path`: count, sum, sum of squares."""
        totals, order = np.zeros_like(self._coefficients), np.argsort(path, kind="stable")
        states, starts = np.unique(path[order], return_index=True)
        for state, frames in zip(states, np.split(order, starts[1:]), strict=True):
            powers = _powers(features[frames])
            likelihoods = self._coefficients[:, state] @ powers.T
            posteriors = np.exp(np.maximum(likelihoods - likelihoods.max(axis=0), -30))
            totals[:, state] = posteriors / posteriors.sum(axis=0) @ powers
        width = features.shape[1]
        return totals[..., :1], totals[..., 1 : 1 + width], totals[..., 1 + width :]

    @cached_property
    def _coefficients(self) -> Floats:
        """A Gaussian's log is linear in 1, x and x², which makes scoring one matrix product."""
        spread = (np.log(self.variances) + self.means**2 / self.variances).sum(axis=2)
        constant = np.log(self.weights) - spread / 2 + self.state_bonuses
        parts = [constant[..., None], self.means / self.variances, -0.5 / self.variances]
        return np.concatenate(parts, axis=2, dtype=np.float32)


def _powers(features: Floats) -> Floats:
    return np.hstack([np.ones((len(features), 1), np.float32), features, features**2])


@cache
def bundled_hmms(path: Path = BUNDLED) -> WordModels:
    with np.load(path) as file:
        sizes = dict(zip(file["words"].tolist(), file["sizes"].tolist(), strict=True))
        return WordModels(sizes, *(file[name].astype(np.float32) for name in STORED_ARRAYS))
