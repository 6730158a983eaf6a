"""Analysis, therapy and feedback, with progress kept in the store."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from spikevox_neuro import defaults
from spikevox_neuro.apps.speech.phones import SCORER, Accent
from spikevox_neuro.apps.store.database import Database
from spikevox_neuro.apps.therapy.feedback import assessed, feedback_for
from spikevox_neuro.apps.therapy.options import Wishes
from spikevox_neuro.apps.therapy.records import Records, StoredAnalysis
from spikevox_neuro.apps.therapy.result import Feedback, Therapy
from spikevox_neuro.errors import InputError

if TYPE_CHECKING:
    from spikevox_neuro.apps.audio.voice import Voice
    from spikevox_neuro.apps.speech.analyser import Analyser, Audio
    from spikevox_neuro.apps.speech.comparison import SpeechComparison
    from spikevox_neuro.apps.speech.wav2vec import Precision
    from spikevox_neuro.apps.therapy.therapist import Therapist

_SLOWNESS = 1.25


class _Once[Part]:
    """Made on first use, and only once however many threads ask."""

    def __init__(self, make: Callable[[], Part]) -> None:
        self._make, self._lock = make, threading.Lock()
        self.made: Part | None = None

    def __call__(self) -> Part:
        with self._lock:
            self.made = self.made or self._make()
            return self.made


class Practice:
    """May be shared between threads. Each model loads when it is first needed."""

    def __init__(
        self,
        home: str | Path | None = None,
        scorer: str | Path = SCORER,
        model: str | Path = defaults.MODEL,
        acoustic_model: str | Path | None = None,
        precision: Precision | None = None,
        voice: str | None = None,
    ) -> None:
        def analyser() -> Analyser:
            from spikevox_neuro.apps.speech.analyser import Analyser

            return Analyser(scorer, acoustic_model, precision)

        def therapist() -> Therapist:
            from spikevox_neuro.apps.therapy.therapist import Therapist

            return Therapist(model)

        def speaker() -> Voice:
            from spikevox_neuro.apps.audio.voice import DEFAULT_VOICE, Voice

            return Voice(voice or DEFAULT_VOICE)

        self.analyser, self.therapist, self._voice = (
            _Once(analyser),
            _Once(therapist),
            _Once(speaker),
        )
        self._records = _Once(lambda: Records(Database(home)))
        self._choosing = threading.Lock()

    @property
    def records(self) -> Records:
        return self._records()

    def analyze(
        self,
        audio: Audio,
        text: str | None = None,
        backend: str = "sim",
        *,
        patient_id: str | None = None,
        exercise_id: str | None = None,
        accent: Accent | None = None,
        keep_audio: bool = False,
    ) -> StoredAnalysis:
        """Score and store a recording. An attempt at an exercise takes its text and patient."""
        from spikevox_neuro.apps.audio.decoding import as_wav
        from spikevox_neuro.apps.speech.analyser import samples_of

        exercise = None
        if exercise_id:
            exercise, origin_id = self.records.exercise(exercise_id)
            origin = self.records.analysis(origin_id)
            if text not in (None, "", exercise.text) or patient_id not in (None, origin.patient_id):
                raise InputError("An attempt has its exercise's text and patient; give no other.")
            text, patient_id, accent = exercise.text, origin.patient_id, accent or origin.accent
        usual = self.records.patient(patient_id).accent if patient_id else "rhotic"
        samples = samples_of(audio)
        analysis = self.analyser().analyze(samples, text, backend, accent or usual)
        attempt = (
            (exercise_id, assessed(analysis, exercise).accuracy)
            if exercise and exercise_id
            else None
        )
        kept = as_wav(samples) if keep_audio else None
        return self.records.add_analysis(analysis, patient_id, attempt, kept)

    def therapy(self, analysis_id: str | None = None, wishes: Wishes | None = None) -> Therapy:
        """Exercises for a stored analysis, stored in their turn; without one, nothing is stored."""
        if analysis_id is None:
            return self.therapist().exercises(None, wishes)
        analysis = self.records.analysis(analysis_id)
        with self._choosing:  # two requests that read the same history would repeat each other
            history = self.records.past(analysis.patient_id, analysis_id)
            therapy = self.therapist().exercises(analysis, wishes, history)
            stored = self.records.add_exercises(analysis_id, therapy.exercises)
        return therapy.model_copy(update={"exercises": stored})

    def feedback(self, analysis_id: str) -> Feedback:
        analysis = self.records.analysis(analysis_id)
        exercise = self.records.exercise(analysis.exercise_id)[0] if analysis.exercise_id else None
        return feedback_for(analysis, exercise)

    def compare(
        self, audio: Audio, text: str | None, backends: Sequence[str], accent: Accent = "rhotic"
    ) -> SpeechComparison:
        from spikevox_neuro.apps.speech.comparison import compare_speech

        return compare_speech(self.analyser(), audio, text, backends, accent)

    def speak(self, text: str) -> bytes:
        """A slow spoken example, as a WAV file."""
        from spikevox_neuro.apps.audio.decoding import as_wav
        from spikevox_neuro.apps.speech.prompt import read_prompt

        read_prompt(text)
        return as_wav(self._voice().say(text, _SLOWNESS))

    def warm_up(self) -> None:
        """Load and compile now, so that the first user does not wait."""
        from spikevox_neuro.apps.speech.alignment import compile_searches

        self.analyser().load()
        compile_searches()
        self.therapist().exercises(None, Wishes(count=1, level="hard"))

    def close(self) -> None:
        for part in (self.analyser.made, self.therapist.made):
            if part:
                part.close()
        if self._records.made:
            self.records.database.close()

    def __enter__(self) -> Practice:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
