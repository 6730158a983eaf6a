"""An acoustic model on one backend, as a front end."""

import numpy as np
from scipy.special import log_softmax

from spikevox_neuro.apps.audio.decoding import RATE, Samples
from spikevox_neuro.apps.speech.cost import model_count
from spikevox_neuro.apps.speech.embeddings import Embeddings, PhoneStatistics
from spikevox_neuro.apps.speech.evidence import Acoustics
from spikevox_neuro.apps.speech.frames import FIELD, HOP, Floats, frame_levels
from spikevox_neuro.apps.speech.spiking.filter_bank import FilterBank, step_count
from spikevox_neuro.apps.speech.transcript import PhoneTranscript
from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.counts import Count
from spikevox_neuro.models.families.acoustic import EMBEDDING, FRAMES_A_STEP, LABELS, AcousticConfig
from spikevox_neuro.models.model import Model
from spikevox_neuro.simulators.backend import Backend
from spikevox_neuro.simulators.pool import BackendPool

STEP = HOP * FRAMES_A_STEP
"""Samples."""
_PIECE = 60 * RATE
_SOFTMAX = Count(adds=3 * LABELS, lookups=LABELS + 1)


class AcousticStream:
    """One recording, in pieces of any length. Each call returns the frames that are now known."""

    def __init__(self, model: Model, backend: Backend) -> None:
        if not isinstance(model.config, AcousticConfig):
            raise InputError(f"{model.name} is not an acoustic model.")
        self._config, self._backend, self._state = model.config, backend, backend.new_state()
        self._bank, self._samples, self._frames = FilterBank(), 0, 0

    def feed(self, samples: Samples) -> tuple[Floats, Floats]:
        """Logits [frame, label] and embeddings [frame, channel]."""
        self._samples += len(samples)
        return self._advance(samples)

    def finish(self) -> tuple[Floats, Floats]:
        """The last frames, for which the model is shown silence to look ahead into."""
        return self._advance(_silence(self._config))

    def _advance(self, samples: Samples) -> tuple[Floats, Floats]:
        late, width = max(0, self._config.layers - self._state.steps), self._config.width
        if not len(spectra := self._bank(samples)):
            return np.zeros((0, LABELS), np.float32), np.zeros((0, width), np.float32)
        found = self._backend.feed({"spectra": spectra}, self._state, read=["logits", EMBEDDING])
        due = max(0, (self._samples - FIELD) // HOP + 1) - self._frames
        logits = found["logits"][late:].reshape(-1, LABELS)[:due]
        embeddings = np.repeat(found[EMBEDDING][late:], FRAMES_A_STEP, axis=0)[:due]
        self._frames += len(logits)
        return logits.astype(np.float32), embeddings.astype(np.float32)


class SpikingFrontEnd:
    def __init__(self, model: Model, backend: str) -> None:
        assert isinstance(model.config, AcousticConfig)
        self.pool, self._backend, self._config = BackendPool(model), backend, model.config
        arrays = {name: np.array(own, np.float32) for name, own in model.config.statistics.items()}
        self._statistics = PhoneStatistics(**arrays)

    def __call__(self, samples: Samples) -> Acoustics:
        model = self.pool.model
        with self.pool.using(self._backend) as backend:
            stream = AcousticStream(model, backend)
            pieces = np.split(samples, range(_PIECE, len(samples), _PIECE))
            found = [*map(stream.feed, pieces), stream.finish()]
            activity = backend.take_activity()
        logits, embeddings = map(np.concatenate, zip(*found, strict=True))
        log_p = log_softmax(logits, axis=1)
        return Acoustics(
            log_p=log_p[:, None],
            level=frame_levels(samples),
            transcript=PhoneTranscript.decoded(log_p),
            embeddings=Embeddings(embeddings[:, None]),
            statistics=self._statistics,
            counts={
                "filter bank": step_count() * activity.steps,
                model.name: model_count(model, activity),
                "posteriors": _SOFTMAX * len(log_p),
            },
        )

    def spectra(self, samples: Samples) -> Floats:
        """What the model is fed for a whole recording."""
        return FilterBank()(np.append(samples, _silence(self._config)))

    def load(self) -> None:
        with self.pool.using(self._backend):
            pass

    def close(self) -> None:
        self.pool.close()


def _silence(config: AcousticConfig) -> Samples:
    return np.zeros((config.layers + 1) * STEP, np.float32)
