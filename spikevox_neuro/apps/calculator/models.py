"""Whole-word hidden Markov models: a row of states for each word, a Gaussian mixture in each."""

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

PAUSE, OTHER = "<pause>", "<other>"
"""The models of silence, and of speech in general."""
REACH = 4
"""Frames on each side that make up one feature vector."""
BUNDLED = defaults.BUNDLED / "calculator.npz"

_CENTRE_FRAMES = 100
_ARRAYS = ("centre", "projection", "weights", "means", "variances")


@dataclass(frozen=True, eq=False)
class WordModels:
    sizes: dict[str, int]
    """Each word's number of states, in the order that they lie."""
    centre: Floats
    """The usual mean cepstrum of speech."""
    projection: Floats
    """From cepstra in context to features."""
    weights: Floats
    """[component, state]"""
    means: Floats
    """[component, state, feature]"""
    variances: Floats
    head_starts: Floats | float = 0.0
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
    def usual_variances(self) -> Floats:
        variances: Floats = self.variances[:, self.states[OTHER]].mean(axis=(0, 1))
        return variances

    def features(self, cepstra: Frames) -> Floats:
        """Taking the mean out undoes the microphone. A short recording leans on the usual mean."""
        speech = cepstra[loud(cepstra)]
        mean = (speech.sum(axis=0) + _CENTRE_FRAMES * self.centre) / (len(speech) + _CENTRE_FRAMES)
        features: Floats = in_context(cepstra - mean, REACH).reshape(len(cepstra), -1)
        return features @ self.projection

    def scores(self, features: Floats, states: Indices | slice = slice(None)) -> Floats:
        """[frame, state] log likelihoods, each that of the state's best component."""
        powers, (first, *others) = _powers(features), self._coefficients[:, states]
        best: Floats = powers @ first.T
        for component in others:
            np.maximum(best, powers @ component.T, out=best)
        return best

    def statistics(self, features: Floats, path: Indices) -> tuple[Floats, Floats, Floats]:
        """Each component's share of the frames on `path`: their count, sum and sum of squares."""
        totals, order = np.zeros_like(self._coefficients), np.argsort(path, kind="stable")
        states, starts = np.unique(path[order], return_index=True)
        for state, frames in zip(states, np.split(order, starts[1:]), strict=True):
            powers = _powers(features[frames])
            likelihoods = self._coefficients[:, state] @ powers.T
            shares = np.exp(np.maximum(likelihoods - likelihoods.max(axis=0), -30))
            totals[:, state] = shares / shares.sum(axis=0) @ powers
        width = features.shape[1]
        return totals[..., :1], totals[..., 1 : 1 + width], totals[..., 1 + width :]

    @cached_property
    def _coefficients(self) -> Floats:
        """A Gaussian's log is linear in 1, x and x², which makes scoring one matrix product."""
        spread = (np.log(self.variances) + self.means**2 / self.variances).sum(axis=2)
        constant = np.log(self.weights) - spread / 2 + self.head_starts
        parts = [constant[..., None], self.means / self.variances, -0.5 / self.variances]
        return np.concatenate(parts, axis=2, dtype=np.float32)


def _powers(features: Floats) -> Floats:
    return np.hstack([np.ones((len(features), 1), np.float32), features, features**2])


@cache
def starting_models(path: Path = BUNDLED) -> WordModels:
    with np.load(path) as file:
        sizes = dict(zip(file["words"].tolist(), file["sizes"].tolist(), strict=True))
        return WordModels(sizes, *(file[name].astype(np.float32) for name in _ARRAYS))


def save_models(models: WordModels, path: Path) -> None:
    arrays = {name: getattr(models, name).astype(np.float16) for name in _ARRAYS}
    np.savez_compressed(path, words=list(models.sizes), sizes=[*models.sizes.values()], **arrays)
