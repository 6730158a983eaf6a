"""A recording as cepstra that do not depend on its volume or on how silent its pauses are."""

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
_FAINTEST = 1e-4
"""The RMS under which nothing was said: three steps of 16-bit sound."""
_BLOCK = 5 * HOP
_ONE_WORD = 40
_LOUD_C0 = 22
"""How far under its peak c0 still counts as speech: 20 dB, in Kaldi's units."""


def cepstra_of(samples: Samples) -> Frames:
    """No frames if the recording is silent."""
    power = block_power(samples)
    if len(power) < 2 or power.max() < _FAINTEST**2:
        return np.zeros((0, COEFFICIENTS), np.float32)
    level = float(np.sqrt(power[power > power.max() / 20].mean()))
    hiss = np.resize(_hiss(), len(samples))
    return mfcc(samples * np.float32(_LEVEL / level) + hiss, RATE, lowest_hz=100)


def block_power(samples: Samples) -> NDArray[np.float64]:
    """Of each 50 ms."""
    blocks = samples[: len(samples) // _BLOCK * _BLOCK].reshape(-1, _BLOCK)
    power: NDArray[np.float64] = blocks.var(axis=1, dtype=np.float64)
    return power


def loud(cepstra: Frames) -> NDArray[np.bool_]:
    is_loud: NDArray[np.bool_] = cepstra[:, 0] > cepstra[:, 0].max() - _LOUD_C0
    return is_loud


def has_speech(cepstra: Frames) -> bool:
    """Whether anything stands 4 dB over the recording's quietest part, as steady noise does not."""
    if len(cepstra) < 5:
        return False
    # A word that was cut out closely has no quiet part, and so short a noise varies less too.
    least = _LOUD_C0 / (8.5 if len(cepstra) < _ONE_WORD else 5)
    return bool(np.ptp(np.convolve(cepstra[:, 0], np.full(5, 0.2), "valid")) > least)


@cache
def _hiss() -> Samples:
    """Always the same, so that a recording always gives the same words."""
    return np.random.RandomState(0).normal(0, _FLOOR, 4 * RATE + 1).astype(np.float32)
