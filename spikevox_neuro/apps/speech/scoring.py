"""Phone scores and category terms, from a backend that runs a trained scorer."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit

from spikevox_neuro.apps.speech import equations
from spikevox_neuro.apps.speech.evidence import Evidence
from spikevox_neuro.apps.speech.frames import Floats, Ints
from spikevox_neuro.apps.speech.phones import Category
from spikevox_neuro.apps.speech.utterance import PreparedUtterance
from spikevox_neuro.data.sequences import InputSequence, Steps
from spikevox_neuro.errors import InputError
from spikevox_neuro.models.families.scorer import MAX_FEATURE, ScorerConfig
from spikevox_neuro.models.model import Model
from spikevox_neuro.simulators.backend import Backend

FLAG_BELOW = 0.65
"""A lower score is always flagged. It is 1.3 on the corpus's scale of 0 to 2."""

_MAX_STEPS = 48
_OUTPUTS = "logits", "readout", "readout.membrane"


@dataclass(frozen=True)
class PhoneScores:
    scores: Floats
    """0 to 1 for each phone."""
    flags: NDArray[np.bool_]
    terms: dict[Category, equations.Terms]
    confidence: dict[Category, float]
    spikes: Floats
    """[time step, readout neuron]."""


class TrainedScorer:
    def __init__(self, model: Model) -> None:
        if not isinstance(model.config, ScorerConfig):
            raise InputError(f"{model.name} is not a pronunciation scorer.")
        self.parameters, self._inputs = model.config.parameters, model.config.features
        self._centre, self._scale, self._reference = (
            np.array(values, np.float32)
            for values in (self.parameters.centre, self.parameters.scale, self.parameters.reference)
        )

    def __call__(self, utterance: PreparedUtterance, backend: Backend) -> PhoneScores:
        outputs = self.outputs(utterance.evidence, backend)
        terms, confidence = {}, {}
        for name, mask in utterance.evidence.by_category().items():
            terms[name], inputs = self.category(name, mask, utterance.evidence, outputs)
            confidence[name] = float(expit(inputs @ self.parameters.calibration))
        scores, errors = expit(outputs[0].T)
        flags = (errors > 0.5) | (scores < FLAG_BELOW)
        return PhoneScores(scores, flags, terms, confidence, outputs[1])

    def sequences(self, utterance: PreparedUtterance) -> list[InputSequence]:
        """What the backend is fed."""
        ends = np.cumsum(chunk_lengths(utterance.alignment.words))
        return [*map(Steps, np.split(self.features(utterance.evidence), ends[:-1]))]

    def features(self, evidence: Evidence) -> NDArray[np.int8]:
        scaled = (evidence.continuous[:, : len(self._centre)] - self._centre) / self._scale
        return np.hstack([spike_counts(scaled), evidence.binary])[:, : self._inputs].astype(np.int8)

    def outputs(self, evidence: Evidence, backend: Backend) -> list[Floats]:
        lengths = chunk_lengths(evidence.alignment.words)
        states = [backend.new_state() for _ in lengths]
        values = backend.feed({"features": self.features(evidence)}, states, lengths, _OUTPUTS)
        return [values[name].astype(np.float32) for name in _OUTPUTS]

    def category(
        self, name: Category, mask: NDArray[np.bool_], evidence: Evidence, outputs: list[Floats]
    ) -> tuple[equations.Terms, Floats]:
        """Its terms, and the inputs of its calibration.

        Those are the log odds of any error if phones erred independently, its score, and 1.
        """
        logits, spikes, membranes = (output[mask] for output in outputs)
        reference = self._reference[evidence.alignment.phones[mask]]
        terms = equations.terms(name, evidence.confidence[mask], spikes, membranes, reference)
        no_error = min(-1e-9, log_expit(-logits[:, 1].astype(np.float64)).sum())
        odds = np.clip(np.log(-np.expm1(no_error)) - no_error, -12, 12)
        return terms, np.array([odds, terms.score, 1], np.float32)


def spike_counts(scaled: Any) -> Any:
    """Centred and scaled features as signed spike counts: an array, or a tensor in training."""
    return scaled.round().clip(-MAX_FEATURE, MAX_FEATURE)


def chunk_lengths(words: Ints) -> list[int]:
    """Cuts the phones, between words, into sequences no longer than a scorer trained on."""
    lengths = [0]
    for size in np.bincount(words).tolist():
        if lengths[-1] and lengths[-1] + size > _MAX_STEPS:
            lengths.append(0)
        lengths[-1] += size
    return lengths
