"""Checks that refuse a recording which cannot be scored."""

from difflib import SequenceMatcher

import numpy as np

from spikevox_neuro.apps.audio.decoding import RATE, Samples
from spikevox_neuro.apps.speech.alignment import Alignment, align
from spikevox_neuro.apps.speech.frames import Floats, frame_levels
from spikevox_neuro.apps.speech.phones import BLANK
from spikevox_neuro.errors import InputError

_MIN_SECONDS = 0.15
_SILENT_DB = -75
_MIN_SWING_DB = 8
"""Speech rises and falls by more than this; a hum or a hiss does not."""

_POOR_FIT, _WORST_FIT, _SLACK = 2.5, 4.8, 10.0
"""Nats of shortfall a phone, and a total allowance so that one error cannot sink a short word."""
_LIKE_BACKWARDS, _SIMILAR_TEXT, _QUOTED = 0.75, 0.6, 80


def require_sound(samples: Samples) -> None:
    if len(samples) < _MIN_SECONDS * RATE:
        length_ms = 1000 * len(samples) / RATE
        raise InputError(f"The recording is too short: {length_ms:.0f} ms cannot hold a word.")
    level = frame_levels(samples)
    if level.max() < _SILENT_DB:
        raise InputError("The recording is silent. Check the microphone.")
    if level.max() - level.min() < _MIN_SWING_DB:
        raise InputError("No speech was found in the recording, only steady noise.")


def require_speech(transcript: str, log_p: Floats) -> None:
    if not transcript or not (log_p.argmax(axis=1) != BLANK).any():
        raise InputError("No speech was found in the recording, only noise.")


def require_prompt(transcript: str, prompt: str, alignment: Alignment, log_p: Floats) -> None:
    """Very unclear speech fits its prompt badly too, but better than the prompt read backwards."""
    best = log_p.argmax(axis=1)
    decoded = int(((best != BLANK) & (np.diff(best, prepend=-1) != 0)).sum())
    misfit = (alignment.shortfall - _SLACK) / max(len(alignment.phones), decoded)
    a, b = ("".join(filter(str.isalpha, text[:600].upper())) for text in (transcript, prompt))
    if misfit <= _POOR_FIT or SequenceMatcher(None, a, b, autojunk=False).ratio() >= _SIMILAR_TEXT:
        return
    backwards = align(log_p, [[form[::-1]] for form in reversed(alignment.forms)])
    if misfit > _WORST_FIT or alignment.shortfall > _LIKE_BACKWARDS * backwards.shortfall:
        quoted = transcript[:_QUOTED].lower() + "…" * (len(transcript) > _QUOTED)
        raise InputError(f'The recording does not match the prompt. It sounds like "{quoted}".')
