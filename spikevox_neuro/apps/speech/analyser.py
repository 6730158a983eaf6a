"""The one way from a recording to an analysis."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import get_args

import torch

from spikevox_neuro.apps.audio.decoding import Samples, checked, decode
from spikevox_neuro.apps.audio.manifest import GivenWord
from spikevox_neuro.apps.speech import cost, refusals
from spikevox_neuro.apps.speech.assembly import assemble
from spikevox_neuro.apps.speech.fluency import FluencyModel, fluency_of
from spikevox_neuro.apps.speech.frames import Frames, frames_of
from spikevox_neuro.apps.speech.heads import PhoneHeads
from spikevox_neuro.apps.speech.listening import Listening, Prompt, listen
from spikevox_neuro.apps.speech.literal import LiteralScorer
from spikevox_neuro.apps.speech.phones import SCORER, Accent
from spikevox_neuro.apps.speech.result import Analysis
from spikevox_neuro.apps.speech.scoring import Scorer, TrainedScorer, Verdict
from spikevox_neuro.apps.speech.wav2vec import Precision, Wav2Vec
from spikevox_neuro.defaults import BUNDLED
from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.activity import Activity
from spikevox_neuro.ir.counts import Count
from spikevox_neuro.models.loading import load_model
from spikevox_neuro.models.model import Model
from spikevox_neuro.pipeline.convert import converted
from spikevox_neuro.simulators.pool import BackendPool

HEADS_FILE, FLUENCY_FILE = "phone-heads.safetensors", "fluency.json"

Audio = str | Path | bytes | Samples
"""A file, its bytes, or mono samples at 16 kHz."""


@dataclass(frozen=True)
class Judgement:
    analysis: Analysis
    verdict: Verdict
    activity: Activity


class Analyser:
    """Loads each model once, and may be shared between threads. Close it to end Lava's workers."""

    def __init__(
        self,
        scorer: str | Path | Model = SCORER,
        acoustic_model: str | Path | None = None,
        precision: Precision | None = None,
    ) -> None:
        """`acoustic_model` is a folder that holds wav2vec 2.0, which is otherwise downloaded."""
        self.pool = BackendPool(
            converted(scorer if isinstance(scorer, Model) else load_model(scorer))
        )
        model, self._scorers = self.pool.model, dict[str, Scorer]()
        folder = acoustic_model or os.environ.get("SPIKEVOX_ACOUSTIC_MODEL")
        self._acoustic = Path(folder) if folder else None, precision
        heads, first = _companion(model, HEADS_FILE), self.scorer_of(model)
        if isinstance(first, TrainedScorer) and first.parameters.heads_sha256 != sha256(heads):
            raise InputError(f"{model.name} needs the {HEADS_FILE} it was trained with beside it.")
        self._heads = PhoneHeads.load(heads)
        self._fluency = FluencyModel.load(_companion(model, FLUENCY_FILE))

    @cached_property
    def wav2vec(self) -> Wav2Vec:
        return Wav2Vec(*self._acoustic)

    def load(self, backend: str = "sim") -> None:
        """Load and start now what the first analysis on this backend would."""
        with self.pool.using(backend):
            self.wav2vec  # noqa: B018

    def analyze(
        self,
        audio: Audio,
        text: str | None = None,
        backend: str = "sim",
        accent: Accent = "rhotic",
        words: Sequence[GivenWord] | None = None,
    ) -> Analysis:
        """Score a recording against `text`, or else against its own transcript."""
        return self.judge(self.listen(audio, text, accent, words), backend).analysis

    def listen(
        self,
        audio: Audio,
        text: str | None = None,
        accent: Accent = "rhotic",
        words: Sequence[GivenWord] | None = None,
    ) -> Listening:
        """The part of an analysis that all backends share."""
        if accent not in get_args(Accent):
            raise InputError(f"The accent is {' or '.join(get_args(Accent))}, not {accent}.")
        prompt = Prompt.of(text, accent, words)
        samples = samples_of(audio)
        refusals.require_sound(samples)
        return self.listen_to(frames_of(self.wav2vec, samples), prompt, accent)

    def listen_to(self, frames: Frames, prompt: Prompt | None, accent: Accent) -> Listening:
        """`listen`, for a recording that wav2vec 2.0 has already heard."""
        return listen(self._heads, frames, self.wav2vec.letters, prompt, accent)

    def judge(self, listening: Listening, backend: str = "sim") -> Judgement:
        with self.pool.using(backend) as running:
            model = self.pool.model_on(backend)
            verdict = self.scorer_of(model)(listening, running)
            activity = running.take_activity()
        weights = sum(m.weight.numel() for m in self._heads.modules() if type(m) is torch.nn.Linear)
        spent = [
            cost.spent("wav2vec 2.0", cost.acoustic_count(listening.heard_frames)),
            cost.spent("phone heads", Count(macs=weights * len(listening.timing.level))),
            cost.spent_by(model, activity),
        ]
        fluency = fluency_of(listening, self._fluency)
        analysis = assemble(listening, verdict, fluency, backend, model.name, spent)
        return Judgement(analysis, verdict, activity)

    def close(self) -> None:
        self.pool.close()

    def __enter__(self) -> Analyser:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def scorer_of(self, model: Model) -> Scorer:
        if model.name not in self._scorers:
            kind = LiteralScorer if model.reads_tokens else TrainedScorer
            self._scorers[model.name] = kind(model)
        return self._scorers[model.name]


def _companion(model: Model, name: str) -> Path:
    """The file that was rebuilt with a scorer, or else the bundled one."""
    beside = model.path.with_name(name) if model.path else None
    return beside if beside and beside.exists() else BUNDLED / name


def samples_of(audio: Audio) -> Samples:
    if isinstance(audio, str | Path | bytes):
        return decode(Path(audio) if isinstance(audio, str) else audio)
    return checked(audio)


def sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""
