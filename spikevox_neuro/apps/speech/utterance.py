"""A recording aligned to its prompt: the part of an analysis that no backend changes."""

from dataclasses import dataclass

from spikevox_neuro.apps.speech import validation
from spikevox_neuro.apps.speech.alignment import Alignment, align
from spikevox_neuro.apps.speech.evidence import Acoustics, Evidence
from spikevox_neuro.apps.speech.phones import Accent
from spikevox_neuro.apps.speech.prompt import Prompt, read_prompt
from spikevox_neuro.apps.speech.result import Fluency, PartCost
from spikevox_neuro.apps.speech.timing import Timing, timing_of
from spikevox_neuro.apps.speech.transcript import Transcript


@dataclass(frozen=True)
class AlignedSpeech:
    transcript: Transcript
    prompt: Prompt
    prompted: bool
    """If not, `prompt` is the transcript."""
    accent: Accent
    alignment: Alignment
    timing: Timing


@dataclass(frozen=True)
class PreparedUtterance(AlignedSpeech):
    """Ready for a scorer."""

    evidence: Evidence
    fluency: Fluency
    front_end_cost: list[PartCost]


def align_speech(acoustics: Acoustics, prompt: Prompt | None, accent: Accent) -> AlignedSpeech:
    transcript, log_p = acoustics.transcript, acoustics.log_p[:, 0]
    validation.require_speech(transcript.text, log_p)
    expected = prompt or Prompt(transcript.text, read_prompt(transcript.text, accent))
    alignment = align(log_p, [word.forms for word in expected.words])
    if prompt:
        validation.require_prompt(transcript.text, prompt.text, alignment, log_p)
    timing = timing_of(acoustics.level, log_p, alignment)
    return AlignedSpeech(transcript, expected, prompt is not None, accent, alignment, timing)
