"""The grid: every DNN on every MFCC statistic and input width, against the CNN-BiLSTM."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import combinations, product

import numpy as np
from scipy.stats import wilcoxon

from spikevox_neuro.apps.screening import cnn_bilstm, dnn
from spikevox_neuro.apps.screening.cohort import Cohort
from spikevox_neuro.apps.screening.features import COEFFICIENTS, GROUPS, STATISTICS
from spikevox_neuro.apps.screening.folds import balanced_accuracy, repeated_folds, splits
from spikevox_neuro.apps.screening.model import forward, log_odds
from spikevox_neuro.apps.screening.pitch import Floats
from spikevox_neuro.apps.screening.results import Cell, Contrast, GridResult
from spikevox_neuro.apps.screening.selection import Scaler

GROUPED_INPUTS = {"all 36": list(range(36))} | {
    group: list(range(12 * index, 12 * index + 12)) for index, group in enumerate(GROUPS)
}
INPUTS = GROUPED_INPUTS | {name: [index] for index, name in enumerate(COEFFICIENTS)}

_Key = tuple[str, str | None, str]
"""Model, statistic and input."""


def run_grid(
    tasks: Sequence[Cohort], repeats: int, seed: int, progress: Callable[[str], None]
) -> GridResult:
    cells, contrasts = [], []
    for cohort in tasks:
        scores = _scores(cohort, repeats, seed, progress)
        baseline = scores[cnn_bilstm.NAME, None, "all 36"]
        for (model, statistic, name), folds in scores.items():
            width = len(INPUTS[name])
            depth = dnn.DEPTHS.get(model)
            shape = cnn_bilstm.CnnBiLstm(width) if depth is None else dnn.DnnBatch(depth, width)
            figures = float(folds.mean()), float(folds.std()), signed_rank(folds, baseline)
            cells.append(
                Cell(cohort.name, model, statistic, name, width, shape.size, shape.macs, *figures)
            )
        contrasts += _contrasts(cohort.name, scores)
    return GridResult(len(baseline), cells, contrasts)


def signed_rank(a: Floats, b: Floats) -> float:
    """Two-sided p. Rounding keeps equal differences tied."""
    differences = np.round(a - b, 12)
    if not differences.any():
        return 1.0
    return float(wilcoxon(differences, method="approx", correction=True).pvalue)


def _scores(
    cohort: Cohort, repeats: int, seed: int, progress: Callable[[str], None]
) -> dict[_Key, Floats]:
    y, scores = cohort.y, defaultdict[_Key, list[float]](list)
    frames = [np.vstack([d.frames for d in s.recordings[cohort.name]]) for s in cohort.speakers]
    every = [split for folds in repeated_folds(y, repeats, seed) for split in splits(folds)]
    for number, (training, validation, test) in enumerate(every):
        progress(f"{cohort.name}: the grid, split {number + 1} of {len(every)}")
        start = seed * len(every) + number
        for name, columns in GROUPED_INPUTS.items():
            predicted = cnn_bilstm.train_and_predict(
                [f[:, columns] for f in frames], y, training, validation, start
            )
            scores[cnn_bilstm.NAME, None, name].append(float(balanced_accuracy(y, predicted, test)))
        z = Scaler.of(cohort.x[training])(cohort.x)
        for (model, depth), width in product(dnn.DEPTHS.items(), (36, 12, 1)):
            keys = list(product(STATISTICS, (n for n in INPUTS if len(INPUTS[n]) == width)))
            inputs = np.stack([z[:, np.add(INPUTS[n], 36 * STATISTICS.index(s))] for s, n in keys])
            trained = dnn.train(depth, inputs, y, training, validation, start)
            for key, layers, own in zip(keys, trained, inputs, strict=True):
                predicted = log_odds(forward(layers, own)) > 0
                scores[(model, *key)].append(float(balanced_accuracy(y, predicted, test)))
    return {key: np.array(folds) for key, folds in scores.items()}


def _contrasts(task: str, scores: dict[_Key, Floats]) -> list[Contrast]:
    """Models and statistics are compared on the 36 and 12 inputs, which every model reads."""
    factors: list[dict[str, list[Floats]]] = [defaultdict(list) for _ in range(3)]
    for (model, statistic, name), folds in scores.items():
        if name in GROUPED_INPUTS:
            factors[0][model].append(folds)
        if statistic and name in GROUPED_INPUTS:
            factors[1][statistic].append(folds)
        if statistic:
            factors[2][f"{len(INPUTS[name])}-dimensional"].append(folds)
    found = []
    for factor in factors:
        means = {level: np.mean(folds, axis=0) for level, folds in factor.items()}
        for (first, a), (second, b) in combinations(means.items(), 2):
            found.append(Contrast(task, first, second, float((a - b).mean()), signed_rank(a, b)))
    return found
