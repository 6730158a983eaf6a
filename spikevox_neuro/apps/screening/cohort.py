"""A manifest's speakers, their features, and splits that keep each speaker on one side."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.apps.screening.features import Description, describe, speaker_features
from spikevox_neuro.apps.screening.manifest import Recording, read_recordings
from spikevox_neuro.apps.screening.pitch import Floats
from spikevox_neuro.errors import InputError

Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

FOLDS = 5
MAX_TASKS = 12
_CONTROLS = ("hc", "healthy", "control", "healthy control", "normal", "negative", "no")


@dataclass
class Speaker:
    name: str
    label: str
    age: float | None = None
    sex: str | None = None
    said: dict[str, list[Description]] = field(default_factory=dict)


@dataclass(frozen=True)
class Cohort:
    """One task, or several taken together. A speaker is one row."""

    speakers: list[Speaker]
    tasks: tuple[str, ...]
    labels: tuple[str, str]
    """The controls' label first, where that can be told."""

    @property
    def name(self) -> str:
        return " + ".join(self.tasks)

    @cached_property
    def y(self) -> Flags:
        return np.array([speaker.label == self.labels[1] for speaker in self.speakers])

    @cached_property
    def names(self) -> list[str]:
        return list(speaker_features({}, self.tasks))

    @cached_property
    def x(self) -> Floats:
        return np.array([[*speaker_features(s.said, self.tasks).values()] for s in self.speakers])

    def views(self) -> list[Cohort]:
        """Each task alone and then, if there are several, all of them together."""
        if len(self.tasks) == 1:
            return [self]
        alone = [
            Cohort([s for s in self.speakers if task in s.said], (task,), self.labels)
            for task in self.tasks
        ]
        return [*alone, self]


def load_cohort(manifest: Path | str, task: str | None = None) -> Cohort:
    """Everything that can be wrong with the manifest is found before any audio is read."""
    rows = read_recordings(Path(manifest))
    tasks = sorted({row.task for row in rows})
    if task is not None:
        tasks = [named_task(task, tasks)]
        rows = [row for row in rows if row.task in tasks]
    if len(tasks) > MAX_TASKS:
        raise InputError(f"{manifest} has {len(tasks)} tasks; choose one, or keep {MAX_TASKS}.")
    labels = sorted({row.label for row in rows}, key=lambda x: (x.lower() not in _CONTROLS, x))
    if len(labels) != 2:
        raise InputError(f"{manifest} needs exactly two labels, not {', '.join(labels[:6])}.")
    counts = Counter(key[:2] for key in {(row.task, row.label, row.speaker) for row in rows})
    for name in tasks:
        for label in labels:
            if counts[name, label] < FOLDS:
                raise InputError(
                    f"The task {name} has {counts[name, label]} speakers labelled {label}; "
                    f"{FOLDS} folds need at least {FOLDS}."
                )
    return Cohort(speakers_of(rows), tuple(tasks), (labels[0], labels[1]))


def named_task(name: str, tasks: Sequence[str]) -> str:
    for task in tasks:
        if task.casefold() == name.strip().casefold():
            return task
    raise InputError(f"There is no task {name}; the tasks are {', '.join(tasks)}.")


def speakers_of(rows: Sequence[Recording]) -> list[Speaker]:
    """In the order of their names, so that the order of the rows changes no split."""
    speakers: dict[str, Speaker] = {}
    for row in sorted(rows, key=lambda row: (row.speaker.casefold(), row.file)):
        speaker = speakers.setdefault(row.speaker, Speaker(row.speaker, row.label))
        speaker.age = row.age if speaker.age is None else speaker.age
        speaker.sex = speaker.sex or row.sex
        speaker.said.setdefault(row.task, []).append(describe(row.file))
    return list(speakers.values())


def deal(y: Flags, random: np.random.Generator) -> Indices:
    """Each speaker's fold. The labels are dealt in turn, so that every fold has both."""
    order = random.permutation(len(y))
    folds = np.empty(len(y), np.intp)
    folds[order[np.argsort(y[order], kind="stable")]] = np.arange(len(y)) % FOLDS
    return folds


def dealings(y: Flags, repeats: int, seed: int) -> list[Indices]:
    return [deal(y, np.random.default_rng([seed, repeat])) for repeat in range(repeats)]


def splits(folds: Indices) -> Iterator[tuple[Flags, Flags, Flags]]:
    """Three folds that train, one that validates and one that tests, five times over."""
    for fold in range(FOLDS):
        test, validation = folds == fold, folds == (fold + 1) % FOLDS
        yield ~(test | validation), validation, test


def balance(y: Flags, rows: Flags) -> Floats:
    """Weights that sum to 1 over `rows` [..., speaker], half for each label."""
    cases, controls = rows & y, rows & ~y
    weights: Floats = cases / cases.sum(-1, keepdims=True) / 2
    weights += controls / controls.sum(-1, keepdims=True) / 2
    return weights


def balanced_accuracy(y: Flags, guess: Flags, rows: Flags) -> Floats:
    accuracy: Floats = (balance(y, rows) * (guess == y)).sum(axis=-1)
    return accuracy
