"""The level and variability of each harmonic, and the harmonics-to-noise ratio by band."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from spikevox_neuro.apps.audio.decoding import RATE, Samples
from spikevox_neuro.apps.screening.pitch import HOP, WINDOW, Floats, Pitch

_COUNT, _POINTS, _MAX_FRAMES = 8, 4096, 400
_BANDS_HZ = ((0, 1000), (1000, 2500), (2500, 5000))

NAMES = (
    *(f"harmonic {number}{what}" for what in ("", " sd") for number in range(1, _COUNT + 1)),
    *(f"hnr {low} to {high} Hz" for low, high in _BANDS_HZ),
)


def measure(samples: Samples, pitch: Pitch) -> dict[str, float]:
    """In dB. A harmonic's level is against its frame's strongest."""
    voiced = np.r_[tuple(pitch.runs)]
    voiced = voiced[:: -(-len(voiced) // _MAX_FRAMES)]
    frames = sliding_window_view(samples, WINDOW)[voiced * HOP] * np.hanning(WINDOW)
    power = np.abs(fft.rfft(frames, _POINTS)) ** 2 + 1e-14
    hz, periods = fft.rfftfreq(_POINTS, 1 / RATE), pitch.periods[voiced, None] / RATE

    def between(low: float, high: float) -> tuple[Floats, Floats]:
        """The power at those frequencies, and the number of the harmonic at each."""
        bins = slice(*np.searchsorted(hz, [low, high]))
        return power[:, bins], hz[bins] * periods

    peaks, ratios = [], []
    for k in range(1, _COUNT + 1):
        near, number = between((k - 0.5) / periods.max(), (k + 0.5) / periods.min())
        peaks.append((near * (np.abs(number - k) < 0.3)).max(axis=1))
    levels = 10 * np.log10(peaks)
    levels -= levels.max(axis=0)
    for low, high in _BANDS_HZ:
        band, number = between(low, high)
        band, on = band * (number > 0.5), np.abs(number - np.rint(number)) < 0.25
        ratios.append(10 * np.log10((band * on).sum(axis=1) / (band * ~on).sum(axis=1)).mean())
    return dict(zip(NAMES, [*levels.mean(axis=1), *levels.std(axis=1), *ratios], strict=True))
