"""What the phone heads say about each expected phone, and that as spike counts for a scorer."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import logsumexp

from spikevox_neuro.apps.speech.alignment import FLOOR, Alignment, Floats, alternatives
from spikevox_neuro.apps.speech.frames import KEPT_LAYERS, Frames
from spikevox_neuro.apps.speech.heads import PhoneHeads
from spikevox_neuro.apps.speech.phones import BLANK, CATEGORIES, Accent, categories_of, is_weak
from spikevox_neuro.apps.speech.transcript import Transcript
from spikevox_neuro.models.families.scorer import MAX_FEATURE

_FRAMES_AT_ONCE = 2048
_SURROUND = 20
"""Phones on each side that tell how well this speaker speaks in general."""


@dataclass(frozen=True)
class Evidence:
    """One item for each phone of `alignment`."""

    alignment: Alignment
    beliefs: Floats
    """[phone, label]: the joint head's `alternatives`."""
    measures: Floats
    """[phone, measure], in no particular units."""
    marks: NDArray[np.int8]
    """[phone, mark]: 0 or 1 for identities and places."""
    members: NDArray[np.bool_]
    """[phone, category]."""

    @property
    def confidence(self) -> Floats:
        """The paper's p: the belief that the expected phone was said."""
        phones = self.alignment.phones
        return np.exp(self.beliefs[np.arange(len(phones)), phones])

    def features(self, centre: Floats, step: Floats) -> NDArray[np.int8]:
        """Signed spike counts: a typical measure sends none."""
        steps = (self.measures[:, : len(centre)] - centre) / step
        counts = np.clip(np.rint(steps), -MAX_FEATURE, MAX_FEATURE)
        return np.concatenate([counts.astype(np.int8), self.marks], axis=1)


@torch.inference_mode()
def phone_chances(heads: PhoneHeads, frames: Frames) -> Floats:
    """Log probabilities [frame, head, label]."""
    layers, pieces = torch.from_numpy(frames.layers), []
    for start in range(0, len(layers), _FRAMES_AT_ONCE):
        first = max(0, start - 1)  # the joint head hears one frame to each side
        logits = heads(heads.standardised(layers[first : start + _FRAMES_AT_ONCE + 1]))
        pieces.append(logits[start - first :][:_FRAMES_AT_ONCE].log_softmax(2))
    return torch.cat(pieces).numpy()


def pooled(heads: PhoneHeads, frames: Frames, alignment: Alignment) -> torch.Tensor:
    """Each phone's standardised frames, as the mean of three around its middle."""
    middles = (alignment.starts + alignment.stops - 1) // 2
    near = np.clip(middles[:, None] + [-1, 0, 1], 0, len(frames.layers) - 1)
    layers = torch.from_numpy(frames.layers)
    total = sum(layers[torch.from_numpy(column)].float() for column in near.T.copy())
    return heads.standardised(torch.as_tensor(total) / 3)


def evidence_for(
    heads: PhoneHeads,
    frames: Frames,
    log_p: Floats,
    alignment: Alignment,
    transcript: Transcript,
    accent: Accent,
) -> Evidence:
    """New measures and marks go last, so that a stored scorer still finds those that it reads."""
    phones, words, steps = alignment.phones, alignment.words, np.arange(len(alignment.phones))
    half = 1 + len(KEPT_LAYERS) // 2
    views = log_p[:, 0], log_p[:, 1:half].mean(axis=1), log_p[:, half:].mean(axis=1)
    beliefs = [alternatives(view, alignment) for view in views]
    rivals = [np.where(np.arange(BLANK + 1) == phones[:, None], -np.inf, b) for b in beliefs]
    doubts = [logsumexp(r, axis=1) - b[steps, phones] for r, b in zip(rivals, beliefs, strict=True)]
    omission = beliefs[0][:, BLANK] - beliefs[0][steps, phones]
    surprise = -(np.exp(beliefs[0]) * heads.confusion.numpy()[phones]).sum(axis=1)

    vectors, good = pooled(heads, frames, alignment), heads.good[torch.from_numpy(phones)]
    likeness = torch.cosine_similarity(vectors, good, dim=2).numpy()
    ridge = ((vectors - good) * heads.ridge).sum(2).numpy()
    pace = np.log1p(np.diff(alignment.starts, append=alignment.stops[-1] + 2).clip(0, 30))

    unsure, unspelled = transcript.testimony(alignment, accent)

    brief = np.stack([doubts[0], surprise, likeness.mean(axis=1), ridge.mean(axis=1), pace], axis=1)
    measures = [
        *doubts,
        doubts[0].clip(-4, 4),  # finer where the answer turns
        omission,
        surprise,
        _margins(log_p, alignment),
        likeness,
        ridge,
        ridge.mean(axis=1),
        pace,
        np.log1p(alignment.stops - alignment.starts),
        *_context(brief, words),
        unsure,
        np.log(np.bincount(words)[words]),
    ]
    members = np.array(
        [
            [name in own for name in CATEGORIES]
            for form in alignment.forms
            for own in (categories_of(form, at) for at in range(len(form)))
        ]
    )
    before, after = np.append(BLANK, phones[:-1]), np.append(phones[1:], BLANK)
    one_hot = np.eye(BLANK + 1, dtype=np.int8)
    marks = [
        *(one_hot[labels] for labels in (phones, before, after)),
        one_hot[rivals[0].argmax(axis=1)] * (doubts[0] > -3)[:, None],
        members,
        np.diff(words, prepend=-1) > 0,
        np.diff(words, append=len(words)) > 0,
        (before == phones) | (after == phones),
        ~alignment.spoken,
        unspelled,
        [is_weak(form, at) for form in alignment.forms for at in range(len(form))],
    ]
    return Evidence(
        alignment,
        beliefs[0],
        np.column_stack(measures).astype(np.float32),
        np.column_stack(marks).astype(np.int8),
        members,
    )


def _margins(log_p: Floats, alignment: Alignment) -> Floats:
    """[phone, head]: the phone against its strongest rival, in the frames where it fires."""
    first = np.minimum(alignment.starts, len(log_p) - 1)
    both = np.maximum(log_p[first], log_p[np.maximum(alignment.stops - 1, first)])[:, :, :BLANK]
    steps = np.arange(len(first))
    own = both[steps, :, alignment.phones]
    both[steps, :, alignment.phones] = -np.inf
    return np.where(alignment.spoken[:, None], own - both.max(axis=2), FLOOR)


def _context(brief: Floats, words: NDArray[np.int64]) -> list[Floats]:
    """The same few measures of each neighbour, of the rest of the word and of other words near."""
    steps, sums = np.arange(len(brief)), np.cumsum(np.vstack([0 * brief[:1], brief]), 0, np.float64)
    typical = np.median(brief, axis=0, keepdims=True)
    first, last = np.searchsorted(words, words, "left"), np.searchsorted(words, words, "right")
    word, in_word = sums[last] - sums[first], (last - first)[:, None]
    low, high = np.maximum(0, first - _SURROUND), np.minimum(len(steps), last + _SURROUND)
    around, in_around = sums[high] - sums[low] - word, (high - low)[:, None] - in_word
    return [
        np.vstack([typical, brief[:-1]]),
        np.vstack([brief[1:], typical]),
        (word - brief + typical) / in_word,
        (around + typical) / (in_around + 1),
        np.log1p(in_around),
    ]
