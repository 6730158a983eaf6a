"""A recording as fine band powers, which are cheap to turn into another voice, room or line.

There are twice as many fine bands as the model has, so that unwarped they sum exactly to its own.
"""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.signal import lfilter

from spikevox_neuro.apps.audio.decoding import Samples
from spikevox_neuro.apps.speech.frames import Floats
from spikevox_neuro.apps.speech.spiking.filter_bank import band_edges, band_powers, mel, triangles
from spikevox_neuro.models.families.acoustic import BANDS

_FINE = 2 * BANDS + 1
_PLACES = band_edges(_FINE)[1:-1]
_HZ = 700 * np.expm1(_PLACES)
_CURVES = np.cos(np.outer(np.arange(1, 7), np.linspace(0, np.pi, BANDS)))
_RIPPLE = np.random.default_rng(0).gamma(3, 1 / 3, (8192, BANDS)).astype(np.float32)
"""How the power of steady noise varies from one spectrum to the next."""
_TELEPHONE = np.where(band_edges(BANDS)[1:-1] < mel(4000), 1, 1e-7)


def fine_spectra(samples: Samples) -> NDArray[np.float16]:
    """[spectrum, fine band], as natural logarithms."""
    return np.log(band_powers(samples, _FINE) + 1e-16).astype(np.float16)


def powers_of(spectra: NDArray[np.float16], warp: float = 1.0) -> Floats:
    """[spectrum, band], with every frequency `warp` times as high, but for the top of the band."""
    warped = np.interp(_HZ, [0, 4800, 8000], [0, 4800 * warp, 8000])
    weights = triangles(mel(warped), BANDS)
    weights *= 2 / weights.sum(axis=0)
    return np.asarray(np.exp(spectra, dtype=np.float32) @ weights.astype(np.float32))


def disturbed(powers: Floats, random: Generator) -> Floats:
    """Through a random equaliser, and now and then with echo, noise, a narrow band or holes."""
    if random.random() < 0.25:
        fade = random.uniform(0.6, 0.88)
        echo = lfilter([0, 0, 1 - fade], [1, -fade], powers, axis=0) * _ripple(len(powers), random)
        powers = powers + 10 ** random.uniform(-1.7, -0.5) * echo.astype(np.float32)
    if random.random() < 0.55:
        level = powers.mean() * 10 ** (-random.uniform(14, 50) / 10)
        powers = powers + level * _curve(6, random) * _ripple(len(powers), random)
    powers = powers * _curve(3.5, random)
    if random.random() < 0.07:
        powers *= _TELEPHONE
    for _ in range(random.integers(3)):  # a hole takes the mean of the bands on its two sides
        first = random.integers(BANDS - 8)
        last = first + random.integers(2, 8)
        powers[:, first:last] = np.sqrt(powers[:, first, None] * powers[:, last, None])
    return powers


def _curve(spread_db: float, random: Generator) -> Floats:
    gains_db = random.normal(0, spread_db / np.sqrt(np.arange(1, len(_CURVES) + 1))) @ _CURVES
    return np.asarray(10 ** (gains_db / 10), np.float32)


def _ripple(length: int, random: Generator) -> Floats:
    return _RIPPLE.take(random.integers(len(_RIPPLE)) + np.arange(length), axis=0, mode="wrap")
