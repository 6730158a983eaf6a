"""Other designs for the voice classifier, on the same splits as the nested cross-validation."""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from spikevox_neuro.apps.screening.cohort import Cohort
from spikevox_neuro.apps.screening.folds import FOLDS, balanced_accuracy, repeated_folds
from spikevox_neuro.apps.screening.selection import Scaler, pools_of


def forward_five(z: np.ndarray, y: np.ndarray) -> list[int]:
    """Five features, each the one that most lowers the least-squares error."""
    rest, left, chosen = z - z.mean(axis=0), y - y.mean(), []
    for _ in range(5):
        chosen.append(int(np.argmax((left @ rest) ** 2 / ((rest**2).sum(axis=0) + 1e-9))))
        unit = rest[:, chosen[-1]] / np.linalg.norm(rest[:, chosen[-1]])
        rest, left = rest - np.outer(unit, unit @ rest), left - unit * (unit @ left)
    return chosen


def other_designs(cohort: Cohort, repeats: int = 10) -> dict[str, float]:
    x, y = cohort.x[:, pools_of(cohort.names)["voice and spectrum"]], cohort.y
    leaked = forward_five(Scaler.of(x)(x), y)

    def linear(alpha: float) -> LogisticRegression:
        return LogisticRegression(alpha=alpha, class_weight="balanced")

    def every(z: np.ndarray, y: np.ndarray) -> slice:
        return slice(None)

    designs = {
        "Logistic regression on every feature": (linear(20), every),
        "Support vectors, radial kernel": (SVC(class_weight="balanced"), every),
        "100 extremely randomised trees": (ExtraTreesClassifier(100, random_state=0), every),
        "Five features by forward selection in the training folds": (linear(1), forward_five),
        "The same, selected on all speakers (invalid)": (linear(1), lambda z, y: leaked),
    }
    tests = [folds == fold for folds in repeated_folds(y, repeats, 0) for fold in range(FOLDS)]
    found = {}
    for name, (model, select) in designs.items():
        accuracies = []
        for test in tests:
            z = Scaler.of(x[~test])(x)
            z = z[:, select(z[~test], y[~test])]
            accuracies.append(balanced_accuracy(y, model.fit(z[~test], y[~test]).predict(z), test))
        found[name] = float(np.mean(accuracies))
    return found
