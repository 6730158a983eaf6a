"""A labelled training recording."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal

from spikevox_neuro.apps.audio.decoding import Samples
from spikevox_neuro.apps.speech.phones import INDEX, bare

Source = Literal["learner", "native", "synthetic", "drill", "excerpt", "noise"]
Condition = Literal["as recorded", "room", "child", "narrow", "talk"]


@dataclass(frozen=True)
class Recording:
    name: str
    """A variant's is that of its original, then "+" and a number."""
    source: Source
    speaker: str
    words: list[str]
    phones: list[list[str]]
    """What should have been said."""
    said: list[list[str]]
    scores: list[list[float]]
    """0 to 2 for each of `phones`."""
    added: list[tuple[int, int]] = field(default_factory=list)
    """The word and the phone beside which each added sound lies."""
    sentence_scores: list[float] | None = None
    """The experts' accuracy, fluency, prosody and total, 0 to 10."""
    condition: Condition = "as recorded"

    @property
    def is_clear(self) -> bool:
        """Whether `said` can be trusted: a learner's is only what they should have said."""
        scores = [score for word in self.scores for score in word]
        return self.source != "learner" or (min(scores) >= 1.2 and fmean(scores) >= 1.85)

    @property
    def labels(self) -> list[int]:
        """Those of `said`, for CTC."""
        return [INDEX[bare(phone)] for word in self.said for phone in word]

    @property
    def is_held(self) -> bool:
        """Whether it is one sound, drawn out. That has no text."""
        return self.words == [""]

    @classmethod
    def correct(
        cls, name: str, source: Source, speaker: str, words: list[str], phones: list[list[str]]
    ) -> Recording:
        return cls(name, source, speaker, words, phones, phones, [[2.0] * len(w) for w in phones])


Planned = tuple[Recording, Callable[[], Samples]]
"""A recording, and how to get its samples."""
Report = Callable[[str], None]


def words_of(line: str) -> list[str]:
    return re.findall("[a-z']+", line.lower())
