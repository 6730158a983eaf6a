"""Which speakers are in which fold, and which calibrate a scorer instead of training it."""

import zlib

from spikevox_neuro.apps.speech.training.recording import Recording
from spikevox_neuro.apps.speech.training.voices import KOKORO_VOICES, PIPER_VOICES

_VOICES = PIPER_VOICES + KOKORO_VOICES
_VALIDATION_EVERY, _VALIDATION_PLACE = 6, 2


def fold_of(speaker: str, folds: int) -> int:
    return _number(speaker) % folds


def is_validation(recording: Recording) -> bool:
    """Piper has too few voices to spare one, so its takes are held out one by one."""
    is_piper = recording.speaker in PIPER_VOICES
    key = recording.name.partition("+")[0] if is_piper else recording.speaker
    return _number(key) // len(PIPER_VOICES) % _VALIDATION_EVERY == _VALIDATION_PLACE


def _number(speaker: str) -> int:
    """A hash, so that a speaker's fold does not depend on who else is in the corpus."""
    return _VOICES.index(speaker) if speaker in _VOICES else zlib.crc32(speaker.encode())
