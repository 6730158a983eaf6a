"""The scorer's features for each expected phone, from a front end's output."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from spikevox_neuro.apps.speech import cost, ctc
from spikevox_neuro.apps.speech.alignment import (
    FLOOR,
    Alignment,
    additions,
    alternatives,
    decoded_frames,
)
from spikevox_neuro.apps.speech.embeddings import Embeddings, PhoneStatistics
from spikevox_neuro.apps.speech.frames import Floats, Ints
from spikevox_neuro.apps.speech.phones import (
    BLANK,
    CATEGORIES,
    INDEX,
    NEEDS_WIDE_BAND,
    VOWELS,
    Accent,
    Category,
    bare,
    categories_of,
    is_coda_r,
    is_weak,
)
from spikevox_neuro.apps.speech.transcript import Transcript
from spikevox_neuro.ir.counts import Count

_SURROUND = 20
"""Phones on each side that show how well this speaker speaks in general."""
_OFTEN_ADDED = VOWELS, ("S", "Z"), ("T", "D"), ("R", "L")
_PAUSE, _LONGEST_PAUSE = 15, 60
"""In frames from one phone to the next."""
_EACH_VALUE = Count(adds=6, multiplies=2, lookups=2)
"""An allowance for the small sums behind one feature or one alternative, and for its scaling."""


@dataclass(frozen=True)
class Acoustics:
    """All that an analysis needs from a front end."""

    log_p: Floats
    """Log posteriors [frame, head, label]. The first head aligns; any more go deeper."""
    level: Floats
    transcript: Transcript
    embeddings: Embeddings
    statistics: PhoneStatistics
    counts: dict[str, Count]
    """The operations of each of the front end's parts."""


@dataclass(frozen=True)
class Evidence:
    """Each array has one row for each phone of `alignment`."""

    alignment: Alignment
    posteriors: Floats
    """The first head's `alternatives`."""
    added: Ints
    """[phone, 2]: the phone likeliest to have been added beside it; and 0 if before, 1 if after."""
    added_odds: Floats
    """The log odds of that."""
    others: Ints
    """How many sounds were decoded there."""
    continuous: Floats
    binary: NDArray[np.int8]
    members: NDArray[np.bool_]
    """[phone, category]."""
    assessed: NDArray[np.bool_]
    """False for an r that the accent does not sound, and for what a narrow band cannot show."""
    talk_odds: float
    """Of the whole recording: the log odds of other talk behind it."""

    @property
    def confidence(self) -> Floats:
        """The paper's p: the posterior of the expected phone."""
        phones = self.alignment.phones
        return np.exp(self.posteriors[np.arange(len(phones)), phones])

    def by_category(self) -> dict[Category, NDArray[np.bool_]]:
        """The mask of assessed phones, for each category that has any."""
        masks = zip(CATEGORIES, self.members.T & self.assessed, strict=True)
        return {name: mask for name, mask in masks if mask.any()}


def evidence_for(
    acoustics: Acoustics, alignment: Alignment, accent: Accent, narrow: bool = False
) -> Evidence:
    """New features go last, so that a stored scorer still finds those that it reads."""
    phones, words, rows = alignment.phones, alignment.words, np.arange(len(alignment.phones))
    log_p, half = acoustics.log_p, acoustics.log_p.shape[1] // 2
    views = [
        log_p[:, 0],
        *(own.mean(axis=1) for own in (log_p[:, 1:half], log_p[:, half:]) if half),
    ]
    embeddings, statistics = acoustics.embeddings, acoustics.statistics
    posteriors = np.array([alternatives(view, alignment) for view in views])
    expected = posteriors[:, rows, phones]
    rivals = np.where(np.arange(BLANK + 1) == phones[:, None], -np.inf, posteriors)
    error_odds = logsumexp(rivals, axis=2) - expected
    surprisal = -(np.exp(posteriors[0]) * statistics.confusion[phones]).sum(axis=1)
    vectors, mean = embeddings.of_phones(alignment), embeddings.of_recording(acoustics.level)
    similarity, ridge, whole = statistics.features(vectors, phones, mean)
    pace = np.log1p(np.diff(alignment.starts, append=alignment.stops[-1] + 2).clip(0, 30))
    letter_errors, mismatches = acoustics.transcript.features(alignment, accent)
    summary = [error_odds[0], surprisal, similarity.mean(axis=1), ridge.mean(axis=1), pace]
    added, added_odds, others, addition_features = _additions(views, alignment)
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
        addition_features,
        np.tile(_delivery(log_p[:, 0], alignment, np.column_stack(summary)), (len(rows), 1)),
        whole,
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
        added[:, 1],
        *(np.isin(added[:, 0], [INDEX[phone] for phone in own]) for own in _OFTEN_ADDED),
    ]
    assessed = np.array([accent == "rhotic" or not is_coda_r(*place) for place in places])
    assessed &= [not narrow or bare(form[at]) not in NEEDS_WIDE_BAND for form, at in places]
    features = np.column_stack(continuous).astype("f4"), np.column_stack(binary).astype("i1")
    cost.add("evidence", _EACH_VALUE * (features[0].size + posteriors.size))
    masks, talk = (members, assessed), statistics.talk_odds(mean)
    return Evidence(alignment, posteriors[0], added, added_odds, others, *features, *masks, talk)


def _margins(log_p: Floats, alignment: Alignment) -> Floats:
    """[phone, head]: the phone against its strongest rival, in the frames where it peaks."""
    first = np.minimum(alignment.starts, len(log_p) - 1)
    both = np.maximum(log_p[first], log_p[np.maximum(alignment.stops - 1, first)])[:, :, :BLANK]
    rows = np.arange(len(first))
    own = both[rows, :, alignment.phones]
    both[rows, :, alignment.phones] = -np.inf
    return np.where(alignment.spoken[:, None], own - both.max(axis=2), FLOOR)


def _additions(views: Sequence[Floats], alignment: Alignment) -> tuple[Ints, Floats, Ints, Floats]:
    """The likeliest addition beside each phone, its log odds, the sounds there, and features.

    A sound between two phones of a word belongs to the first of them.
    """
    odds, rows = (
        np.array([additions(view, alignment) for view in views]),
        np.arange(len(alignment.words)),
    )
    opens = np.diff(alignment.words, prepend=-1) > 0
    odds[:, ~opens, 0] = FLOOR - 1
    sides, labels = np.divmod(odds[0].reshape(len(rows), -1).argmax(axis=1), BLANK)
    # A whole word of other talk is no added sound, so count the sounds that are decoded there.
    edges = np.append(0, alignment.stops), np.append(alignment.starts, len(views[0]))
    first = np.maximum(edges[0][rows + sides], alignment.starts - ctc.REACH)
    last = np.minimum(edges[1][rows + sides], alignment.stops + ctc.REACH)
    sounds = np.diff(np.searchsorted(decoded_frames(views[0]), [first, last]), axis=0)[0]
    own = odds[:, rows, sides, labels]
    features = [*own, own[0].clip(-3, 3), sounds.clip(0, 4), np.log1p((last - first).clip(0))]
    return np.column_stack([labels, sides]), own[0], sounds, np.column_stack(features)


def _delivery(log_p: Floats, alignment: Alignment, summary: Floats) -> Floats:
    """Pace, pauses and fit over the whole recording, for its sentence scores."""
    count = len(alignment.phones)
    steps = np.append(np.diff(alignment.starts), 4).clip(1, _LONGEST_PAUSE)
    paused, inside = steps >= _PAUSE, np.append(np.diff(alignment.words) == 0, True)
    found = [
        np.log(steps.mean()),
        np.log(steps).std(),
        np.log(steps[inside]).mean(),
        np.sqrt(steps[paused].sum() / steps.sum()),
        np.sqrt(paused.sum() / len(alignment.forms)),
        np.log((len(decoded_frames(log_p)) + 3) / (count + 3)).clip(-0.5, 0.5),
        np.sqrt(min(8, max(0, alignment.shortfall / count))),
        np.sqrt((summary[:, 0] > 0).mean()),
        *summary[:, :4].mean(axis=0),
        np.log(min(count, 60)),
    ]
    return np.array(found, np.float32)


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
