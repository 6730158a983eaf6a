"""Reading phone scores and category terms from a backend that runs a scorer."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit

from spikevox_neuro.apps.speech import equations
from spikevox_neuro.apps.speech.alignment import Floats, Ints
from spikevox_neuro.apps.speech.evidence import Evidence
from spikevox_neuro.apps.speech.listening import Listening
from spikevox_neuro.apps.speech.phones import CATEGORIES, Category
from spikevox_neuro.data.sequences import InputSequence, Steps
from spikevox_neuro.errors import InputError
from spikevox_neuro.models.families.scorer import ScorerConfig
from spikevox_neuro.models.model import Model
from spikevox_neuro.simulators.backend import Backend

FLAG_BELOW = 0.65
"""A lower score is always flagged. It is 1.3 on the corpus's scale of 0 to 2."""

_MAX_STEPS = 48
READ = "logits", "readout", "readout.membrane"


@dataclass(frozen=True)
class Verdict:
    scores: Floats
    """0 to 1 for each phone."""
    flags: NDArray[np.bool_]
    terms: dict[Category, equations.Terms]
    confidence: dict[Category, float]
    spikes: Floats
    """[step, readout neuron]."""


class Scorer(Protocol):
    def __call__(self, listening: Listening, backend: Backend) -> Verdict: ...

    def sequences(self, listening: Listening) -> list[InputSequence]:
        """What it feeds the backend."""


class TrainedScorer:
    def __init__(self, model: Model) -> None:
        if not isinstance(model.config, ScorerConfig):
            raise InputError(f"{model.name} is not a pronunciation scorer.")
        self.parameters, self._inputs = model.config.parameters, model.config.features
        self._centre, self._step, self._reference = (
            np.array(values, np.float32)
            for values in (self.parameters.centre, self.parameters.scale, self.parameters.reference)
        )

    def __call__(self, listening: Listening, backend: Backend) -> Verdict:
        evidence = listening.evidence
        outputs = self.outputs(evidence, backend)
        found = self.by_category(evidence, outputs, listening.assessed)
        scores, errors = expit(outputs[0].T)
        return Verdict(
            scores=scores,
            flags=(errors > 0.5) | (scores < FLAG_BELOW),
            terms={name: terms for name, (terms, _) in found.items()},
            confidence={
                name: float(expit(inputs @ self.parameters.calibration))
                for name, (_, inputs) in found.items()
            },
            spikes=outputs[1],
        )

    def sequences(self, listening: Listening) -> list[InputSequence]:
        ends = np.cumsum(pieces(listening.evidence.alignment.words))
        return [*map(Steps, np.split(self.features(listening.evidence), ends[:-1]))]

    def features(self, evidence: Evidence) -> NDArray[np.int8]:
        return evidence.features(self._centre, self._step)[:, : self._inputs]

    def outputs(self, evidence: Evidence, backend: Backend) -> list[Floats]:
        lengths = pieces(evidence.alignment.words)
        states = [backend.new_state() for _ in lengths]
        values = backend.feed({"features": self.features(evidence)}, states, lengths, READ)
        return [values[name].astype(np.float32) for name in READ]

    def by_category(
        self, evidence: Evidence, outputs: list[Floats], assessed: NDArray[np.bool_]
    ) -> dict[Category, tuple[equations.Terms, Floats]]:
        """The terms of each category that has phones, and the inputs of its calibration."""
        logits, spikes, membranes = outputs
        found = {}
        for name, own in zip(CATEGORIES, evidence.members.T & assessed, strict=True):
            if own.any():
                reference = self._reference[evidence.alignment.phones[own]]
                terms = equations.terms(
                    name, evidence.confidence[own], spikes[own], membranes[own], reference
                )
                found[name] = terms, calibration_inputs(logits[own, 1], terms.score(name))
        return found


def calibration_inputs(error_logits: Floats, score: float) -> Floats:
    """The log odds of any error if phones erred independently, equation 1's score, and 1."""
    none = min(-1e-9, log_expit(-error_logits.astype(np.float64)).sum())
    return np.array([np.clip(np.log(-np.expm1(none)) - none, -12, 12), score, 1], np.float32)


def pieces(words: Ints) -> list[int]:
    """Lengths that cut the phones between words into runs no longer than a scorer trained on."""
    lengths = [0]
    for size in np.bincount(words).tolist():
        if lengths[-1] and lengths[-1] + size > _MAX_STEPS:
            lengths.append(0)
        lengths[-1] += size
    return lengths
