"""The paper's equations 1 to 3 for a category, and its severity scale (equation 16)."""

from dataclasses import dataclass

import numpy as np

from spikevox_neuro.apps.speech.frames import Floats
from spikevox_neuro.apps.speech.phones import CATEGORIES, TABLE, Category
from spikevox_neuro.apps.speech.result import Severity
from spikevox_neuro.models.families.scorer import READOUT_NEURONS

NEURONS_EACH = READOUT_NEURONS // len(CATEGORIES)


@dataclass(frozen=True)
class Terms:
    score: float
    """Equation 1: the weighted sum of the next three."""
    uncertainty: float
    """The mean of 1 − p over the category's phones."""
    density: float
    """S, of equation 2. A neuron can fire at every time step, so S_max is 1."""
    mismatch: float
    """M, of equation 3."""


def terms(
    category: Category, confidence: Floats, spikes: Floats, membranes: Floats, reference: Floats
) -> Terms:
    """The last three are [step, neuron]; `reference` is from correct speech, and may be shorter."""
    first = CATEGORIES.index(category) * NEURONS_EACH
    own = np.s_[: min(len(membranes), len(reference)), first : first + NEURONS_EACH]
    a, b = membranes[own].astype(np.float64), reference[own].astype(np.float64)
    norms = np.linalg.norm(a, axis=0) * np.linalg.norm(b, axis=0)
    cosines = np.where((a == b).all(axis=0), 1, (a * b).sum(axis=0) / np.maximum(norms, 1e-12))
    three = [np.mean(1 - confidence), spikes[:, own[1]].mean(), 1 - cosines.clip(0, 1).mean()]
    return Terms(float(np.dot(TABLE[category].weights, three)), *map(float, three))


def severity(issues_per_sentence: float) -> Severity:
    if not issues_per_sentence:
        return "none"
    if issues_per_sentence <= 5:
        return "mild"
    return "moderate" if issues_per_sentence <= 10 else "severe"
