"""/api/speech-analyze, with the therapy, feedback, comparison and synthesis routes beside it."""

from collections.abc import Callable
from typing import Annotated, Any

from anyio import CapacityLimiter
from anyio.to_thread import run_sync
from fastapi import APIRouter, Form, Response, UploadFile
from pydantic import BaseModel, Field

from spikevox_neuro.apps.speech.comparison import SpeechComparison, compare_speech
from spikevox_neuro.apps.speech.front_ends import is_compared_alone
from spikevox_neuro.apps.speech.phones import Accent, FrontEndName
from spikevox_neuro.apps.therapy.options import BackendName, ExerciseOptions
from spikevox_neuro.apps.therapy.records import StoredAnalysis
from spikevox_neuro.apps.therapy.result import Feedback, Therapy
from spikevox_neuro.apps.therapy.service import Practice
from spikevox_neuro.server.access import Caller
from spikevox_neuro.simulators.registry import backends_in

WAV: dict[int | str, dict[str, Any]] = {200: {"content": {"audio/wav": {}}}}

_MODEL_THREADS = 2
"""One analysis uses every core; the second thread lets short requests pass a long one."""


class ForAnalysis(BaseModel):
    analysis_id: str


class TherapyRequest(ExerciseOptions, ForAnalysis):
    pass


class Spoken(BaseModel):
    text: str = Field(min_length=1, max_length=300)


def router(practice: Practice) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["speech"])
    limiter = CapacityLimiter(_MODEL_THREADS)

    async def on_worker[Result](work: Callable[[], Result]) -> Result:
        return await run_sync(work, limiter=limiter)

    @routes.post("/speech-analyze")
    async def analyze(
        caller: Caller,
        audio: UploadFile,
        text: Annotated[str | None, Form()] = None,
        backend: Annotated[BackendName, Form()] = "sim",
        patient_id: Annotated[str | None, Form()] = None,
        exercise_id: Annotated[str | None, Form()] = None,
        accent: Annotated[Accent | None, Form()] = None,
        keep_audio: Annotated[bool | None, Form()] = None,
        front_end: Annotated[FrontEndName | None, Form()] = None,
    ) -> StoredAnalysis:
        """Score a recording against `text`, an exercise, or else its own transcript.

        `accent` and `keep_audio` default to the patient's settings. Without a patient, the result
        is erased after 24 hours.
        """

        def work() -> StoredAnalysis:
            if patient_id:
                caller.require_patient(patient_id)
            if exercise_id:
                caller.require_owner("exercise", exercise_id)
            return practice.analyze(
                audio.file.read(),
                text,
                backend,
                patient_id=patient_id,
                exercise_id=exercise_id,
                accent=accent,
                keep_audio=keep_audio,
                guests_expire=True,
                front_end=front_end,
            )

        return await on_worker(work)

    @routes.post("/generate-therapy")
    async def generate_therapy(caller: Caller, request: TherapyRequest) -> Therapy:
        """Exercises for an analysis that do not repeat the patient's earlier ones."""
        await run_sync(caller.require_owner, "analysis", request.analysis_id)
        return await on_worker(lambda: practice.therapy(request.analysis_id, request))

    @routes.post("/feedback")
    def feedback(caller: Caller, request: ForAnalysis) -> Feedback:
        """Guidance, diagrams and tips; for an attempt at an exercise, also its accuracy."""
        caller.require_owner("analysis", request.analysis_id)
        return practice.feedback(request.analysis_id)

    @routes.post("/compare")
    async def compare(
        audio: UploadFile,
        text: Annotated[str | None, Form()] = None,
        backends: Annotated[str, Form(max_length=40)] = "sim,cpu,dense",
        accent: Annotated[Accent, Form()] = "rhotic",
        front_end: Annotated[FrontEndName | None, Form()] = None,
    ) -> SpeechComparison:
        """One recording on several backends and front ends. Nothing is stored."""

        def work() -> SpeechComparison:
            analyser, names = practice.analyser(front_end), backends_in(backends)
            alone = is_compared_alone(analyser.front_end)
            other = None if alone else practice.analyser("spiking")
            return compare_speech(analyser, audio.file.read(), text, names, accent, other=other)

        return await on_worker(work)

    @routes.post("/speak", response_class=Response, responses=WAV)
    async def speak(request: Spoken) -> Response:
        """A spoken example. It needs the `voice` extra."""
        wav = await on_worker(lambda: practice.speak(request.text))
        return Response(wav, media_type="audio/wav")

    return routes
