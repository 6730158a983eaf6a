"""/api/patients: the people whose progress is kept."""

from typing import Any

from fastapi import APIRouter

from spikevox_neuro.apps.therapy.records import Entry, NewPatient, Patient, Records


def router(records: Records) -> APIRouter:
    routes = APIRouter(prefix="/api/patients", tags=["progress"])

    @routes.post("", status_code=201)
    def add_patient(patient: NewPatient) -> Patient:
        """Add someone whose progress is kept."""
        return records.add_patient(patient)

    @routes.get("")
    def patients() -> list[Patient]:
        """Everyone in the store."""
        return records.patients()

    @routes.get("/{patient_id}/history")
    def history(patient_id: str) -> list[Entry]:
        """The scores of each recording, oldest first."""
        return records.history(patient_id)

    @routes.get("/{patient_id}/export")
    def export(patient_id: str) -> dict[str, Any]:
        """Everything stored about a patient."""
        return records.export(patient_id)

    @routes.delete("/{patient_id}", status_code=204)
    def delete_patient(patient_id: str) -> None:
        """Erase a patient with all analyses, exercises, attempts and recordings."""
        records.delete_patient(patient_id)

    return routes
