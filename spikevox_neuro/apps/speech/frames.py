"""The 20 ms frames on which a front end reports, and their level."""

import numpy as np
from numpy.typing import NDArray

from spikevox_neuro.apps.audio.decoding import RATE, Samples

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]

HOP, FIELD = 320, 400
"""Samples from one frame to the next, and in one frame."""


def seconds(frames: float) -> float:
    return round(float(frames) * (HOP / RATE), 2)


def frame_levels(samples: Samples) -> Floats:
    """In dB of full scale."""
    count = (len(samples) - FIELD) // HOP + 1
    power = samples[: count * HOP].reshape(-1, HOP).var(axis=1)
    return np.asarray(10 * np.log10(power + 1e-12), np.float32)
