"""The endpoints that read and delete what is stored."""

from typing import Any

from fastapi import APIRouter, Response

from spikevox_neuro.apps.therapy.records import Entry, NewPatient, Patient, Records, StoredAnalysis
from spikevox_neuro.server.speech import WAV


def router(records: Records) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["progress"])

    @routes.post("/patients", status_code=201)
    def add_patient(patient: NewPatient) -> Patient:
        """Add someone whose progress is kept."""
        return records.add_patient(patient)

    @routes.get("/patients")
    def patients() -> list[Patient]:
        """Everyone in the store."""
        return records.patients()

    @routes.get("/patients/{patient_id}/history")
    def history(patient_id: str) -> list[Entry]:
        """The scores of each recording, oldest first."""
        return records.history(patient_id)

    @routes.get("/patients/{patient_id}/export")
    def export(patient_id: str) -> dict[str, Any]:
        """Everything stored about a patient."""
        return records.export(patient_id)

    @routes.delete("/patients/{patient_id}", status_code=204)
    def delete_patient(patient_id: str) -> None:
        """Erase a patient with all analyses, exercises, attempts and recordings."""
        records.delete_patient(patient_id)

    @routes.get("/analyses/{analysis_id}")
    def analysis(analysis_id: str) -> StoredAnalysis:
        """A stored analysis."""
        return records.analysis(analysis_id)

    @routes.get("/analyses/{analysis_id}/audio", response_class=Response, responses=WAV)
    def audio(analysis_id: str) -> Response:
        """Its recording, if `keep_audio` was asked for."""
        return Response(records.audio(analysis_id), media_type="audio/wav")

    @routes.delete("/analyses/{analysis_id}", status_code=204)
    def delete_analysis(analysis_id: str) -> None:
        """Erase an analysis with its exercises and the attempts at them."""
        records.delete_analysis(analysis_id)

    return routes
