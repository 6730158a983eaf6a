"""The paper's method to the letter: fixed neurons of a text model that reads the transcript."""

import numpy as np

from spikevox_neuro.apps.speech import equations
from spikevox_neuro.apps.speech.alignment import Floats
from spikevox_neuro.apps.speech.listening import Listening
from spikevox_neuro.apps.speech.phones import CATEGORIES
from spikevox_neuro.apps.speech.scoring import FLAG_BELOW, Verdict
from spikevox_neuro.data.sequences import InputSequence, Line
from spikevox_neuro.errors import InputError
from spikevox_neuro.models.families.scorer import READOUT_NEURONS
from spikevox_neuro.models.loading import tokenizer_of
from spikevox_neuro.models.model import Model
from spikevox_neuro.simulators.backend import Backend


class LiteralScorer:
    """Reads the last LIF layer. The reference membranes are those of the prompt's own text.

    A text model cannot score a phone, so that is the phone heads' confidence, and a category's
    confidence is equation 1 itself, as in the paper: it is not calibrated.
    """

    def __init__(self, model: Model) -> None:
        layers = model.config.traced
        width = model.require_graph().signals[layers[-1]].width if layers else 0
        if width < READOUT_NEURONS:
            raise InputError(
                f"The paper's method reads {READOUT_NEURONS} LIF neurons of a SpikeGPT; "
                f"{model.name}'s last layer has {width}."
            )
        self._tokenizer, self._layer = tokenizer_of(model), layers[-1]

    def __call__(self, listening: Listening, backend: Backend) -> Verdict:
        evidence = listening.evidence
        (spikes, membranes), (_, reference) = (self._read(i, backend) for i in self._ids(listening))
        terms = {
            name: equations.terms(name, evidence.confidence[own], spikes, membranes, reference)
            for name, own in zip(CATEGORIES, evidence.members.T & listening.assessed, strict=True)
            if own.any()
        }
        scores = {name: found.score(name) for name, found in terms.items()}
        return Verdict(evidence.confidence, evidence.confidence < FLAG_BELOW, terms, scores, spikes)

    def sequences(self, listening: Listening) -> list[InputSequence]:
        return [*map(Line, self._ids(listening))]

    def _ids(self, listening: Listening) -> list[list[int]]:
        meant = " ".join(word.text for word in listening.prompt.words)
        return self._tokenizer.sequences([listening.transcript.text.lower(), meant.lower()])

    def _read(self, ids: list[int], backend: Backend) -> list[Floats]:
        read = self._layer, f"{self._layer}.membrane"
        values = backend.feed({"ids": ids}, backend.new_state(), read=read)
        return [values[name][:, :READOUT_NEURONS].astype(np.float32) for name in read]
