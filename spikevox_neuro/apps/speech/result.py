"""The result of an analysis. Its field names are the keys of the JSON; scores run from 0 to 100."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from spikevox_neuro.apps.speech.phones import Accent, Category, FrontEndName

Severity = Literal["none", "mild", "moderate", "severe"]
Dysfluency = Literal["repeated sound", "repeated word", "prolongation", "block"]

Status = Literal["detected", "isolated", "uncertain", "clear", "not assessed"]

NOTICE = "A practice aid, not a diagnosis."
UNPROMPTED = (
    "There was no prompt, so the recording was scored against its own transcript. That finds "
    'little: "wed" is a correct way to say "wed". Give the text that was read.'
)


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
    error: Literal["omission", "substitution", "distortion", "addition"] | None
    heard: str | None
    """The phone said instead, if the evidence is strong."""
    heard_ipa: str | None
    added: str | None = None
    """With the error `addition`, the phone that was added beside this one."""
    added_ipa: str | None = None
    assessed: bool = True
    """If not, it is never flagged and its score counts in no other."""


class WordResult(BaseModel):
    text: str
    letters: tuple[int, int]
    """Its span in the prompt, in code points."""
    score: float
    start_s: float
    end_s: float
    omitted: bool
    """It was not read. Its score is 0, and none of its phones is assessed."""
    guessed: bool
    """The dictionary lacks it, so its vowels are never flagged."""
    phones: list[PhoneResult]


class SentenceResult(BaseModel):
    words: tuple[int, int]
    score: float
    issues: int
    severity: Severity
    completeness: float | None = None
    """The share of its words that were read. With none read, its score is 0."""


class Overall(BaseModel):
    """Of the words that were read. A scorer that did not learn these gives only completeness."""

    accuracy: float | None = None
    fluency: float | None = None
    prosody: float | None = None
    completeness: float
    """The share of the prompt's words that were read: counted, and no part of the others."""
    total: float | None = None


class Note(BaseModel):
    """Something that was not judged, or that limits the result. Every view shows it."""

    kind: Literal["unprompted", "unread", "bandwidth", "noise"]
    text: str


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
    """Without any assessed phone of the category in the recording, the figures are null."""

    status: Status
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
    """Fields with a default are those that version 1 lacks."""

    version: int = 2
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
    front_end: FrontEndName = "wav2vec"
    overall: Overall | None = None
    unread_words: int = 0
    notes: list[Note] = []
    notice: str = NOTICE
