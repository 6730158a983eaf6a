"""Voice features: jitter, shimmer, harmonics-to-noise ratio (HNR) and pitch."""

from collections.abc import Sequence

import numpy as np
from scipy import signal

from spikevox_neuro.apps.audio.decoding import RATE, Samples
from spikevox_neuro.apps.screening import harmonics
from spikevox_neuro.apps.screening.pitch import HOP, Floats, cycles, track

_SPANS = (3, 5, 11, 55)
"""Cycles over which a perturbation quotient averages."""
_BANDS_HZ = {"drift": (0.5, 3), "tremor": (3, 9), "flutter": (9, 14), "roughness": (14, 30)}
_PERTURBATIONS = ("local", *(f"over {span}" for span in _SPANS))

LOG_SCALED = (
    *(f"{what} {how}" for what in ("jitter", "shimmer") for how in _PERTURBATIONS),
    *(f"{what} {band}" for what in ("pitch", "level") for band in _BANDS_HZ),
    "pitch",
    "pitch sd",
    "pitch range",
    "level sd",
)
"""Features that vary by ratios, and so are used as logarithms."""
NAMES = (
    *LOG_SCALED,
    "jitter turns",
    "pitch entropy",
    "hnr",
    "hnr sd",
    "hnr low",
    "voiced share",
    *harmonics.NAMES,
)


def measure(samples: Samples) -> dict[str, float]:
    """Jitter and shimmer as fractions, pitch in Hz and its changes in semitones, the rest in dB.

    A feature is NaN if the recording has too little voiced speech for it.
    """
    found, pitch = dict.fromkeys(NAMES, np.nan), track(samples)
    if not pitch.runs:
        return found
    lengths, heights = zip(*(cycles(samples, pitch, run) for run in pitch.runs), strict=True)
    for what, runs in (("jitter", lengths), ("shimmer", heights)):
        found[f"{what} local"] = _relative_mean([np.abs(np.diff(run)) for run in runs], runs)
        for span in _SPANS:
            offsets = [_from_local_mean(run, span) for run in runs if len(run) >= span]
            found[f"{what} over {span}"] = _relative_mean(offsets, runs)
    turns = np.concatenate([np.diff(np.sign(np.diff(run))) != 0 for run in lengths])
    found["jitter turns"] = turns.mean() if len(turns) else np.nan

    voiced = np.r_[tuple(pitch.runs)]
    median_period = np.median(pitch.periods[voiced])
    semitones = 12 * np.log2(median_period / pitch.periods)
    blocks = samples[: (len(semitones) + 4) * HOP].reshape(-1, HOP).var(axis=1, dtype=float)
    level = 10 * np.log10(np.convolve(blocks, np.hanning(7)[1:-1], "valid") + 1e-12)
    longest = max(pitch.runs, key=lambda run: run.stop - run.start)
    for what, contour in (("pitch", semitones), ("level", level)):
        found[f"{what} sd"] = contour[voiced].std()
        found |= {f"{what} {band}": size for band, size in _modulation(contour[longest]).items()}
    shares = np.histogram(np.clip(semitones[voiced], -1.5, 1.5), 31, (-1.55, 1.55))[0] / len(voiced)
    strength = np.minimum(pitch.strength[voiced], 1 - 1e-5)
    hnr = 10 * np.log10(strength / (1 - strength))
    found |= harmonics.measure(samples, pitch) | {
        "pitch": RATE / median_period,
        "pitch range": np.ptp(np.percentile(semitones[voiced], [5, 95])),
        "pitch entropy": -(shares * np.log2(shares + 1e-12)).sum(),
        "hnr": hnr.mean(),
        "hnr sd": hnr.std(),
        "hnr low": np.percentile(hnr, 10),
        "voiced share": len(voiced) / (voiced[-1] - voiced[0] + 1),
    }
    return {name: float(value) for name, value in found.items()}


def _from_local_mean(values: Floats, span: int) -> Floats:
    around = np.convolve(values, np.full(span, 1 / span), "valid")
    return np.abs(values[span // 2 : span // 2 + len(around)] - around)


def _relative_mean(differences: Sequence[Floats], runs: Sequence[Floats]) -> float:
    if not sum(map(len, differences)):
        return np.nan
    return float(np.concatenate(differences).mean() / np.concatenate(runs).mean())


def _modulation(contour: Floats) -> dict[str, float]:
    """A contour's RMS in each band. The median over seconds ignores onsets and pitch errors."""
    size = min(100, len(contour))
    hz, density = signal.welch(
        contour, RATE / HOP, nperseg=size, noverlap=3 * size // 4, nfft=200, average="median"
    )
    return {
        band: np.sqrt(density[(low <= hz) & (hz < high)].sum() * hz[1])
        for band, (low, high) in _BANDS_HZ.items()
    }
