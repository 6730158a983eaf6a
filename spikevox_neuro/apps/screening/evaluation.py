"""A whole evaluation: nested validation, with the two checks that keep it honest."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from spikevox_neuro.apps.screening.cohort import (
    FOLDS,
    Cohort,
    Flags,
    Indices,
    balanced_accuracy,
    deal,
    dealings,
)
from spikevox_neuro.apps.screening.pitch import Floats
from spikevox_neuro.apps.screening.results import Evaluation, Nested, Score, Shuffled
from spikevox_neuro.apps.screening.selection import nested, pools_of
from spikevox_neuro.errors import InputError

GRID_REPEATS = 4
"""Twenty test folds are enough for Wilcoxon's test to reach 1%; five cannot."""

_RESAMPLINGS, _FEATURES_SHOWN = 2000, 10


def evaluate_cohort(
    cohort: Cohort,
    *,
    repeats: int = 10,
    shuffles: int = 99,
    seed: int = 0,
    grid: bool = False,
    backends: Sequence[str] = (),
    hardware: str | Path = "loihi2",
    progress: Callable[[str], None] = lambda _: None,
) -> Evaluation:
    """`grid` adds every network on every statistic; `backends` adds the networks as spikes."""
    if repeats < 1 or shuffles < 1 or seed < 0:
        raise InputError("Repeats and shuffles start at 1, and the seed at 0.")
    if backends:
        from spikevox_neuro.apps.screening import spiking
        from spikevox_neuro.profiles.loader import load_hardware

        spiking.check_backends(backends)
        chip = load_hardware(hardware)
    views, found = cohort.views(), []
    for view in views:
        progress(f"{view.name}: nested validation and {shuffles} shuffles")
        found.append(_validated(view, repeats, shuffles, seed))
    result = Evaluation(cohort.labels, repeats, seed, found[-1], found[: len(cohort.tasks)])
    if grid:
        from spikevox_neuro.apps.screening.grid import run_grid

        tasks = views[: len(cohort.tasks)]
        result = replace(result, grid=run_grid(tasks, min(repeats, GRID_REPEATS), seed, progress))
    if backends:
        (folds,) = dealings(cohort.y, 1, seed)
        converted = spiking.convert_and_run(cohort, folds, backends, chip, seed, progress)
        result = replace(result, hardware=chip.name, spiking=converted)
    return result


def _validated(cohort: Cohort, repeats: int, shuffles: int, seed: int) -> Nested:
    x, y, pools = cohort.x, cohort.y, pools_of(cohort.names)
    dealt = dealings(y, repeats, seed)
    runs = [nested(x, y, folds, pools) for folds in dealt]
    guesses, models = np.array([run[0] for run in runs]), [m for run in runs for m in run[1]]
    score = _score(y, guesses, dealt)
    sizes = [len(model.weights) for model in models]
    used = Counter(cohort.names[column] for model in models for column in model.columns)
    return Nested(
        **vars(score),
        task=cohort.name,
        speakers={label: int((y == side).sum()) for side, label in enumerate(cohort.labels)},
        sensitivity=float(guesses[:, y].mean()),
        specificity=float(1 - guesses[:, ~y].mean()),
        parameters=max(sizes),
        median_parameters=sorted(sizes)[len(sizes) // 2],
        pools={pool: sum(m.pool == pool for m in models) / len(models) for pool in pools},
        features={name: n / len(models) for name, n in used.most_common(_FEATURES_SHOWN)},
        by_pool={p: _scored(x, y, dealt, {p: pools[p]}).balanced_accuracy for p in pools},
        age_and_sex=_age_and_sex(cohort, dealt),
        shuffled=_shuffled(x, y, pools, shuffles, seed, score.balanced_accuracy),
    )


def _scored(x: Floats, y: Flags, dealt: Sequence[Indices], pools: dict[str, Indices]) -> Score:
    return _score(y, np.array([nested(x, y, folds, pools)[0] for folds in dealt]), dealt)


def _score(y: Flags, guesses: Flags, dealt: Sequence[Indices]) -> Score:
    folds = np.array([_by_fold(y, *run) for run in zip(guesses, dealt, strict=True)])
    right, random = (guesses == y).mean(axis=0), np.random.default_rng(0)
    sides = [random.choice(right[s], (_RESAMPLINGS, s.sum())).mean(axis=1) for s in (y, ~y)]
    low, high = np.percentile(np.mean(sides, axis=0), [2.5, 97.5]).tolist()
    return Score(float(folds.mean()), float(folds.std()), (low, high))


def _by_fold(y: Flags, guess: Flags, folds: Indices) -> Floats:
    return balanced_accuracy(y, guess, folds == np.arange(FOLDS)[:, None])


def _age_and_sex(cohort: Cohort, dealt: Sequence[Indices]) -> Score | None:
    """The same model on the same splits, without hearing anything."""
    first = min((speaker.sex for speaker in cohort.speakers if speaker.sex), default=None)
    x = np.array([(s.age, s.sex and s.sex == first) for s in cohort.speakers], float)
    return None if np.isnan(x).all() else _scored(x, cohort.y, dealt, {"": np.arange(2)})


def _shuffled(
    x: Floats, y: Flags, pools: dict[str, Indices], shuffles: int, seed: int, true: float
) -> Shuffled:
    """Each shuffle is split once. That spreads wider than a mean of repeats, so p errs high."""
    random, found = np.random.default_rng(seed), []
    for _ in range(shuffles):
        wrong = random.permutation(y)
        folds = deal(wrong, random)
        found.append(float(_by_fold(wrong, nested(x, wrong, folds, pools)[0], folds).mean()))
    p = (1 + sum(accuracy >= true - 1e-12 for accuracy in found)) / (shuffles + 1)
    return Shuffled(shuffles, float(np.mean(found)), float(np.percentile(found, 95)), p, found)
