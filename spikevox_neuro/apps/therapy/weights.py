"""Every figure that the paper leaves open in equations 4 to 15. `docs/therapy.md` explains them."""

from dataclasses import dataclass
from typing import Literal

Level = Literal["easy", "medium", "hard"]
Kind = Literal["word", "pair", "phrase", "sentence"]
Position = Literal["initial", "medial", "final"]

OMEGA = (0.45, 0.35, 0.2)
"""Equation 4: relevance, difficulty and history."""

FULL_DENSITY, ETA = 0.2, 0.5
"""Equation 5: 1 / λ, the share of target phones that counts as fully relevant; and η."""

ALPHA = (0.1, 0.2, 1.0, 0.5)
"""Equation 7: words, their variety, clusters a word, and further syllables a word."""

GAMMA = (1.0, 0.5)
"""Equation 8: likeness to exercises passed, and to those failed."""

ADJUSTMENT = 0.2
"""Equation 14's λ: the share of the full score that flags on every target phone take away."""

PASSED, STRUGGLED = 80.0, 50.0
"""Accuracies that count as success, and that lower the level. A failed exercise may repeat."""

ATTEMPTS_TO_MOVE = 3
"""The level moves when this many attempts in a row at it average beyond one of those."""


@dataclass(frozen=True)
class Difficulty:
    complexity: float
    tolerance: float
    """μ and δ of equation 6."""
    temperature: float
    """τ of equation 10."""
    words: range
    """The length of a sentence."""
    kinds: tuple[Kind, ...]
    positions: tuple[Position, ...]
    """Exercises take these two in turn."""


LEVELS: dict[Level, Difficulty] = {
    "easy": Difficulty(
        0.75, 0.8, 0.8, range(4, 6), ("word", "pair", "word", "phrase", "sentence"), ("initial",)
    ),
    "medium": Difficulty(
        1.1,
        0.8,
        0.9,
        range(5, 8),
        ("word", "phrase", "sentence", "sentence", "sentence"),
        ("final", "medial"),
    ),
    "hard": Difficulty(1.6, 0.8, 1.0, range(7, 10), ("sentence",), ("medial",)),
}
