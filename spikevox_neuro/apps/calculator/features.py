"""MFCCs of a recording, normalised for its volume and its noise floor."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.apps.audio.decoding import Samples
from spikevox_neuro.apps.audio.mfcc import COEFFICIENTS, FRAMES_PER_S, Frames, mfcc

RATE = 8000
HOP = RATE // FRAMES_PER_S
MAX_SECONDS = 60

_LEVEL = 0.1
_FLOOR = _LEVEL * 10 ** (-42 / 20)
_MIN_RMS = 1e-4
"""A fainter recording is silent. It is three threshold significant bits of 16-bit audio."""
_BLOCK = 5 * HOP
_ONE_WORD_FRAMES = 40
_LOUD_C0 = 22
"""How far below its peak c0 still counts as speech: 20 dB, in Kaldi's units."""


def cepstra_of(samples: Samples) -> Frames:
    """No frames if the recording is silent."""
    power = block_power(samples)
    if len(power) < 2 or power.max() < _MIN_RMS**2:
        return np.zeros((0, COEFFICIENTS), np.float32)
    level = float(np.sqrt(power[power > power.max() / 20].mean()))
    dither = np.resize(_dither(), len(samples))
    return mfcc(samples * np.float32(_LEVEL / level) + dither, RATE, lowest_hz=100)


def block_power(samples: Samples) -> NDArray[np.float64]:
    """The power of each 50 ms block."""
    blocks = samples[: len(samples) // _BLOCK * _BLOCK].reshape(-1, _BLOCK)
    power: NDArray[np.float64] = blocks.var(axis=1, dtype=np.float64)
    return power


def loud(cepstra: Frames) -> NDArray[np.bool_]:
    return np.greater(cepstra[:, 0], cepstra[:, 0].max() - _LOUD_C0)


def has_speech(cepstra: Frames) -> bool:
    """Whether the level varies by 4 dB, which steady noise does not."""
    if len(cepstra) < 5:
        return False
    # A tightly trimmed word has no silence, so a short recording has a lower threshold.
    threshold = _LOUD_C0 / (8.5 if len(cepstra) < _ONE_WORD_FRAMES else 5)
    return bool(np.ptp(np.convolve(cepstra[:, 0], np.full(5, 0.2), "valid")) > threshold)


@cache
def _dither() -> Samples:
    """Seeded, so that a recording always gives the same words."""
    return np.random.RandomState(0).normal(0, _FLOOR, 4 * RATE + 1).astype(np.float32)
