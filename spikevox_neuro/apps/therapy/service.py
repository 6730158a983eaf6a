"""Analysis, therapy and feedback, with progress kept in the store."""

from pathlib import Path
from threading import Condition, Lock
from typing import TYPE_CHECKING

from cachetools import cached

from spikevox_neuro import defaults
from spikevox_neuro.apps.audio.decoding import Audio, as_wav, samples_of
from spikevox_neuro.apps.audio.voice import DEFAULT_VOICE, Voice
from spikevox_neuro.apps.speech.phones import Accent, FrontEndName
from spikevox_neuro.apps.speech.prompt import read_prompt
from spikevox_neuro.apps.store.database import Database
from spikevox_neuro.apps.therapy.attempts import assess_attempt
from spikevox_neuro.apps.therapy.examples import spoken_example
from spikevox_neuro.apps.therapy.feedback import feedback_for
from spikevox_neuro.apps.therapy.options import ExerciseOptions
from spikevox_neuro.apps.therapy.records import Records, StoredAnalysis
from spikevox_neuro.apps.therapy.result import Feedback, Therapy
from spikevox_neuro.errors import InputError

if TYPE_CHECKING:
    from spikevox_neuro.apps.speech.analyser import Analyser
    from spikevox_neuro.apps.speech.wav2vec.sizes import Precision
    from spikevox_neuro.apps.therapy.therapist import Therapist


class Practice:
    """May be shared between threads. Each model loads when it is first needed."""

    def __init__(
        self,
        home: str | Path | None = None,
        scorer: str | Path | None = None,
        model: str | Path = defaults.MODEL,
        acoustic_model: str | Path | None = None,
        precision: Precision | None = None,
        voice: str | None = None,
        front_end: FrontEndName | None = None,
    ) -> None:
        """`front_end` is the default one. `scorer` replaces the bundled one of its front end."""

        # With a condition, threads that ask at the same time wait for one load.
        @cached({}, condition=Condition())
        def analyser(other: FrontEndName | None) -> Analyser:
            from spikevox_neuro.apps.speech.analyser import Analyser

            return Analyser(
                None if other else scorer, acoustic_model, precision, other or front_end
            )

        @cached({}, condition=Condition())
        def therapist() -> Therapist:
            from spikevox_neuro.apps.therapy.therapist import Therapist

            return Therapist(model)

        voice = voice or DEFAULT_VOICE
        self._analyser, self.therapist = analyser, therapist
        self._voice = cached({}, condition=Condition())(lambda: Voice(voice))
        self._database = cached({}, condition=Condition())(lambda: Database(home))
        self._choosing = Lock()

    def analyser(self, front_end: FrontEndName | None = None) -> Analyser:
        usual = self._analyser(None)
        return usual if front_end in (None, usual.front_end) else self._analyser(front_end)

    @property
    def records(self) -> Records:
        return Records(self._database())

    def analyze(
        self,
        audio: Audio,
        text: str | None = None,
        backend: str = "sim",
        *,
        patient_id: str | None = None,
        exercise_id: str | None = None,
        accent: Accent | None = None,
        keep_audio: bool | None = None,
        guests_expire: bool = False,
        front_end: FrontEndName | None = None,
    ) -> StoredAnalysis:
        """Score and store a recording. An attempt at an exercise takes its text and patient.

        `accent` and `keep_audio` default to the patient's settings, and an attempt's `front_end`
        to that of the analysis that its exercise was made for.
        """
        exercise = None
        if exercise_id:
            exercise, origin_id = self.records.exercise(exercise_id)
            origin = self.records.analysis(origin_id)
            if text not in (None, "", exercise.text) or patient_id not in (None, origin.patient_id):
                raise InputError("An attempt has its exercise's text and patient; give no other.")
            text, patient_id, accent = exercise.text, origin.patient_id, accent or origin.accent
            front_end = front_end or origin.front_end
        patient = self.records.patient(patient_id) if patient_id else None
        default_accent = patient.accent if patient else "rhotic"
        samples = samples_of(audio)
        analysis = self.analyser(front_end).analyze(
            samples, text, backend, accent or default_accent
        )
        attempt = assess_attempt(analysis, exercise) if exercise else None
        if keep_audio is None and patient_id:  # read again: consent may have been withdrawn since
            keep_audio = self.records.patient(patient_id).keep_audio
        kept, expires = as_wav(samples) if keep_audio else None, guests_expire and not patient
        return self.records.add_analysis(analysis, patient_id, attempt, kept, expires)

    def therapy(
        self, analysis_id: str | None = None, options: ExerciseOptions | None = None
    ) -> Therapy:
        """Make and store exercises for a stored analysis. Without one, nothing is stored."""
        if analysis_id is None:
            return self.therapist().exercises(None, options)
        analysis = self.records.analysis(analysis_id)
        options = options or ExerciseOptions()
        if analysis.patient_id and not options.accent and analysis.accent == "rhotic":
            accent = self.records.patient(analysis.patient_id).accent  # it may have changed since
            options = options.model_copy(update={"accent": accent})
        with self._choosing:  # two requests that read the same history would repeat each other
            history = self.records.past(analysis.patient_id, analysis_id)
            therapy = self.therapist().exercises(analysis, options, history)
            stored = self.records.add_exercises(analysis_id, therapy.exercises)
        return therapy.model_copy(update={"exercises": stored})

    def feedback(self, analysis_id: str) -> Feedback:
        analysis = self.records.analysis(analysis_id)
        exercise = self.records.exercise(analysis.exercise_id)[0] if analysis.exercise_id else None
        return feedback_for(analysis, exercise)

    def speak(self, text: str) -> bytes:
        """A slow spoken example, as a WAV file."""
        read_prompt(text)  # refuses a text that cannot be pronounced
        return spoken_example(text, self._voice(), self.analyser())

    def warm_up(self) -> None:
        """Load and compile now, so that the first user does not wait."""
        from spikevox_neuro.apps.speech.alignment import compile_searches

        self.analyser().load()
        compile_searches()
        self.therapist().exercises(None, ExerciseOptions(count=1, level="hard"))

    def close(self) -> None:
        for loader in (self._analyser, self.therapist, self._database):
            for loaded in loader.cache.values():
                loaded.close()

    def __enter__(self) -> Practice:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
