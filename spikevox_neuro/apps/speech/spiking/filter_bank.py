"""From samples to the acoustic model's input spikes, as the samples arrive."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from spikevox_neuro.apps.audio.decoding import RATE, Samples
from spikevox_neuro.apps.speech.frames import FIELD, HOP
from spikevox_neuro.ir.counts import Count
from spikevox_neuro.models.families.acoustic import BANDS, FRAMES_A_STEP, SPECTRA_A_STEP, SPECTRUM

Reals = NDArray[np.floating]

SHIFT = HOP * FRAMES_A_STEP // SPECTRA_A_STEP
"""Samples from one spectrum to the next: 10 ms."""

_FFT, _LOWEST_HZ, _HIGHEST_HZ, _EMPHASIS = 512, 60, 7600, 0.9
_UNIT_DB, _CENTRE_DB, _FLOOR_DB = 2.0, -32, -62
"""One spike's worth; and from the running peak, the level that is sent as 0 and the lowest."""
_FADE_DB = 0.03
"""By which the running peak falls with each spectrum."""
_QUIETEST_PEAK_DB, _SILENCE = -60.0, 1e-14


def mel(hz: Reals | float) -> Reals:
    return np.asarray(np.log1p(hz / 700))


def band_edges(bands: int) -> Reals:
    """In mel. Band b peaks at edge b + 1."""
    return np.linspace(mel(_LOWEST_HZ), mel(_HIGHEST_HZ), bands + 2)


def triangles(places: Reals, bands: int) -> Reals:
    """[place, band]: the weight that each band gives to each place, which is in mel."""
    edges = band_edges(bands)
    distances: Reals = np.abs(places[:, None] - edges[1:-1]) / (edges[1] - edges[0])
    return (1 - distances).clip(0)


def band_powers(samples: Samples, bands: int = BANDS) -> Reals:
    """[spectrum, band], of each whole window of 25 ms."""
    if len(samples) < FIELD:
        return np.zeros((0, bands))
    windows = sliding_window_view(samples, FIELD)[::SHIFT] * np.hanning(FIELD)
    spectra = np.fft.rfft(windows, _FFT)
    return np.asarray((spectra.real**2 + spectra.imag**2) @ _band_weights(bands))


@cache
def _band_weights(bands: int) -> Reals:
    """[bin, band], with the pre-emphasis."""
    hz = np.fft.rfftfreq(_FFT, 1 / RATE)
    emphasis: Reals = np.abs(1 - _EMPHASIS * np.exp(2j * np.pi * hz / RATE)) ** 2
    return triangles(mel(hz), bands) * emphasis[:, None]


class Coder:
    """Band powers to spikes. Only the running peak and the last level carry over."""

    def __init__(self) -> None:
        self._peak_db, self._last_db, self._spectra = -np.inf, _QUIETEST_PEAK_DB, 0

    def __call__(self, powers: Reals) -> NDArray[np.float32]:
        """[step, feature], for whole steps of spectra.

        A spectrum is its bands against the running peak, and the rise of its level. All but the
        first of a step are sent as changes, which are small, and so have few bits set.
        """
        level = np.maximum(_QUIETEST_PEAK_DB, 10 * np.log10(powers.sum(axis=1) + _SILENCE))
        faded = _FADE_DB * (self._spectra + np.arange(len(level)))
        peaks = np.maximum(self._peak_db, np.maximum.accumulate(level + faded))
        bands = 10 * np.log10(powers + _SILENCE) - (peaks - faded)[:, None]
        units = np.rint((np.maximum(_FLOOR_DB, bands) - _CENTRE_DB) / _UNIT_DB)
        units = units.reshape(-1, SPECTRA_A_STEP, BANDS)
        units[:, 1:] = np.diff(units, axis=1)
        rises = np.rint(np.diff(level, prepend=self._last_db) / _UNIT_DB).clip(-15, 15)
        self._peak_db, self._last_db = peaks[-1], level[-1]
        self._spectra += len(level)
        steps = np.hstack([units.reshape(len(units), -1), rises.reshape(len(units), -1)])
        return np.asarray(steps * SPECTRUM.scale, np.float32)


class FilterBank:
    """Takes a recording in pieces of any length."""

    def __init__(self) -> None:
        self._coder, self._waiting = Coder(), np.zeros(0, np.float32)

    def __call__(self, samples: Samples) -> NDArray[np.float32]:
        """[step, feature], for the steps that these samples complete."""
        samples = np.append(self._waiting, samples)
        used = max(0, len(samples) - FIELD + SHIFT) // (HOP * FRAMES_A_STEP) * HOP * FRAMES_A_STEP
        self._waiting = samples[used:]
        if not used:
            return np.zeros((0, SPECTRUM.width), np.float32)
        return self._coder(band_powers(samples[: used + FIELD - SHIFT]))


def step_count() -> Count:
    """The FFT is counted as a real split-radix one. A bin takes 2 MACs, and is in two bands."""
    stages, bins = _FFT.bit_length() - 1, _FFT // 2 + 1
    fft = Count(multiplies=_FFT * (stages - 3) / 2 + 2, adds=_FFT * (3 * stages - 5) / 2 + 4)
    rest = Count(macs=4 * bins, adds=7 * BANDS, multiplies=FIELD, lookups=BANDS + 1)
    return (fft + rest) * SPECTRA_A_STEP
