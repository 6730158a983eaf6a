"""Model selection under 100 parameters, by nested cross-validation.

A candidate is a logistic regression on the k features of a pool that best separate the training
speakers: DNN-0L without its redundant second unit. Newton's method fits all the folds at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spikevox_neuro.apps.screening.features import family_of, nan_mean
from spikevox_neuro.apps.screening.folds import FOLDS, Flags, Indices, class_weights
from spikevox_neuro.apps.screening.model import MAX_Z, LayerWeights
from spikevox_neuro.apps.screening.pitch import Floats

POOLS = {
    "statistics": ("statistics",),
    "voice": ("voice",),
    "voice and spectrum": ("voice", "spectrum"),
    "all": ("statistics", "voice", "spectrum"),
}
SIZES = (6, 24, 98)
PRIOR_VARIANCE = 3.0
"""Shared among the weights: scikit-learn's `alpha` is their number divided by this."""

_NEWTON_STEPS = 6


@dataclass(frozen=True)
class Scaler:
    mean: Floats
    spread: Floats

    @classmethod
    def of(cls, x: Floats) -> Scaler:
        mean = np.nan_to_num(nan_mean(x))
        spread = np.sqrt(np.nan_to_num(nan_mean((x - mean) ** 2)))
        return cls(mean, np.where(spread > 1e-9, spread, 1))

    def __call__(self, x: Floats) -> Floats:
        """Clipped z-scores. A missing value is imputed as the mean."""
        return np.clip(np.nan_to_num((x - self.mean) / self.spread), -MAX_Z, MAX_Z)


@dataclass(frozen=True)
class LogisticModel:
    pool: str
    columns: Indices
    scaler: Scaler
    weights: Floats
    """One for each column, and then the bias."""

    @property
    def layers(self) -> list[LayerWeights]:
        weights = self.weights[None].astype(np.float32)
        return [(weights[:, :-1], weights[:, -1])]

    def logits(self, x: Floats) -> Floats:
        logits: Floats = self.scaler(x[:, self.columns]) @ self.weights[:-1] + self.weights[-1]
        return logits


def pools_of(names: Sequence[str]) -> dict[str, Indices]:
    families = [family_of(name) for name in names]
    return {pool: np.flatnonzero(np.isin(families, members)) for pool, members in POOLS.items()}


def choose(x: Floats, y: Flags, folds: Indices, pools: dict[str, Indices]) -> LogisticModel:
    """The candidate with the lowest cross-validated loss, refitted on all the folds."""
    held_out = folds == np.unique(folds)[:, None]
    z = np.stack([Scaler.of(x[~rows])(x) for rows in held_out])
    training, testing, separation = (
        class_weights(y, ~held_out),
        class_weights(y, held_out),
        _separation(z, y, ~held_out),
    )
    losses = {}
    for pool, members in pools.items():
        ranked = members[np.argsort(-separation[:, members], axis=1, kind="stable")]
        for size in sorted({min(size, len(members)) for size in SIZES}):
            inputs = _with_ones(np.take_along_axis(z, ranked[:, None, :size], axis=2))
            logits = (inputs @ logistic(inputs, y, training)[..., None])[..., 0]
            losses[pool, size] = (testing * np.logaddexp(0, np.where(y, -logits, logits))).sum()
    pool, size = min(losses, key=losses.__getitem__)
    everyone = np.ones((1, len(y)), bool)
    separation = _separation(Scaler.of(x)(x)[None], y, everyone)[0]
    columns = pools[pool][np.argsort(-separation[pools[pool]], kind="stable")[:size]]
    scaler = Scaler.of(x[:, columns])
    weights = logistic(_with_ones(scaler(x[:, columns])[None]), y, class_weights(y, everyone))
    return LogisticModel(pool, columns, scaler, weights[0])


def nested(
    x: Floats, y: Flags, folds: Indices, pools: dict[str, Indices]
) -> tuple[Flags, list[LogisticModel]]:
    """Each speaker's out-of-fold prediction, and each fold's model."""
    predicted, models = np.zeros(len(y), bool), []
    for fold in range(FOLDS):
        test = folds == fold
        models.append(choose(x[~test], y[~test], folds[~test], pools))
        predicted[test] = models[-1].logits(x[test]) > 0
    return predicted, models


def logistic(inputs: Floats, y: Flags, sample_weights: Floats) -> Floats:
    """Weights [fit, input] for `inputs` [fit, speaker, input], whose last column is all ones."""
    counts = sample_weights * np.count_nonzero(sample_weights, axis=1, keepdims=True)
    size = inputs.shape[2] - 1
    penalty = np.append(np.full(size, size / PRIOR_VARIANCE), 1e-9)
    weights, transposed = np.zeros(inputs.shape[::2]), inputs.transpose(0, 2, 1)
    for _ in range(_NEWTON_STEPS):
        p = (1 + np.tanh((inputs @ weights[..., None])[..., 0] / 2)) / 2
        gradient = transposed @ (counts * (p - y))[..., None] + (penalty * weights)[..., None]
        hessian = (transposed * (counts * p * (1 - p))[:, None]) @ inputs + np.diag(penalty)
        weights -= np.linalg.solve(hessian, gradient)[..., 0]
    return weights


def _separation(z: Floats, y: Flags, rows: Flags) -> Floats:
    """The distance between the two class means, in z-scores."""
    signed = class_weights(y, rows) * np.where(y, 2, -2)
    return np.abs((signed[:, None] @ z)[:, 0])


def _with_ones(z: Floats) -> Floats:
    return np.concatenate([z, np.ones((*z.shape[:2], 1))], axis=2)
