"""Rate, pauses and dysfluencies. A small network classifies the long gaps between phones."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from pydantic import BaseModel, ValidationError
from scipy.special import softmax

from spikevox_neuro.apps.speech import cost
from spikevox_neuro.apps.speech.frames import Floats, seconds
from spikevox_neuro.apps.speech.gaps import Gap, gaps_of
from spikevox_neuro.apps.speech.phones import VOWELS
from spikevox_neuro.apps.speech.result import Dysfluency, Event, Fluency
from spikevox_neuro.apps.speech.utterance import AlignedSpeech
from spikevox_neuro.apps.speech.variants import are_joined, are_sounds
from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.counts import Count

KINDS: tuple[Dysfluency, ...] = get_args(Dysfluency)
_PAUSE_S, _BREAK_S = 0.25, 3.0
"""A silence as long as the second is a break in the reading, and counts in no rate."""
_MAY_REPEAT = {"that", "had", "very", "no", "so", "bye", "ha", "oh", "zero", "one", "two"}
_MAY_REPEAT |= {"three", "four", "five", "six", "seven", "eight", "nine"}

_Found = tuple[Dysfluency, int, int, int]
"""The kind, its first and last frame, and the index of its word."""


class FluencyModel(BaseModel):
    """One hidden layer of ReLUs on a gap's features. Each matrix's last row is its bias."""

    format: Literal["spikevox-fluency"] = "spikevox-fluency"
    version: Literal[1] = 1
    hidden: list[list[float]]
    output: list[list[float]]
    threshold: float
    """The probability of any dysfluency from which one is reported."""

    @classmethod
    def load(cls, path: Path) -> FluencyModel:
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError:
            raise InputError(f"{path} is not a fluency model of version 1.") from None

    def probabilities(self, gaps: Sequence[Gap]) -> Floats:
        """[gap, each of KINDS and then fluent]."""
        hidden, output = np.array(self.hidden), np.array(self.output)
        features = np.reshape([gap.features for gap in gaps], (-1, len(hidden) - 1))
        active = np.maximum(0, features @ hidden[:-1] + hidden[-1])
        cost.add("fluency", Count(macs=len(gaps) * (hidden.size + output.size)))
        return np.asarray(softmax(active @ output[:-1] + output[-1], axis=1), np.float32)


def fluency_of(speech: AlignedSpeech, model: FluencyModel) -> Fluency:
    alignment, timing = speech.alignment, speech.timing
    spoken = np.flatnonzero(alignment.spoken)
    first, last = timing.starts[spoken[0]], timing.stops[spoken[-1]]
    sounds = [*zip(timing.starts[spoken], timing.stops[spoken], strict=True)]
    sounds += [(extra.start, extra.stop) for extra in timing.extras if first < extra.start < last]
    pauses = [
        (start, stop)
        for (_, start), (stop, _) in pairwise(sorted(sounds))
        if seconds(stop - start) >= _PAUSE_S
    ]
    events: list[Event] = []
    # A sound on its own is held and repeated on purpose.
    found = [] if are_sounds(speech.prompt) else [*_in_gaps(speech, model), *_doubled_words(speech)]
    for kind, start, stop, index in sorted(found, key=lambda event: event[1]):
        word = speech.read[index]
        if events and (events[-1].kind, events[-1].word) == (kind, word):
            events[-1].end_s = seconds(stop)
        else:
            events.append(Event(kind=kind, start_s=seconds(start), end_s=seconds(stop), word=word))
    speaking = last - first - sum(stop - start for start, stop in pauses)
    breaks = sum(stop - start for start, stop in pauses if seconds(stop - start) >= _BREAK_S)
    syllables = (alignment.phones[spoken] < len(VOWELS)).sum()
    return Fluency(
        words_per_minute=round(60 * len(alignment.forms) / seconds(last - first - breaks), 1),
        syllables_per_s=round(syllables / seconds(speaking), 2),
        pauses=[(seconds(start), seconds(stop)) for start, stop in pauses],
        events=events,
        dysfluent=bool(events),
    )


def _in_gaps(speech: AlignedSpeech, model: FluencyModel) -> Iterator[_Found]:
    gaps, owners, words = list(gaps_of(speech)), speech.alignment.words, speech.prompt.words
    for gap, p in zip(gaps, model.probabilities(gaps), strict=True):
        if p[:-1].sum() < model.threshold or gap.is_other_talk or _is_a_break(gap):
            continue
        kind = KINDS[p[:-1].argmax()]
        before, after = int(owners[gap.before]), int(owners[gap.after])
        owner = before if gap.leans_back else after
        if kind == "prolongation":
            yield kind, gap.start, gap.stop, owner
        elif kind != "block":
            start, word = (gap.extra.start, owner) if gap.extra else (gap.start, after)
            yield kind, start, gap.stop, word
        elif before == after or are_joined(speech.prompt, words[before], words[after]):
            yield kind, *gap.silence, after


def _is_a_break(gap: Gap) -> bool:
    return seconds(gap.silence[1] - gap.silence[0]) >= _BREAK_S


def _doubled_words(speech: AlignedSpeech) -> Iterator[_Found]:
    """Without a prompt, a repeated word is part of the transcript."""
    texts = [word.text.lower() for word in speech.prompt.words] * (not speech.prompted)
    firsts = np.searchsorted(speech.alignment.words, range(len(texts)))
    starts = speech.timing.starts
    for index in range(1, len(texts)):
        if texts[index] == texts[index - 1] and texts[index] not in _MAY_REPEAT:
            yield "repeated word", starts[firsts[index - 1]], starts[firsts[index]], index
