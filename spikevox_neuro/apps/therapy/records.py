"""Patients, analyses, exercises and attempts in the store."""

import base64
import json
import secrets
from collections import defaultdict
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import BaseModel, StringConstraints

from spikevox_neuro.apps.speech.phones import Accent, Category
from spikevox_neuro.apps.speech.result import Analysis, Severity
from spikevox_neuro.apps.store.database import Database
from spikevox_neuro.apps.therapy.planning import Past
from spikevox_neuro.apps.therapy.result import Exercise
from spikevox_neuro.errors import NotFoundError

EXPORT_VERSION = 1


class NewPatient(BaseModel):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
    accent: Accent = "rhotic"


class Patient(NewPatient):
    patient_id: str
    created: str


class Summary(BaseModel):
    backend: str
    prompt: str
    score: float
    severity: Severity
    issues: int
    categories: dict[Category, float | None]
    """The mean score of each category's phones."""


class Entry(Summary):
    """One recording in a patient's history."""

    analysis_id: str
    created: str
    exercise_id: str | None
    accuracy: float | None
    """Of the attempt, if it was one."""


class StoredAnalysis(Analysis):
    analysis_id: str
    patient_id: str | None
    exercise_id: str | None
    created: str
    audio_kept: bool


class Records:
    def __init__(self, database: Database) -> None:
        self.database = database

    def add_patient(self, new: NewPatient) -> Patient:
        patient = Patient(patient_id=_new_id(), created=_now(), **new.model_dump())
        with self.database.writing() as sql:
            values = patient.model_dump()
            sql.execute(
                "INSERT INTO patients VALUES (:patient_id, :name, :accent, :created)", values
            )
        return patient

    def patients(self) -> list[Patient]:
        rows = self._rows("SELECT id AS patient_id, * FROM patients ORDER BY rowid")
        return [Patient(**row) for row in rows]

    def patient(self, patient_id: str) -> Patient:
        query = "SELECT id AS patient_id, * FROM patients WHERE id = ?"
        return Patient(**self._one("patient", query, patient_id))

    def delete_patient(self, patient_id: str) -> None:
        with self.database.writing() as sql:
            self.patient(patient_id)
            sql.execute("DELETE FROM patients WHERE id = ?", [patient_id])

    def add_analysis(
        self,
        analysis: Analysis,
        patient_id: str | None = None,
        attempt: tuple[str, float] | None = None,
        audio: bytes | None = None,
    ) -> StoredAnalysis:
        """`attempt` is the exercise's id and the accuracy."""
        accuracies = {name: found.accuracy for name, found in analysis.categories.items()}
        summary = Summary(
            **{**dict(analysis), "categories": accuracies, "prompt": analysis.prompt[:200]}
        )
        key, now = _new_id(), _now()
        row = key, patient_id, now, summary.model_dump_json(), analysis.model_dump_json(), audio
        with self.database.writing() as sql:
            if patient_id:  # either may have been deleted while the recording was scored
                self.patient(patient_id)
            sql.execute("INSERT INTO analyses VALUES (?, ?, ?, ?, ?, ?)", row)
            if attempt:
                self.exercise(attempt[0])
                sql.execute("INSERT INTO attempts VALUES (?, ?, ?)", [key, *attempt])
        return StoredAnalysis(
            **dict(analysis),
            analysis_id=key,
            patient_id=patient_id,
            exercise_id=attempt[0] if attempt else None,
            created=now,
            audio_kept=audio is not None,
        )

    def analysis(self, analysis_id: str) -> StoredAnalysis:
        query = """SELECT id AS analysis_id, patient_id, exercise_id, created, result,
            audio IS NOT NULL AS audio_kept
            FROM analyses LEFT JOIN attempts ON attempts.analysis_id = id WHERE id = ?"""
        row = self._one("analysis", query, analysis_id)
        return StoredAnalysis(**json.loads(row.pop("result")), **row)

    def audio(self, analysis_id: str) -> bytes:
        query = "SELECT audio FROM analyses WHERE id = ? AND audio IS NOT NULL"
        return bytes(self._one("kept recording", query, analysis_id)["audio"])

    def delete_analysis(self, analysis_id: str) -> None:
        """Its exercises go with it, and so do the recordings of attempts at them."""
        with self.database.writing() as sql:
            self._one("analysis", "SELECT id FROM analyses WHERE id = ?", analysis_id)
            sql.execute(
                """WITH RECURSIVE doomed(id) AS (VALUES (?) UNION SELECT attempts.analysis_id
                FROM doomed JOIN exercises ON exercises.analysis_id = doomed.id
                JOIN attempts ON exercise_id = exercises.id)
                DELETE FROM analyses WHERE id IN doomed""",
                [analysis_id],
            )

    def add_exercises(self, analysis_id: str, exercises: list[Exercise]) -> list[Exercise]:
        stored = [one.model_copy(update={"exercise_id": _new_id()}) for one in exercises]
        rows = [(one.exercise_id, analysis_id, _now(), one.model_dump_json()) for one in stored]
        with self.database.writing() as sql:
            self._one("analysis", "SELECT id FROM analyses WHERE id = ?", analysis_id)
            sql.executemany("INSERT INTO exercises VALUES (?, ?, ?, ?)", rows)
        return stored

    def exercise(self, exercise_id: str) -> tuple[Exercise, str]:
        """The exercise, and the id of the analysis that it was made for."""
        row = self._one("exercise", "SELECT * FROM exercises WHERE id = ?", exercise_id)
        return Exercise.model_validate_json(row["exercise"]), row["analysis_id"]

    def past(self, patient_id: str | None, analysis_id: str | None = None) -> list[Past]:
        """The exercises of a patient, or else of one analysis, oldest first."""
        query = f"""SELECT exercise, accuracy FROM analyses
            JOIN exercises ON exercises.analysis_id = analyses.id
            LEFT JOIN attempts ON exercise_id = exercises.id
            WHERE analyses.{"patient_id" if patient_id else "id"} = ?
            ORDER BY exercises.rowid, attempts.rowid"""
        tried: dict[str, list[float]] = defaultdict(list)
        for row in self._rows(query, patient_id or analysis_id):
            tried[row["exercise"]] += [] if row["accuracy"] is None else [row["accuracy"]]
        return [Past(Exercise.model_validate_json(text), own) for text, own in tried.items()]

    def history(self, patient_id: str) -> list[Entry]:
        query = """SELECT id AS analysis_id, created, summary, exercise_id, accuracy FROM analyses
            LEFT JOIN attempts ON attempts.analysis_id = id
            WHERE patient_id = ? ORDER BY analyses.rowid"""
        with self.database.reading():
            self.patient(patient_id)
            rows = self._rows(query, patient_id)
        return [Entry(**json.loads(row.pop("summary")), **row) for row in rows]

    def export(self, patient_id: str) -> dict[str, Any]:
        """Everything that is stored about a patient, with any kept recordings in base64."""
        with self.database.reading():
            analyses = []
            for entry in self.history(patient_id):
                whole = self.analysis(entry.analysis_id)
                audio = self.audio(entry.analysis_id) if whole.audio_kept else None
                extra = {
                    "accuracy": entry.accuracy,
                    "audio": audio and base64.b64encode(audio).decode(),
                }
                analyses.append(whole.model_dump(mode="json") | extra)
            exercises = [past.exercise.model_dump(mode="json") for past in self.past(patient_id)]
            return {
                "format": "spikevox-patient",
                "version": EXPORT_VERSION,
                "patient": self.patient(patient_id).model_dump(),
                "analyses": analyses,
                "exercises": exercises,
            }

    def _rows(self, query: str, *values: str | None) -> list[dict[str, Any]]:
        with self.database.reading() as sql:
            return [dict(row) for row in sql.execute(query, values)]

    def _one(self, what: str, query: str, key: str) -> dict[str, Any]:
        if not key.isascii() or not (rows := self._rows(query, key)):
            raise NotFoundError(f"No {what} has that id.")
        return rows[0]


def _new_id() -> str:
    return secrets.token_hex(16)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
