"""What an evaluation finds. Accuracies are balanced, and run from 0 to 1."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Score:
    balanced_accuracy: float
    """The mean over the test folds of every repeat."""
    sd: float
    """Between those folds."""
    interval: tuple[float, float]
    """95%, from resampling the speakers with their guesses held fixed."""


@dataclass(frozen=True)
class Shuffled:
    """The whole nested procedure again, with the speakers' labels shuffled."""

    shuffles: int
    mean: float
    percentile_95: float
    p: float
    accuracies: list[float]


@dataclass(frozen=True)
class Nested(Score):
    task: str
    speakers: dict[str, int]
    sensitivity: float
    specificity: float
    parameters: int
    """Of the largest model that any fold chose."""
    median_parameters: int
    pools: dict[str, float]
    """How often each pool of features was chosen."""
    features: dict[str, float]
    """How often each of the commonest features was."""
    by_pool: dict[str, float]
    """The accuracy if only one pool is offered."""
    age_and_sex: Score | None
    shuffled: Shuffled


@dataclass(frozen=True)
class Cell:
    """One model on one input."""

    task: str
    model: str
    statistic: str | None
    input: str
    dimensions: int
    parameters: int
    macs: int
    balanced_accuracy: float
    sd: float
    p_against_reference: float
    """Wilcoxon's signed-rank test against the CNN-BiLSTM on 36 inputs, over the same test folds."""


@dataclass(frozen=True)
class Contrast:
    """Two models, statistics or widths of input, each averaged over the rest of the grid."""

    task: str
    first: str
    second: str
    difference: float
    p: float


@dataclass(frozen=True)
class Grid:
    test_folds: int
    cells: list[Cell]
    contrasts: list[Contrast]


@dataclass(frozen=True)
class Converted:
    """One network in one coding. Operations are counted and energy is estimated, a decision."""

    model: str
    levels: int | None
    """Spikes for a value of typical size, or None for dense bytes."""
    float_accuracy: float
    accuracy: dict[str, float]
    """By backend."""
    identical: bool | None
    """Whether the backends gave the same logits and the same counts."""
    acs: float
    macs: float
    adds: float
    arithmetic_pj: float
    with_memory_pj: float | None
    on_chip_pj: tuple[float, float] | None


@dataclass(frozen=True)
class Evaluation:
    labels: tuple[str, str]
    """The second is the one that sensitivity is about."""
    repeats: int
    seed: int
    best: Nested
    """All the tasks together. That is fixed beforehand, not picked from the results."""
    tasks: list[Nested]
    grid: Grid | None = None
    hardware: str | None = None
    spiking: list[Converted] = field(default_factory=list)

    @property
    def views(self) -> list[Nested]:
        return self.tasks if len(self.tasks) == 1 else [*self.tasks, self.best]
