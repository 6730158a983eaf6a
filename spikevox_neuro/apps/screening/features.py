"""Acoustic features of a recording, and of a speaker."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np

from spikevox_neuro.apps.audio.decoding import RATE, decode
from spikevox_neuro.apps.audio.mfcc import LIFTER, Frames, mfcc, with_deltas
from spikevox_neuro.apps.screening import phonation
from spikevox_neuro.apps.screening.pitch import Floats
from spikevox_neuro.errors import InputError

GROUPS = ("mfcc", "delta", "double delta")
COEFFICIENTS = tuple(f"{group} {number}" for group in GROUPS for number in range(1, 13))
STATISTICS = ("sd", "ac1", "ac2")
FAMILIES = {
    "statistics": tuple(f"{s} {name}" for s in STATISTICS for name in COEFFICIENTS),
    "voice": phonation.NAMES,
    "spectrum": tuple(f"mean {name}" for name in COEFFICIENTS[:12]),
}
NAMES = tuple(name for family in FAMILIES.values() for name in family)
CONTRAST = "spectral distance"
"""Between two tasks: vowels sound more alike when the tongue moves less."""

_MIN_SECONDS = 0.5
_SPECTRUM = [NAMES.index(name) for name in FAMILIES["spectrum"]]


@dataclass(frozen=True)
class RecordingFeatures:
    frames: Frames
    """12 MFCCs with their deltas and double deltas."""
    values: Floats
    """In the order of NAMES."""


def extract_features(file: Path) -> RecordingFeatures:
    samples = decode(file)
    if len(samples) < _MIN_SECONDS * RATE:
        raise InputError(f"{file} is shorter than {_MIN_SECONDS} seconds.")
    if samples.std() < 1e-5:
        raise InputError(f"{file} is silent.")
    frames = with_deltas(mfcc(samples, RATE)[:, 1:])
    voice = [
        np.log(value + 1e-6) if name in phonation.LOG_SCALED else value
        for name, value in phonation.measure(samples).items()
    ]
    values = np.concatenate([statistics(frames), voice, frames[:, :12].mean(0)])
    return RecordingFeatures(frames, values)


def statistics(frames: Frames) -> Floats:
    """Each column's standard deviation, then its autocorrelation at lags 1 and 2."""
    x = frames - frames.mean(axis=0, dtype=float)
    power = np.maximum((x * x).sum(axis=0), 1e-20)
    lagged = [(x[lag:] * x[:-lag]).sum(axis=0) / power for lag in (1, 2)]
    return np.concatenate([x.std(axis=0), *lagged])


def speaker_features(
    recordings: Mapping[str, Sequence[RecordingFeatures]], tasks: Sequence[str]
) -> dict[str, float]:
    """By "task: feature", averaged over the speaker's recordings. A task not done gives NaN."""
    means = {t: nan_mean(np.array([r.values for r in recordings.get(t, [])])) for t in tasks}
    means = {task: np.broadcast_to(values, len(NAMES)) for task, values in means.items()}
    found = {
        f"{task}: {name}": value
        for task, values in means.items()
        for name, value in zip(NAMES, values.tolist(), strict=True)
    }
    for a, b in combinations(tasks, 2):
        apart = (means[a] - means[b])[_SPECTRUM] / LIFTER[1:]
        found[f"{a} to {b}: {CONTRAST}"] = float(np.linalg.norm(apart))
    return found


def nan_mean(values: Floats) -> Floats:
    """Each column's mean without its NaNs, or NaN if it has nothing else."""
    known = np.isfinite(values).sum(axis=0)
    return np.where(known > 0, np.nansum(values, axis=0) / np.maximum(known, 1), np.nan)


def family_of(feature: str) -> str:
    name = feature.rpartition(": ")[2]
    return next((family for family, names in FAMILIES.items() if name in names), "spectrum")
