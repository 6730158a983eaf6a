"""Every network on every statistic and width of input, beside the CNN-BiLSTM."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import combinations, product

import numpy as np
from scipy.stats import wilcoxon

from spikevox_neuro.apps.screening import networks, reference
from spikevox_neuro.apps.screening.classifier import forward, margins
from spikevox_neuro.apps.screening.cohort import Cohort, balanced_accuracy, dealings, splits
from spikevox_neuro.apps.screening.features import COEFFICIENTS, GROUPS, STATISTICS
from spikevox_neuro.apps.screening.pitch import Floats
from spikevox_neuro.apps.screening.results import Cell, Contrast, Grid
from spikevox_neuro.apps.screening.selection import Scaler

MATRICES = {"all 36": list(range(36))} | {
    group: list(range(12 * index, 12 * index + 12)) for index, group in enumerate(GROUPS)
}
INPUTS = MATRICES | {name: [index] for index, name in enumerate(COEFFICIENTS)}

_Key = tuple[str, str | None, str]
"""Model, statistic and input."""


def run_grid(
    tasks: Sequence[Cohort], repeats: int, seed: int, progress: Callable[[str], None]
) -> Grid:
    cells, contrasts = [], []
    for cohort in tasks:
        scores = _scores(cohort, repeats, seed, progress)
        baseline = scores[reference.NAME, None, "all 36"]
        for (model, statistic, name), folds in scores.items():
            width = len(INPUTS[name])
            shape = (
                networks.Networks(networks.DEPTHS[model], width)
                if statistic
                else reference.Reference(width)
            )
            figures = float(folds.mean()), float(folds.std()), signed_rank(folds, baseline)
            cells.append(
                Cell(cohort.name, model, statistic, name, width, shape.size, shape.macs, *figures)
            )
        contrasts += _contrasts(cohort.name, scores)
    return Grid(len(baseline), cells, contrasts)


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
    frames = [np.vstack([d.frames for d in s.said[cohort.name]]) for s in cohort.speakers]
    every = [split for folds in dealings(y, repeats, seed) for split in splits(folds)]
    for number, (training, validation, test) in enumerate(every):
        progress(f"{cohort.name}: the grid, split {number + 1} of {len(every)}")
        start = seed * len(every) + number
        for name, columns in MATRICES.items():
            guess = reference.guess([f[:, columns] for f in frames], y, training, validation, start)
            scores[reference.NAME, None, name].append(float(balanced_accuracy(y, guess, test)))
        z = Scaler.of(cohort.x[training])(cohort.x)
        for (model, depth), width in product(networks.DEPTHS.items(), (36, 12, 1)):
            keys = list(product(STATISTICS, (n for n in INPUTS if len(INPUTS[n]) == width)))
            inputs = np.stack([z[:, np.add(INPUTS[n], 36 * STATISTICS.index(s))] for s, n in keys])
            trained = networks.train(depth, inputs, y, training, validation, start)
            for key, layers, own in zip(keys, trained, inputs, strict=True):
                guess = margins(forward(layers, own)) > 0
                scores[(model, *key)].append(float(balanced_accuracy(y, guess, test)))
    return {key: np.array(folds) for key, folds in scores.items()}


def _contrasts(task: str, scores: dict[_Key, Floats]) -> list[Contrast]:
    """Models and statistics are compared on the 36 and 12 inputs, which every model reads."""
    factors: list[dict[str, list[Floats]]] = [defaultdict(list) for _ in range(3)]
    for (model, statistic, name), folds in scores.items():
        if name in MATRICES:
            factors[0][model].append(folds)
        if statistic and name in MATRICES:
            factors[1][statistic].append(folds)
        if statistic:
            factors[2][f"{len(INPUTS[name])}-dimensional"].append(folds)
    found = []
    for factor in factors:
        means = {level: np.mean(folds, axis=0) for level, folds in factor.items()}
        for (first, a), (second, b) in combinations(means.items(), 2):
            found.append(Contrast(task, first, second, float((a - b).mean()), signed_rank(a, b)))
    return found
