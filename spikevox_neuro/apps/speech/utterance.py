"""A recording aligned to its prompt: an analysis up to its scorer."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.apps.audio.decoding import RATE
from spikevox_neuro.apps.speech import validation
from spikevox_neuro.apps.speech.alignment import Alignment, align
from spikevox_neuro.apps.speech.evidence import Acoustics, Evidence
from spikevox_neuro.apps.speech.frames import Floats
from spikevox_neuro.apps.speech.phones import NARROW_BAND_HZ, VOWELS, Accent, FrontEndName
from spikevox_neuro.apps.speech.prompt import Prompt
from spikevox_neuro.apps.speech.reading import words_read
from spikevox_neuro.apps.speech.result import Fluency
from spikevox_neuro.apps.speech.timing import Timing, timing_of
from spikevox_neuro.apps.speech.transcript import Transcript
from spikevox_neuro.apps.speech.variants import are_sounds, with_variants
from spikevox_neuro.ir.counts import Count


@dataclass(frozen=True)
class AlignedSpeech:
    transcript: Transcript
    whole_prompt: Prompt
    read: list[int]
    """The indices of its words that were read."""
    prompt: Prompt
    """Only those words: the ones that `alignment` has."""
    prompted: bool
    """If not, the prompt is the transcript."""
    accent: Accent
    bandwidth_hz: int
    alignment: Alignment
    timing: Timing

    @property
    def is_narrow(self) -> bool:
        return self.bandwidth_hz <= NARROW_BAND_HZ


@dataclass(frozen=True)
class PreparedUtterance(AlignedSpeech):
    """Ready for a scorer."""

    evidence: Evidence
    fluency: Fluency
    counts: dict[str, Count]
    """The operations of each part so far."""
    front_end: FrontEndName
    heard_by: str
    """The SHA-256 of the phone heads or the acoustic model, which a scorer must have learned."""

    @property
    def has_talk_behind(self) -> bool:
        return self.evidence.talk_odds > 0 or self.timing.has_talk_behind

    @property
    def may_flag(self) -> NDArray[np.bool_]:
        """The assessed phones, but for the vowels of a word whose pronunciation was guessed."""
        guessed = np.array([word.guessed for word in self.prompt.words])[self.alignment.words]
        doubtful = guessed & (self.alignment.phones < len(VOWELS))
        return np.asarray(self.evidence.assessed & ~doubtful)


def align_speech(
    acoustics: Acoustics, prompt: Prompt | None, accent: Accent, bandwidth_hz: int = RATE // 2
) -> AlignedSpeech:
    transcript, log_p = acoustics.transcript, acoustics.log_p[:, 0]
    held = prompt is not None and are_sounds(prompt)
    validation.require_speech(transcript.text, log_p, prompt is not None, held)
    if prompt:
        whole, read = _as_read(log_p, with_variants(prompt))
    else:
        whole = with_variants(transcript.as_prompt(accent))
        read = [*range(len(whole.words))]
    expected = replace(whole, words=[whole.words[at] for at in read])
    alignment = align(log_p, [word.forms for word in expected.words])
    validation.require_spoken(transcript.text, alignment)
    if prompt and not (held and validation.is_one_sound(log_p)):
        narrow = bandwidth_hz <= NARROW_BAND_HZ
        validation.require_prompt(transcript, prompt.text, alignment, log_p, narrow)
    timing = timing_of(acoustics.level, log_p, alignment)
    if are_sounds(whole):  # a sound that is held may peak many times, and as its neighbours too
        timing = replace(timing, extras=[])
    settings = prompt is not None, accent, bandwidth_hz
    return AlignedSpeech(transcript, whole, read, expected, *settings, alignment, timing)


def _as_read(log_p: Floats, prompt: Prompt) -> tuple[Prompt, list[int]]:
    """The prompt without the labels and asides that were left out, and its words that were read."""
    read = words_read(log_p, [word.forms for word in prompt.words])
    shorter = prompt.as_read(read)
    if shorter is prompt:
        return prompt, read
    return shorter, words_read(log_p, [word.forms for word in shorter.words])
