"""Pitch tracking by frame, and segmentation into glottal cycles."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from spikevox_neuro.apps.audio.decoding import RATE, Samples

Floats = NDArray[np.float64]

HOP = RATE // 100
WINDOW = RATE // 20
_MIN_HZ, _MAX_HZ = 60, 600
_OVERSAMPLING = 2
"""Of the autocorrelation, before parabolic interpolation."""
_OCTAVE_COST = 0.03
"""Twice the period correlates nearly as well as the period, so longer lags are penalised."""
_VOICED, _AUDIBLE = 0.45, 0.03
_EDGE = 2
"""Frames left off each end of a run, where the window is only partly voiced."""
_FRAMES_AT_ONCE = 1000


@dataclass(frozen=True)
class Pitch:
    periods: Floats
    """In samples, for each frame."""
    strength: Floats
    """The share of each frame's power that repeats with its period."""
    runs: list[slice]
    """Stretches of voiced frames."""


def track(samples: Samples) -> Pitch:
    """Autocorrelation, corrected for its window (Boersma 1993), near the speaker's median pitch."""
    frames = sliding_window_view(samples, WINDOW)[::HOP]
    chunks = [frames[i : i + _FRAMES_AT_ONCE] for i in range(0, len(frames), _FRAMES_AT_ONCE)]
    level = np.concatenate([chunk.std(axis=1) for chunk in chunks])
    r = np.concatenate([_correlation(chunk) for chunk in chunks])
    lags = np.arange(_OVERSAMPLING * RATE // _MAX_HZ, r.shape[1] - 1)
    middle = r[:, lags]
    peaks = (middle >= r[:, lags - 1]) & (middle >= r[:, lags + 1])
    score = np.where(peaks, middle - np.float32(_OCTAVE_COST) * np.log2(lags, dtype="f4"), -1)
    audible, rows = level > _AUDIBLE * level.max(), np.arange(len(r))
    best = lags[score.argmax(axis=1)]
    if (clear := audible & (r[rows, best] > _VOICED)).any():
        score[:, np.abs(np.log2(lags / np.median(best[clear]))) > 0.7] = -1
        best = lags[score.argmax(axis=1)]
    offset, strength = _vertex(*(r[rows, best + step].astype(float) for step in (-1, 0, 1)))
    voiced = audible & (strength > _VOICED) & (score.max(axis=1) > -1)
    edges = np.flatnonzero(np.diff(voiced, prepend=False, append=False)).reshape(-1, 2)
    runs = [slice(a + _EDGE, b - _EDGE) for a, b in edges.tolist() if b - a >= 8 + 2 * _EDGE]
    return Pitch((best + offset) / _OVERSAMPLING, strength, runs)


def cycles(samples: Samples, pitch: Pitch, run: slice) -> tuple[Floats, Floats]:
    """Each cycle's period and amplitude. The period is the shift that best matches the next."""
    wave = samples[run.start * HOP : (run.stop - 1) * HOP + WINDOW].astype(float)
    expected, lengths, starts = pitch.periods[run].tolist(), [], []
    energy = np.cumsum(np.append(0, wave**2))
    place = WINDOW // 2 + float(np.abs(wave[WINDOW // 2 :][: int(expected[0])]).argmax())
    while (frame := int(place - WINDOW // 2) // HOP) < len(expected):
        period = expected[frame]
        start, size, least = int(place - period / 2), int(period), int(0.8 * period)
        cycle, ahead = wave[start : start + size], wave[start + least : start + int(2.25 * period)]
        if len(ahead) < size + 3:
            break
        sums = energy[start + least :][: len(ahead) + 1]
        match = np.correlate(ahead, cycle) / np.sqrt(sums[size:] - sums[:-size] + 1e-12)
        peak = 1 + int(match[1:-1].argmax())
        lengths.append(least + peak + float(_vertex(*match[peak - 1 : peak + 2])[0]))
        starts += [start, start + size]
        place += lengths[-1]
    edges = np.array(starts, np.intp)
    heights = np.maximum.reduceat(wave, edges) - np.minimum.reduceat(wave, edges)
    return np.array(lengths), heights[::2]


def _correlation(frames: Samples) -> Samples:
    window = np.hanning(WINDOW).astype(np.float32)
    tapered = np.vstack([window, (frames - frames.mean(axis=1, keepdims=True)) * window])
    r = fft.irfft(np.abs(fft.rfft(tapered, 1152)) ** 2, _OVERSAMPLING * 1152)
    r = r[:, : _OVERSAMPLING * RATE // _MIN_HZ + 2] / np.maximum(r[:, :1], 1e-20)
    corrected: Samples = r[1:] / r[0]
    return corrected


def _vertex(before: Floats, at: Floats, after: Floats) -> tuple[Floats, Floats]:
    """Where the parabola through three neighbours peaks, and how high."""
    offset = (after - before) / 2 / np.maximum(2 * at - before - after, 1e-12)
    offset = np.minimum(np.maximum(offset, -1), 1)
    return offset, at + (after - before) * offset / 4
