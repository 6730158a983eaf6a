"""A front end's statistics: of correct phones, of sentence scores and of background talk."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression, Ridge

from spikevox_neuro.apps.speech.alignment import align, alternatives
from spikevox_neuro.apps.speech.embeddings import PhoneStatistics
from spikevox_neuro.apps.speech.evidence import Acoustics
from spikevox_neuro.apps.speech.frames import Floats
from spikevox_neuro.apps.speech.phones import BLANK
from spikevox_neuro.apps.speech.training.recording import Recording

_GOOD, _RIDGE = 1.8, 0.1
_SENTENCE_PENALTY, _TALK_PENALTY = 0.2, 0.002
"""For each channel."""


class Summary(NamedTuple):
    recording: Recording
    mean: Floats
    phones: tuple[NDArray[Any], ...] | None
    """Each one's embedding, label, posteriors and score. Only real, undisturbed speech has them."""

    @classmethod
    def of(cls, recording: Recording, acoustics: Acoustics) -> Summary:
        log_p, embeddings = acoustics.log_p[:, 0], acoustics.embeddings
        mean = embeddings.of_recording(acoustics.level)
        if recording.source not in ("learner", "native") or recording.condition == "talk":
            return cls(recording, mean, None)
        found = align(log_p, [[tuple(word)] for word in recording.phones])
        vectors, scores = embeddings.of_phones(found), np.concatenate(recording.scores, dtype="f4")
        rows = vectors.astype(np.float16), found.phones, alternatives(log_p, found), scores
        return cls(recording, mean, rows)


def fit_statistics(summaries: Sequence[Summary]) -> PhoneStatistics:
    real = [one.phones for one in summaries if one.phones]
    vectors, phones, posteriors, scores = map(np.concatenate, zip(*real, strict=True))
    correct = [(phones == phone) & (scores >= _GOOD) for phone in range(BLANK)]
    good = np.stack([vectors[own].sum(axis=0, dtype="f4") / (own.sum() + 1) for own in correct])
    confusion = [(np.exp(posteriors[own]).sum(axis=0) + 0.05) / (own.sum() + 2) for own in correct]
    ridge, good = [], good.astype(np.float32)
    for layer in range(vectors.shape[1]):
        x = vectors[:, layer] - good[phones, layer]
        gram = x.T @ x / len(x) + _RIDGE * np.eye(x.shape[1])
        ridge.append(np.linalg.solve(gram, x.T @ (2 - scores) / len(x)))
    arrays = good, ridge, np.log(confusion), _sentence_weights(summaries), _talk_weights(summaries)
    return PhoneStatistics(*(np.asarray(own, np.float32) for own in arrays))


def _sentence_weights(summaries: Sequence[Summary]) -> NDArray[Any]:
    scored = [one for one in summaries if one.recording.sentence_scores]
    means = np.stack([one.mean for one in scored])
    fitted = Ridge(_SENTENCE_PENALTY * means.shape[1])
    fitted.fit(means, [one.recording.sentence_scores for one in scored])
    return np.vstack([fitted.coef_.T, fitted.intercept_])


def _talk_weights(summaries: Sequence[Summary]) -> NDArray[Any]:
    means = np.stack([one.mean for one in summaries])
    has_talk = [one.recording.condition == "talk" for one in summaries]
    if not any(has_talk):
        return np.zeros(means.shape[1] + 1)
    fitted = LogisticRegression(alpha=_TALK_PENALTY * means.shape[1], max_iter=500)
    fitted.fit(means, has_talk)
    return np.append(fitted.coef_, fitted.intercept_)
