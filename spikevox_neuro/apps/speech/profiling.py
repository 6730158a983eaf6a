"""The energy of a whole request: a model's profile, and every other part beside it."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from spikevox_neuro.apps.audio.decoding import Audio, samples_of
from spikevox_neuro.apps.speech.analyser import Analyser
from spikevox_neuro.apps.speech.frames import frame_levels
from spikevox_neuro.apps.speech.per_second import SecondOfSpeech, second_of_speech
from spikevox_neuro.apps.speech.result import PartCost
from spikevox_neuro.apps.speech.spiking.front_end import SpikingFrontEnd
from spikevox_neuro.apps.speech.wav2vec import sizes
from spikevox_neuro.data.sequences import InputSequence, Steps
from spikevox_neuro.defaults import HARDWARE, PLACEMENT
from spikevox_neuro.ir.activity import Activity
from spikevox_neuro.models.model import Model
from spikevox_neuro.pipeline.backends import open_backend
from spikevox_neuro.pipeline.counting import counted
from spikevox_neuro.pipeline.profile import profile
from spikevox_neuro.pipeline.profile_result import Profile
from spikevox_neuro.profiles.loader import load_hardware


@dataclass(frozen=True)
class SpeechProfile(Profile):
    """A token is a time step of the acoustic model, if that spikes, and else of the scorer."""

    duration_s: float
    request: list[PartCost]
    """Each part of one whole request, the scorer last."""
    per_second: SecondOfSpeech | None
    """For the spiking front end."""


def profile_speech(
    analyser: Analyser,
    audio: Audio,
    text: str | None = None,
    backend: str | None = None,
    **settings: Any,
) -> SpeechProfile:
    """`settings` are those of `profile`."""
    backend, samples = backend or analyser.pool.default, samples_of(audio)
    utterance = analyser.prepare(samples, text, backend=backend)
    analysis = analyser.score(utterance, backend).analysis
    model, front_end, per_second = analyser.pool.model, analyser.front_end_on(backend), None
    lines = analyser.scorer_of(analyser.pool.model_on(backend)).sequences(utterance)
    if isinstance(front_end, SpikingFrontEnd):
        scorer, scorer_lines = analyser.pool.model_on(backend), lines
        model, lines = front_end.pool.model, [Steps(front_end.spectra(samples))]
        if not model.config.dense:
            per_second = second_of_speech(
                (model, _activity(model, lines)),
                (scorer, _activity(scorer, scorer_lines)),
                {part: count for part, count in utterance.counts.items() if part != model.name},
                sizes.counts(frame_levels(samples)),
                analysis.duration_s,
                load_hardware(settings.get("hardware", HARDWARE)),
                settings.get("placement", PLACEMENT),
                settings.get("streams", 1),
            )
    # Of the file, since neither decoders nor the scorer's features are the same on every machine.
    content = Path(audio).read_bytes() if isinstance(audio, str | Path) else audio
    digest = hashlib.sha256(repr(text).encode() + np.asarray(content).tobytes())
    found = profile(model, lines, backend=backend, **settings)
    found = replace(found, input="the recording", input_sha256=digest.hexdigest())
    return SpeechProfile(
        **vars(found), duration_s=analysis.duration_s, request=analysis.cost, per_second=per_second
    )


def _activity(model: Model, lines: list[InputSequence]) -> Activity:
    with open_backend(model, "sim") as backend:
        return counted(model, backend, lines).activity
