"""The result of an analysis. Its field names are the keys of the JSON; scores run from 0 to 100."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from spikevox_neuro.apps.speech.phones import Accent, Category

Severity = Literal["none", "mild", "moderate", "severe"]
Dysfluency = Literal["repeated sound", "repeated word", "prolongation", "block"]

NOTICE = "A practice aid, not a diagnosis."


class PhoneResult(BaseModel):
    phone: str
    """ARPAbet, with a vowel's stress."""
    ipa: str
    score: float
    flagged: bool
    categories: list[Category]
    """Those that the phone belongs to, flagged or not."""
    confidence: float
    """Its posterior: p in equation 1."""
    start_s: float
    end_s: float
    letters: tuple[int, int]
    """Its span in the word's text."""
    error: Literal["omission", "substitution", "distortion"] | None
    heard: str | None
    """The phone said instead, if the evidence is strong."""
    heard_ipa: str | None


class WordResult(BaseModel):
    text: str
    letters: tuple[int, int]
    """Its span in the prompt, in code points."""
    score: float
    start_s: float
    end_s: float
    omitted: bool
    guessed: bool
    """The dictionary lacks it, so its vowels are never flagged."""
    phones: list[PhoneResult]


class SentenceResult(BaseModel):
    words: tuple[int, int]
    score: float
    issues: int
    severity: Severity


class Insertion(BaseModel):
    phones: list[str]
    ipa: str
    start_s: float
    end_s: float
    word: int
    """The word that it lies in or before; one past the last if it comes after them all."""


class Event(BaseModel):
    kind: Dysfluency
    start_s: float
    end_s: float
    word: int


class Fluency(BaseModel):
    words_per_minute: float
    syllables_per_s: float
    """With pauses left out."""
    pauses: list[tuple[float, float]]
    events: list[Event]
    dysfluent: bool


class CategoryResult(BaseModel):
    """Without any phone of the category in the recording, the figures are null."""

    status: Literal["detected", "isolated", "clear", "not assessed"]
    """With a flagged phone it is `detected` if the score passes the threshold, else `isolated`."""
    phones: int
    flagged: int
    threshold: float
    confidence: float | None = None
    """The probability that at least one of its phones was mispronounced."""
    accuracy: float | None = None
    """The mean score of its phones."""
    score: float | None = None
    """Equation 1, from the next three."""
    doubt: float | None = None
    spike_density: float | None = None
    pattern_mismatch: float | None = None


@dataclass(frozen=True)
class PartCost:
    """Counted operations of one part of a request, and their estimated arithmetic energy."""

    part: str
    acs: float
    macs: float
    operations: float
    energy_pj: float


class Analysis(BaseModel):
    version: int = 1
    backend: str
    scorer: str
    transcript: str
    """The front end's own, whatever the prompt."""
    prompt: str
    prompted: bool
    accent: Accent
    duration_s: float
    score: float
    severity: Severity
    issues: int
    other_issues: int
    """Flagged phones that belong to no category."""
    categories: dict[Category, CategoryResult]
    sentences: list[SentenceResult]
    words: list[WordResult]
    insertions: list[Insertion]
    fluency: Fluency
    cost: list[PartCost]
    notice: str = NOTICE
