"""The scorer's features for each expected phone, from a front end's output."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from spikevox_neuro.apps.speech.alignment import FLOOR, Alignment, alternatives
from spikevox_neuro.apps.speech.frames import Floats, Ints
from spikevox_neuro.apps.speech.phones import (
    BLANK,
    CATEGORIES,
    Accent,
    Category,
    categories_of,
    is_coda_r,
    is_weak,
)
from spikevox_neuro.apps.speech.result import PartCost
from spikevox_neuro.apps.speech.transcript import Transcript

_SURROUND = 20
"""Phones on each side that show how well this speaker speaks in general."""


@dataclass(frozen=True)
class Acoustics:
    """All that an analysis needs from a front end."""

    log_p: Floats
    """Log posteriors [frame, head, label]. The first head aligns; the rest go shallow to deep."""
    level: Floats
    transcript: Transcript
    confusion: Floats
    """[phone, label]: the log of each label's mean posterior when the phone is correct."""
    embedding_features: Callable[[Alignment], list[Floats]]
    """Two arrays [phone, layer]: similarity to correct phones, and the predicted loss of score."""
    cost: list[PartCost]


@dataclass(frozen=True)
class Evidence:
    """Each array has one row for each phone of `alignment`."""

    alignment: Alignment
    posteriors: Floats
    """The first head's `alternatives`."""
    continuous: Floats
    binary: NDArray[np.int8]
    members: NDArray[np.bool_]
    """[phone, category]."""
    assessed: NDArray[np.bool_]
    """False for an r that the speaker's accent does not sound."""

    @property
    def confidence(self) -> Floats:
        """The paper's p: the posterior of the expected phone."""
        phones = self.alignment.phones
        return np.exp(self.posteriors[np.arange(len(phones)), phones])

    def by_category(self) -> dict[Category, NDArray[np.bool_]]:
        """The mask of assessed phones, for each category that has any."""
        masks = zip(CATEGORIES, self.members.T & self.assessed, strict=True)
        return {name: mask for name, mask in masks if mask.any()}


def evidence_for(acoustics: Acoustics, alignment: Alignment, accent: Accent) -> Evidence:
    """New features go last, so that a stored scorer still finds those that it reads."""
    phones, words, rows = alignment.phones, alignment.words, np.arange(len(alignment.phones))
    log_p, half = acoustics.log_p, acoustics.log_p.shape[1] // 2
    views = log_p[:, 0], log_p[:, 1:half].mean(axis=1), log_p[:, half:].mean(axis=1)
    posteriors = np.array([alternatives(view, alignment) for view in views])
    expected = posteriors[:, rows, phones]
    rivals = np.where(np.arange(BLANK + 1) == phones[:, None], -np.inf, posteriors)
    error_odds = logsumexp(rivals, axis=2) - expected
    surprisal = -(np.exp(posteriors[0]) * acoustics.confusion[phones]).sum(axis=1)
    similarity, ridge = acoustics.embedding_features(alignment)
    pace = np.log1p(np.diff(alignment.starts, append=alignment.stops[-1] + 2).clip(0, 30))
    letter_errors, mismatches = acoustics.transcript.features(alignment, accent)
    summary = [error_odds[0], surprisal, similarity.mean(axis=1), ridge.mean(axis=1), pace]
    continuous = [
        *error_odds,
        error_odds[0].clip(-4, 4),  # finer near the decision boundary
        posteriors[0, :, BLANK] - expected[0],
        surprisal,
        _margins(log_p, alignment),
        similarity,
        ridge,
        ridge.mean(axis=1),
        pace,
        np.log1p(alignment.stops - alignment.starts),
        *_context(np.column_stack(summary), words),
        letter_errors,
        np.log(np.bincount(words)[words]),
    ]
    places = [(form, at) for form in alignment.forms for at in range(len(form))]
    members = np.array([np.isin(CATEGORIES, categories_of(*place)) for place in places])
    before, after = np.append(BLANK, phones[:-1]), np.append(phones[1:], BLANK)
    one_hot = np.eye(BLANK + 1, dtype=np.int8)
    binary = [
        *(one_hot[labels] for labels in (phones, before, after)),
        one_hot[rivals[0].argmax(axis=1)] * (error_odds[0] > -3)[:, None],
        members,
        np.diff(words, prepend=-1) > 0,
        np.diff(words, append=len(words)) > 0,
        (before == phones) | (after == phones),
        ~alignment.spoken,
        mismatches,
        [is_weak(*place) for place in places],
    ]
    assessed = np.array([accent == "rhotic" or not is_coda_r(*place) for place in places])
    features = np.column_stack(continuous).astype("f4"), np.column_stack(binary).astype("i1")
    return Evidence(alignment, posteriors[0], *features, members, assessed)


def _margins(log_p: Floats, alignment: Alignment) -> Floats:
    """[phone, head]: the phone against its strongest rival, in the frames where it peaks."""
    first = np.minimum(alignment.starts, len(log_p) - 1)
    both = np.maximum(log_p[first], log_p[np.maximum(alignment.stops - 1, first)])[:, :, :BLANK]
    rows = np.arange(len(first))
    own = both[rows, :, alignment.phones]
    both[rows, :, alignment.phones] = -np.inf
    return np.where(alignment.spoken[:, None], own - both.max(axis=2), FLOOR)


def _context(values: Floats, words: Ints) -> list[Floats]:
    """`values` of each neighbour, of the rest of the word and of nearby words."""
    sums = np.cumsum(np.vstack([0 * values[:1], values]), 0, np.float64)
    typical = np.median(values, axis=0, keepdims=True)
    first, last = np.searchsorted(words, words, "left"), np.searchsorted(words, words, "right")
    word, in_word = sums[last] - sums[first], (last - first)[:, None]
    low, high = np.maximum(0, first - _SURROUND), np.minimum(len(values), last + _SURROUND)
    around, in_around = sums[high] - sums[low] - word, (high - low)[:, None] - in_word
    neighbours = np.vstack([typical, values[:-1]]), np.vstack([values[1:], typical])
    means = (word - values + typical) / in_word, (around + typical) / (in_around + 1)
    return [*neighbours, *means, np.log1p(in_around)]
