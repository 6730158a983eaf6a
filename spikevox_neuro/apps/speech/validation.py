"""Checks that refuse a recording which cannot be scored."""

import numpy as np

from spikevox_neuro.apps.audio.decoding import RATE, Samples
from spikevox_neuro.apps.speech.alignment import Alignment, align, decoded_frames, recognised_phones
from spikevox_neuro.apps.speech.frames import Floats, Ints, frame_levels
from spikevox_neuro.apps.speech.transcript import Transcript
from spikevox_neuro.errors import InputError

_MIN_SECONDS = 0.15
_SILENT_DB = -75
_MIN_SWING_DB, _SYLLABLE_S = 8, 0.5
"""Speech that is longer than a syllable rises and falls by more; a hum or a hiss does not."""

_POOR_FIT, _WORST_FIT, _SLACK = 2.5, 4.8, 10.0
"""Nats of shortfall a phone, and a total allowance so that one error cannot sink a short word."""
_LIKE_BACKWARDS, _SIMILAR_TEXT, _QUOTED = 0.75, 0.6, 80
_RECOGNISED = 0.65
"""With this share of its phones decoded, the prompt was read, whatever else was said."""
_HELD_PHONES = 3
"""A sound that is held may be decoded as so many different phones."""
_ONLY_NOISE = "No speech was found in the recording, only noise."
_UNRECOGNISED = "No speech sound was recognised. A held one is often missed, so say it in a word."


def require_sound(samples: Samples, held: bool = False) -> None:
    """`held` says that the prompt is a sound on its own, which may be as steady as noise."""
    if len(samples) < _MIN_SECONDS * RATE:
        length_ms = 1000 * len(samples) / RATE
        raise InputError(f"The recording is too short: {length_ms:.0f} ms cannot hold a word.")
    level = frame_levels(samples)
    if level.max() < _SILENT_DB:
        raise InputError("The recording is silent. Check the microphone.")
    if np.ptp(level) < _MIN_SWING_DB and len(samples) > _SYLLABLE_S * RATE and not held:
        raise InputError("No speech was found in the recording, only steady noise.")


def require_speech(transcript: str, log_p: Floats, prompted: bool, held: bool) -> None:
    """A short word or a sound on its own often has only phones, or only a transcript."""
    if not transcript and not (prompted and len(decoded_frames(log_p))):
        raise InputError(_UNRECOGNISED if held else _ONLY_NOISE)


def require_spoken(transcript: str, alignment: Alignment) -> None:
    """To skip all of a short prompt costs less than the slack that `require_prompt` allows."""
    if not alignment.spoken.any():
        raise _mismatch(transcript)


def is_one_sound(log_p: Floats) -> bool:
    """Whether it could be an attempt at a sound on its own, however wrong."""
    return len(set(log_p[decoded_frames(log_p)].argmax(axis=1))) <= _HELD_PHONES


def require_prompt(
    transcript: Transcript, prompt: str, alignment: Alignment, log_p: Floats, narrow: bool
) -> None:
    """Very unclear speech fits its prompt badly too, but better than the prompt read backwards."""
    sounds, slack = decoded_frames(log_p), _SLACK * (2 if narrow else 1)
    misfit = (alignment.shortfall - slack) / max(len(alignment.phones), len(sounds))
    if misfit <= _POOR_FIT or _share_recognised(alignment, log_p, sounds) >= _RECOGNISED:
        return
    if transcript.likeness(prompt) >= _SIMILAR_TEXT:
        return
    backwards = align(log_p, [[form[::-1]] for form in reversed(alignment.forms)])
    if misfit > _WORST_FIT or alignment.shortfall > _LIKE_BACKWARDS * backwards.shortfall:
        raise _mismatch(transcript.text)


def _mismatch(transcript: str) -> InputError:
    quoted = transcript[:_QUOTED].lower() + "…" * (len(transcript) > _QUOTED)
    other = f'The recording does not match the prompt. It sounds like "{quoted}".'
    return InputError(other if transcript else _ONLY_NOISE)


def _share_recognised(alignment: Alignment, log_p: Floats, sounds: Ints) -> float:
    """Of the expected phones, or of the sounds from the first of them to the last if more."""
    starts, stops = alignment.starts[alignment.spoken], alignment.stops[alignment.spoken]
    among = int(((starts[0] <= sounds) & (sounds < stops[-1])).sum())
    return recognised_phones(log_p, alignment) / max(len(alignment.phones), among)
