"""What no backend changes about a recording: its transcript and each phone's evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.apps.audio.manifest import GivenWord
from spikevox_neuro.apps.speech import refusals
from spikevox_neuro.apps.speech.acoustic_shape import windows
from spikevox_neuro.apps.speech.alignment import align
from spikevox_neuro.apps.speech.evidence import Evidence, evidence_for, phone_chances
from spikevox_neuro.apps.speech.frames import Frames
from spikevox_neuro.apps.speech.heads import PhoneHeads
from spikevox_neuro.apps.speech.phones import Accent, is_coda_r
from spikevox_neuro.apps.speech.prompt import Word, read_prompt, with_given_phones
from spikevox_neuro.apps.speech.timing import Timing, timing_of
from spikevox_neuro.apps.speech.transcript import Transcript


@dataclass(frozen=True)
class Prompt:
    text: str
    words: list[Word]

    @classmethod
    def of(
        cls, text: str | None, accent: Accent, given: Sequence[GivenWord] | None = None
    ) -> Prompt | None:
        if given and any(word.phones for word in given):
            return cls(*with_given_phones(text, given, accent))
        return cls(text, read_prompt(text, accent)) if text and text.strip() else None


@dataclass(frozen=True)
class Listening:
    transcript: Transcript
    prompt: Prompt
    prompted: bool
    accent: Accent
    evidence: Evidence
    timing: Timing
    heard_frames: list[int]
    """The frames in each pass of wav2vec 2.0."""

    @property
    def assessed(self) -> NDArray[np.bool_]:
        """False for an r that the speaker's accent does not sound."""
        forms, silent = self.evidence.alignment.forms, self.accent == "non-rhotic"
        return np.array([not (silent and is_coda_r(f, at)) for f in forms for at in range(len(f))])


def listen(
    heads: PhoneHeads,
    frames: Frames,
    letters: Sequence[str],
    prompt: Prompt | None,
    accent: Accent,
) -> Listening:
    transcript, log_p = Transcript.of(frames.letters, letters), phone_chances(heads, frames)
    refusals.require_speech(transcript.text, log_p[:, 0])
    said = prompt or Prompt(transcript.text, read_prompt(transcript.text, accent))
    alignment = align(log_p[:, 0], [word.forms for word in said.words])
    if prompt:
        refusals.require_prompt(transcript.text, prompt.text, alignment, log_p[:, 0])
    evidence = evidence_for(heads, frames, log_p, alignment, transcript, accent)
    timing = timing_of(frames.level, log_p[:, 0], alignment)
    passes = [heard.stop - heard.start for heard, _ in windows(frames.level)]
    return Listening(transcript, said, prompt is not None, accent, evidence, timing, passes)
