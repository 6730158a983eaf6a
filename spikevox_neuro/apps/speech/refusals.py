"""Recordings that must get a message, never a score."""

from difflib import SequenceMatcher

import numpy as np

from spikevox_neuro.apps.audio.decoding import RATE, Samples
from spikevox_neuro.apps.speech.acoustic_shape import loudness
from spikevox_neuro.apps.speech.alignment import Alignment, Floats, align
from spikevox_neuro.apps.speech.phones import BLANK
from spikevox_neuro.errors import InputError

_SHORTEST_S = 0.15
_SILENT_DB = -75
_MIN_SWING_DB = 8
"""Speech rises and falls by more than this; a hum or a hiss does not."""

_POOR_FIT, _WORST_FIT, _WORST_FIT_SLACK = 2.5, 4.8, 10.0
_LIKE_BACKWARDS = 0.75
_LIKE_THE_PROMPT = 0.6
_QUOTED = 80


def require_sound(samples: Samples) -> None:
    if len(samples) < _SHORTEST_S * RATE:
        raise InputError(
            f"The recording is too short: {1000 * len(samples) / RATE:.0f} ms cannot hold a word."
        )
    level = loudness(samples)
    if level.max() < _SILENT_DB:
        raise InputError("The recording is silent. Check the microphone.")
    if level.max() - level.min() < _MIN_SWING_DB:
        raise InputError("No speech was heard in the recording, only steady noise.")


def require_speech(transcript: str, log_p: Floats) -> None:
    if not transcript or not (log_p.argmax(axis=1) != BLANK).any():
        raise InputError("No speech was heard in the recording, only noise.")


def misfit(alignment: Alignment, log_p: Floats) -> float:
    """Nats of shortfall a phone. A few are forgiven, or one wrong sound would sink a short word."""
    best = log_p.argmax(axis=1)
    heard = int(((best != BLANK) & (np.diff(best, prepend=-1) != 0)).sum())
    return (alignment.shortfall - _WORST_FIT_SLACK) / max(len(alignment.phones), heard)


def require_prompt(transcript: str, prompt: str, alignment: Alignment, log_p: Floats) -> None:
    """Very unclear speech fits its prompt badly too, but better than the prompt read backwards."""
    fit = misfit(alignment, log_p)
    if fit <= _POOR_FIT or likeness(transcript, prompt) >= _LIKE_THE_PROMPT:
        return
    backwards = align(log_p, [[form[::-1]] for form in reversed(alignment.forms)])
    if fit > _WORST_FIT or alignment.shortfall > _LIKE_BACKWARDS * backwards.shortfall:
        heard = transcript[:_QUOTED].lower() + "…" * (len(transcript) > _QUOTED)
        raise InputError(f'The recording does not match the prompt. It sounds like "{heard}".')


def likeness(transcript: str, prompt: str) -> float:
    heard, meant = ("".join(filter(str.isalpha, t[:600].upper())) for t in (transcript, prompt))
    return SequenceMatcher(None, heard, meant, autojunk=False).ratio()
