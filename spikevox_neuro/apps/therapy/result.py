"""Exercises and feedback. The field names are the keys of the JSON."""

from typing import Literal

from pydantic import BaseModel

from spikevox_neuro.apps.speech.result import NOTICE, Severity, Spent
from spikevox_neuro.apps.therapy.targets import Area
from spikevox_neuro.apps.therapy.weights import Kind, Level, Position


class Exercise(BaseModel):
    exercise_id: str | None = None
    """Null unless it is stored."""
    text: str
    category: Area
    sound: str
    """ARPAbet: one phone, or a cluster's with spaces between."""
    ipa: str
    level: Level
    kind: Kind
    source: Literal["model", "template"]
    positions: list[Position]
    """Where in its word the sound stands, each time that it comes."""
    letters: list[tuple[int, int]]
    """And the spans of `text` that spell it."""
    complexity: float
    repeated: bool = False
    instruction: str


class Therapy(BaseModel):
    backend: str
    model: str
    seed: int
    exercises: list[Exercise]
    cost: list[Spent]
    notice: str = NOTICE


class Guidance(BaseModel):
    sound: str
    ipa: str
    category: Area
    priority: float
    """Severity times confidence: the score that its phones lost, times the chance of an error."""
    flagged: int
    phones: int
    words: list[str]
    heard: str | None
    how: str
    cue: str | None
    """Advice for the very slip that was heard."""


class Diagram(BaseModel):
    sound: str
    ipa: str
    description: str
    svg: str


class AttemptFeedback(BaseModel):
    exercise_id: str | None
    text: str
    accuracy: float
    assessment: str
    passed: bool
    strengths: list[str]
    areas: list[str]


class Feedback(BaseModel):
    backend: str
    """That of the analysis; feedback itself runs no model."""
    severity: Severity
    overall: str
    guidance: list[Guidance]
    diagrams: list[Diagram]
    tips: list[str]
    attempt: AttemptFeedback | None
    cost: list[Spent] = []
    notice: str = NOTICE
