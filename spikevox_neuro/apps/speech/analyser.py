"""From a recording to an analysis: front end, alignment, features, scorer."""

import os
from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import NamedTuple, Protocol, get_args

from spikevox_neuro.apps.audio.bandwidth import bandwidth_hz
from spikevox_neuro.apps.audio.decoding import RATE, Audio, Samples, samples_of
from spikevox_neuro.apps.audio.manifest import GivenWord
from spikevox_neuro.apps.speech import companions, cost
from spikevox_neuro.apps.speech.assembly import assemble
from spikevox_neuro.apps.speech.evidence import Acoustics, evidence_for
from spikevox_neuro.apps.speech.fluency import FluencyModel, fluency_of
from spikevox_neuro.apps.speech.frames import HOP
from spikevox_neuro.apps.speech.front_ends import bundled_scorer
from spikevox_neuro.apps.speech.literal_scorer import LiteralScorer
from spikevox_neuro.apps.speech.phones import SCORERS, Accent, FrontEndName
from spikevox_neuro.apps.speech.prompt import Prompt
from spikevox_neuro.apps.speech.result import Analysis
from spikevox_neuro.apps.speech.scoring import PhoneScores, TrainedScorer
from spikevox_neuro.apps.speech.spiking.front_end import SpikingFrontEnd
from spikevox_neuro.apps.speech.utterance import PreparedUtterance, align_speech
from spikevox_neuro.apps.speech.validation import require_sound
from spikevox_neuro.apps.speech.variants import are_sounds
from spikevox_neuro.apps.speech.wav2vec.sizes import Precision
from spikevox_neuro.errors import InputError
from spikevox_neuro.ir.counts import Count
from spikevox_neuro.models.loading import load_model
from spikevox_neuro.models.model import Model
from spikevox_neuro.pipeline.convert import converted
from spikevox_neuro.simulators.pool import BackendPool

_CHECKS = Count(multiplies=6.5, adds=17)
"""For each sample: its frame's level, twice, and its share of the FFT that finds the bandwidth."""


class FrontEnd(Protocol):
    def __call__(self, samples: Samples) -> Acoustics: ...

    def load(self) -> None:
        """Do now what the first call would."""

    def close(self) -> None: ...


class Scored(NamedTuple):
    analysis: Analysis
    output: PhoneScores


class Analyser:
    """Loads each model once, and may be shared between threads. Close it to end Lava's workers."""

    def __init__(
        self,
        scorer: str | Path | Model | None = None,
        acoustic_model: str | Path | None = None,
        precision: Precision | None = None,
        front_end: FrontEndName | None = None,
    ) -> None:
        """`acoustic_model` is a folder that holds wav2vec 2.0, which is otherwise downloaded.

        The scorer defaults to the bundled one for `front_end`, and the front end to the scorer's.
        """
        if front_end not in (None, *SCORERS):
            raise InputError(f"The front end is {' or '.join(SCORERS)}, not {front_end}.")
        scorer = scorer or bundled_scorer(front_end)
        model = converted(scorer if isinstance(scorer, Model) else load_model(scorer))
        self.pool, self._scorers = BackendPool(model), dict[str, TrainedScorer | LiteralScorer]()
        self.scorer_of(model)
        self.front_end = companions.front_end_of(model)
        if front_end not in (None, self.front_end):
            raise InputError(
                f"{model.name} is for the front end {self.front_end}, not {front_end}."
            )
        folder = acoustic_model or os.environ.get("SPIKEVOX_ACOUSTIC_MODEL")
        self._wav2vec = Path(folder) if folder else None, precision
        self._files, self._opening = dict[str, tuple[Path, str]](), Lock()
        self._front_ends = dict[tuple[str, str], FrontEnd]()
        self._acoustic_file(self.pool.default)
        self._fluency = FluencyModel.load(companions.fluency_file(model))

    def front_end_on(self, backend: str = "sim") -> FrontEnd:
        """The spiking one runs on the backend. Backends with the same phone heads share theirs."""
        path, digest = self._acoustic_file(backend)
        key = digest, backend if self.front_end == "spiking" else ""
        with self._opening:
            if key in self._front_ends:
                return self._front_ends[key]
            if self.front_end == "spiking":
                self._front_ends[key] = SpikingFrontEnd(load_model(path), backend)
            else:
                from spikevox_neuro.apps.speech.wav2vec.front_end import Wav2VecFrontEnd

                self._front_ends[key] = Wav2VecFrontEnd(path, *self._wav2vec)
            return self._front_ends[key]

    def _acoustic_file(self, backend: str) -> tuple[Path, str]:
        if backend not in self._files:
            path = companions.acoustic_file(self.pool.model_on(backend))
            self._files[backend] = path, companions.sha256(path)
        return self._files[backend]

    def load(self, backend: str = "sim") -> None:
        """Load and start now what the first analysis on this backend would."""
        with self.pool.using(backend):
            self.front_end_on(backend).load()

    def analyze(
        self,
        audio: Audio,
        text: str | None = None,
        backend: str = "sim",
        accent: Accent = "rhotic",
        words: Sequence[GivenWord] | None = None,
    ) -> Analysis:
        """Score a recording against `text`, or else against its own transcript."""
        return self.score(self.prepare(audio, text, accent, words, backend), backend).analysis

    def prepare(
        self,
        audio: Audio,
        text: str | None = None,
        accent: Accent = "rhotic",
        words: Sequence[GivenWord] | None = None,
        backend: str = "sim",
    ) -> PreparedUtterance:
        """An analysis up to the scorer."""
        if accent not in get_args(Accent):
            raise InputError(f"The accent is {' or '.join(get_args(Accent))}, not {accent}.")
        prompt, samples = Prompt.of(text, accent, words), samples_of(audio)
        require_sound(samples, held=prompt is not None and are_sounds(prompt))
        acoustics = self.front_end_on(backend)(samples)
        return self.utterance(acoustics, prompt, accent, bandwidth_hz(samples), backend)

    def utterance(
        self,
        acoustics: Acoustics,
        prompt: Prompt | None,
        accent: Accent,
        bandwidth: int = RATE // 2,
        backend: str = "sim",
    ) -> PreparedUtterance:
        """The rest of `prepare`, after the front end."""
        with cost.counting() as counts:
            cost.add("level and bandwidth", _CHECKS * (HOP * len(acoustics.level)))
            speech = align_speech(acoustics, prompt, accent, bandwidth)
            evidence = evidence_for(acoustics, speech.alignment, accent, speech.is_narrow)
            fluency = fluency_of(speech, self._fluency)
        return PreparedUtterance(
            **vars(speech),
            evidence=evidence,
            fluency=fluency,
            counts=acoustics.counts | counts,
            front_end=self.front_end,
            heard_by=self._acoustic_file(backend)[1],
        )

    def score(self, utterance: PreparedUtterance, backend: str = "sim") -> Scored:
        if utterance.heard_by != self._acoustic_file(backend)[1]:
            raise InputError(f"The scorer on {backend} has its own front end; prepare for that.")
        with self.pool.using(backend) as running:
            model = self.pool.model_on(backend)
            output = self.scorer_of(model)(utterance, running)
            activity = running.take_activity()
        spent = cost.model_cost(model, activity)
        return Scored(assemble(utterance, output, backend, spent), output)

    def scorer_of(self, model: Model) -> TrainedScorer | LiteralScorer:
        if model.name not in self._scorers:
            kind = LiteralScorer if model.reads_tokens else TrainedScorer
            self._scorers[model.name] = kind(model)
        return self._scorers[model.name]

    def close(self) -> None:
        self.pool.close()
        for front_end in self._front_ends.values():
            front_end.close()

    def __enter__(self) -> Analyser:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
