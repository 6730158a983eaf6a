"""Fitting the starting models to one voice.

One linear map of the means (MLLR) carries what the examples show about the voice to every word.
Each word that was heard then moves towards its own examples (MAP). Training always begins at the
starting models, so errors do not pile up, and the strengths below keep a few examples from
moving what they say nothing about.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spikevox_neuro.apps.audio.mfcc import Frames
from spikevox_neuro.apps.calculator.features import loud
from spikevox_neuro.apps.calculator.grammar import Words
from spikevox_neuro.apps.calculator.models import OTHER, PAUSE, Floats, WordModels
from spikevox_neuro.apps.calculator.viterbi import align

_ROUNDS = 2
# How many frames it takes to count as much as the starting models.
_MAP_FRAMES = 300.0
_OFFSET_FRAMES = 100.0
_STATE_FRAMES = 5.0
_MEAN_FRAMES = 4.0
_VARIANCE_FRAMES = 30.0
_WEIGHT_FRAMES = 10.0
_STATE_VOTE = 10.0
"""The most frames with which one state votes on the linear map."""
_HEAD_START = 1.5
"""In nats a frame."""
_FRAMES_A_STATE = 3.5


@dataclass(frozen=True, eq=False)
class Example:
    cepstra: Frames
    words: Words
    lesson: int = 0
    """Examples that were learnt together have the same."""


def adapt(start: WordModels, examples: Sequence[Example]) -> WordModels:
    """A word that `start` lacks needs examples in which it is said alone."""
    if not examples:
        return start
    speech = np.concatenate([example.cepstra[loud(example.cepstra)] for example in examples])
    words = dict.fromkeys(word for example in examples for word in example.words)
    trust = len(words) / (len(words) + 2)  # the mean of few words is theirs, not the voice's
    start = replace(start, centre=trust * speech.mean(axis=0) + (1 - trust) * start.centre)
    for word in words:
        if word not in start.sizes:
            start = _with_word(start, word, [e.cepstra for e in examples if e.words == (word,)])
    features, models = [start.features(example.cepstra) for example in examples], start
    for _ in range(_ROUNDS):
        paths = [align(models, x, e.words) for x, e in zip(features, examples, strict=True)]
        fitting = [(x, path.states) for x, path in zip(features, paths, strict=True) if path]
        if not fitting:
            break
        frames, states = (np.concatenate(part) for part in zip(*fitting, strict=True))
        models = _moved(start, *models.statistics(frames, states))
    return models


def _moved(start: WordModels, counts: Floats, sums: Floats, squares: Floats) -> WordModels:
    means, in_state = _mapped_means(start, counts, sums), counts.sum(axis=0)
    means += (sums - counts * means).sum(axis=0) / (in_state + _STATE_FRAMES)
    means += (sums - counts * means) / (counts + _MEAN_FRAMES)
    scatter = squares - 2 * means * sums + counts * means**2
    weights = (counts[..., 0] + _WEIGHT_FRAMES * start.weights) / (in_state.T + _WEIGHT_FRAMES)
    return replace(
        start,
        weights=weights,
        head_starts=_head_starts(start, in_state[:, 0]),
        means=means,
        variances=(scatter + _VARIANCE_FRAMES * start.variances) / (counts + _VARIANCE_FRAMES),
    )


def _mapped_means(start: WordModels, counts: Floats, sums: Floats) -> Floats:
    """Ridge regression of each feature's residual on the whole mean."""
    votes = _STATE_VOTE / np.maximum(counts.sum(axis=0), _STATE_VOTE)
    votes[start.states[PAUSE]] = 0
    inputs = np.concatenate([np.ones_like(counts), start.means], axis=2)
    used = (counts * votes)[..., 0] > 0.05
    x, precision = inputs[used], (votes / start.variances)[used]
    residual, weight = (sums - counts * start.means)[used] * precision, counts[used] * precision
    ridge = np.diag([_OFFSET_FRAMES] + [_MAP_FRAMES] * start.means.shape[2])
    grams = np.stack([(x.T * column) @ x for column in weight.T]) + ridge
    change = np.linalg.solve(grams, (residual.T @ x)[..., None])[..., 0].astype(np.float32)
    shift = inputs @ change.T
    shift[:, start.states[PAUSE]] = 0
    means: Floats = start.means + shift
    return means


def _head_starts(start: WordModels, counts: Floats) -> Floats:
    """A word that has learnt the voice fits all of that voice better, other words included.

    So the words that have learnt less get a head start, and speech in general half of one.
    """
    frames = np.array([counts[states].mean() for states in start.states.values()])
    learnt = np.repeat(frames / (frames + _STATE_FRAMES), list(start.sizes.values()))
    pause = start.states[PAUSE]
    learnt[pause] = np.delete(learnt, pause).max()
    learnt[start.states[OTHER]] = learnt[pause] / 2
    starts: Floats = _HEAD_START * (learnt[pause] - learnt)
    return starts


def _with_word(models: WordModels, word: str, takes: Sequence[Frames]) -> WordModels:
    """A first model, from cutting the loud part of each take into equal pieces."""
    spoken = []
    for cepstra in takes:
        frames = np.flatnonzero(loud(cepstra))
        spoken.append(models.features(cepstra)[frames[0] : frames[-1] + 1])
    size = int(np.clip(np.median([len(x) for x in spoken]) / _FRAMES_A_STATE, 4, 40))
    path = np.concatenate([np.arange(len(x)) * size // len(x) for x in spoken])
    belongs = (path == np.arange(size)[:, None]).astype(np.float32)
    means = belongs @ np.concatenate(spoken) / np.maximum(1, belongs.sum(axis=1, keepdims=True))
    variances = models.usual_variances
    shape = len(models.weights), size, len(variances)
    return replace(
        models,
        sizes=models.sizes | {word: size},
        weights=np.hstack([models.weights, np.full(shape[:2], 1 / shape[0], np.float32)]),
        means=np.hstack([models.means, np.broadcast_to(means, shape)]),
        variances=np.hstack([models.variances, np.broadcast_to(variances, shape)]),
    )
