"""A cohort: the speakers of a manifest, with their labels and features."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from spikevox_neuro.apps.screening.features import (
    RecordingFeatures,
    extract_features,
    speaker_features,
)
from spikevox_neuro.apps.screening.folds import FOLDS, Flags
from spikevox_neuro.apps.screening.manifest import CohortRow, read_recordings
from spikevox_neuro.apps.screening.pitch import Floats
from spikevox_neuro.errors import InputError

MAX_TASKS = 12
_CONTROLS = ("hc", "healthy", "control", "healthy control", "normal", "negative", "no")


@dataclass
class Speaker:
    name: str
    label: str
    age: float | None = None
    sex: str | None = None
    recordings: dict[str, list[RecordingFeatures]] = field(default_factory=dict)


@dataclass(frozen=True)
class Cohort:
    """One task, or several taken together. A speaker is one row."""

    speakers: list[Speaker]
    tasks: tuple[str, ...]
    labels: tuple[str, str]
    """The control group's label first, if it can be recognised."""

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
        return np.array(
            [[*speaker_features(s.recordings, self.tasks).values()] for s in self.speakers]
        )

    def task_sets(self) -> list[Cohort]:
        """Each task alone and then, if there are several, all of them together."""
        if len(self.tasks) == 1:
            return [self]
        alone = [
            Cohort([s for s in self.speakers if task in s.recordings], (task,), self.labels)
            for task in self.tasks
        ]
        return [*alone, self]


def load_cohort(manifest: Path | str, task: str | None = None) -> Cohort:
    """The manifest is fully checked before any audio is read."""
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


def speakers_of(rows: Sequence[CohortRow]) -> list[Speaker]:
    """Sorted by name, so that the order of the rows does not change the folds."""
    speakers: dict[str, Speaker] = {}
    for row in sorted(rows, key=lambda row: (row.speaker.casefold(), row.file)):
        speaker = speakers.setdefault(row.speaker, Speaker(row.speaker, row.label))
        speaker.age = row.age if speaker.age is None else speaker.age
        speaker.sex = speaker.sex or row.sex
        speaker.recordings.setdefault(row.task, []).append(extract_features(row.file))
    return list(speakers.values())
