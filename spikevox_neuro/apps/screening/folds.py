"""Stratified cross-validation by speaker, and balanced accuracy."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.apps.screening.pitch import Floats

Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

FOLDS = 5


def stratified_folds(y: Flags, random: np.random.Generator) -> Indices:
    """Each speaker's fold. scikit-learn's splitters would give other folds for the same seed."""
    order = random.permutation(len(y))
    folds = np.empty(len(y), np.intp)
    folds[order[np.argsort(y[order], kind="stable")]] = np.arange(len(y)) % FOLDS
    return folds


def repeated_folds(y: Flags, repeats: int, seed: int) -> list[Indices]:
    return [stratified_folds(y, np.random.default_rng([seed, repeat])) for repeat in range(repeats)]


def splits(folds: Indices) -> Iterator[tuple[Flags, Flags, Flags]]:
    """Masks of three training folds, a validation fold and a test fold, in each rotation."""
    for fold in range(FOLDS):
        test, validation = folds == fold, folds == (fold + 1) % FOLDS
        yield ~(test | validation), validation, test


def class_weights(y: Flags, rows: Flags) -> Floats:
    """Weights that sum to 1 over `rows` [..., speaker], half for each label."""
    cases, controls = rows & y, rows & ~y
    weights: Floats = cases / cases.sum(-1, keepdims=True) / 2
    weights += controls / controls.sum(-1, keepdims=True) / 2
    return weights


def balanced_accuracy(y: Flags, predicted: Flags, rows: Flags) -> Floats:
    return np.asarray((class_weights(y, rows) * (predicted == y)).sum(axis=-1))


def accuracy_by_fold(y: Flags, predicted: Flags, folds: Indices) -> Floats:
    return balanced_accuracy(y, predicted, folds == np.arange(FOLDS)[:, None])
