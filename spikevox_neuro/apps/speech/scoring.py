"""Phone scores and category terms, from a backend that runs a trained scorer."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit

from spikevox_neuro.apps.speech import equations, posterior_flags
from spikevox_neuro.apps.speech.evidence import Evidence
from spikevox_neuro.apps.speech.frames import Floats, Ints
from spikevox_neuro.apps.speech.phones import Category
from spikevox_neuro.apps.speech.utterance import PreparedUtterance
from spikevox_neuro.apps.speech.variants import are_sounds
from spikevox_neuro.data.sequences import InputSequence, Steps
from spikevox_neuro.errors import InputError
from spikevox_neuro.models.families.scorer import MAX_FEATURE, ScorerConfig
from spikevox_neuro.models.model import Model
from spikevox_neuro.simulators.backend import Backend

FLAG_BELOW = 0.65
"""A lower score is always flagged. It is 1.3 on the corpus's scale of 0 to 2."""

SCORE, ERROR, ADDITION = range(3)
SENTENCE_SCORES = "accuracy", "fluency", "prosody", "total"
"""A scorer's logits, in order. Those that are bundled for wav2vec 2.0 have only the first two."""

_TALK_SOUNDS = 3
"""So many sounds beside a phone are other talk, and no added sound."""
_MAX_STEPS = 48
_OUTPUTS = "logits", "readout", "readout.membrane"


@dataclass(frozen=True)
class PhoneScores:
    scores: Floats
    """0 to 1 for each phone."""
    flags: NDArray[np.bool_]
    added: NDArray[np.bool_]
    """The flagged phones that are right themselves, but have an added sound beside them."""
    terms: dict[Category, equations.Terms]
    confidence: dict[Category, float]
    calibrated: bool
    """Whether `confidence` holds probabilities."""
    sentence: dict[str, float]
    """Each of SENTENCE_SCORES from 0 to 1, if the scorer learned them."""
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
        evidence, weights = utterance.evidence, self.parameters.calibration
        outputs = self.outputs(evidence, backend)
        wrong, added = self.flags(evidence, outputs[0])
        wrong &= utterance.may_flag
        added &= not (are_sounds(utterance.prompt) or utterance.has_talk_behind)
        terms, confidence = {}, {}
        for name, mask in evidence.by_category().items():
            flags = category_flags(name, wrong, added)
            terms[name], inputs = self.category(name, mask, evidence, outputs, flags)
            confidence[name] = float(expit(inputs[: len(weights)] @ weights))
        values = expit(outputs[0])
        means = values[:, ADDITION + 1 :].mean(axis=0).tolist()
        sentence = dict(zip(SENTENCE_SCORES, means, strict=False))
        flagged = wrong | added, added
        return PhoneScores(
            values[:, SCORE], *flagged, terms, confidence, True, sentence, outputs[1]
        )

    def flags(self, evidence: Evidence, logits: Floats) -> tuple[NDArray[np.bool_], ...]:
        """The phones that are wrong, and those that have an added sound beside them."""
        values, (error_from, addition_from) = expit(logits.T), self.parameters.flag_from
        wrong = (values[ERROR] > error_from) | (values[SCORE] < FLAG_BELOW)
        if len(values) > ADDITION:
            added = (values[ADDITION] > addition_from) & (evidence.others < _TALK_SOUNDS)
        else:
            added = posterior_flags.added_sounds(evidence)
            wrong |= posterior_flags.is_another_lone_sound(evidence)
        # What was said in place of a phone may look like an addition beside it.
        after = evidence.added[:, 1] == 1
        added &= ~wrong & ~np.where(
            after, np.append(wrong[1:], False), np.append(False, wrong[:-1])
        )
        # One sound between two words counts once.
        added[1:] &= after[1:] | ~(added & after)[:-1]
        return wrong & evidence.assessed, added & evidence.assessed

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
        self,
        name: Category,
        mask: NDArray[np.bool_],
        evidence: Evidence,
        outputs: list[Floats],
        flags: NDArray[np.bool_],
    ) -> tuple[equations.Terms, Floats]:
        """Its terms, and the inputs of its calibration.

        Those are the log odds of any error if phones erred independently, its score, 1, whether
        any phone is flagged, and the log of the number of phones.
        """
        logits, spikes, membranes = (output[mask] for output in outputs)
        reference = self._reference[evidence.alignment.phones[mask]]
        terms = equations.terms(name, evidence.confidence[mask], spikes, membranes, reference)
        errors = logits[:, ERROR : ADDITION + (name == "cluster")].astype(np.float64)
        no_error = min(-1e-9, log_expit(-errors).sum())
        odds = np.clip(np.log(-np.expm1(no_error)) - no_error, -12, 12)
        inputs = [odds, terms.score, 1, flags[mask].any(), np.log(mask.sum())]
        return terms, np.array(inputs, np.float32)


def category_flags(
    name: Category, wrong: NDArray[np.bool_], added: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """An added sound spoils a cluster, and no single sound beside it."""
    return wrong | added if name == "cluster" else wrong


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
