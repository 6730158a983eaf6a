"""The energy of a whole request: the scorer's profile, and the front end beside it."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from spikevox_neuro.apps.audio.decoding import Audio
from spikevox_neuro.apps.speech.analyser import Analyser
from spikevox_neuro.apps.speech.result import PartCost
from spikevox_neuro.pipeline.profile import profile
from spikevox_neuro.pipeline.profile_result import Profile


@dataclass(frozen=True)
class SpeechProfile(Profile):
    """A token is one time step of the scorer."""

    duration_s: float
    request: list[PartCost]
    """Each part of one whole request, the scorer last."""


def profile_speech(
    analyser: Analyser,
    audio: Audio,
    text: str | None = None,
    backend: str | None = None,
    **settings: Any,
) -> SpeechProfile:
    """`settings` are those of `profile`."""
    utterance, model = analyser.prepare(audio, text), analyser.pool.model
    backend = backend or analyser.pool.default
    analysis = analyser.score(utterance, backend).analysis
    lines = analyser.scorer_of(analyser.pool.model_on(backend)).sequences(utterance)
    # Of the file, since neither decoders nor the scorer's features are the same on every machine.
    content = Path(audio).read_bytes() if isinstance(audio, str | Path) else audio
    digest = hashlib.sha256(repr(text).encode() + np.asarray(content).tobytes())
    found = profile(model, lines, backend=backend, **settings)
    found = replace(found, input="the recording", input_sha256=digest.hexdigest())
    return SpeechProfile(**vars(found), duration_s=analysis.duration_s, request=analysis.cost)
