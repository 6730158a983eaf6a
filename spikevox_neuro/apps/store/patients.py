"""Patients, analyses, exercises and attempts, as rows. Results are stored as opaque JSON."""

import secrets
from typing import Any

from spikevox_neuro.apps.store.database import Database, now
from spikevox_neuro.errors import NotFoundError

Row = dict[str, Any]

_BY_ID = {
    "patient": "SELECT id AS patient_id, * FROM patients WHERE id = ?",
    "analysis": """SELECT id AS analysis_id, patient_id, exercise_id, created, result,
        audio IS NOT NULL AS audio_kept
        FROM analyses LEFT JOIN attempts ON attempts.analysis_id = id WHERE id = ?""",
    "kept recording": "SELECT audio FROM analyses WHERE id = ? AND audio IS NOT NULL",
    "exercise": "SELECT * FROM exercises WHERE id = ?",
}


def new_id() -> str:
    return secrets.token_hex(16)


class PatientStore:
    def __init__(self, database: Database) -> None:
        self.database = database

    def find(self, kind: str, key: str) -> Row:
        if not key.isascii() or not (rows := self.database.rows(_BY_ID[kind], key)):
            raise NotFoundError(f"No {kind} has that id.")
        return rows[0]

    def insert_patient(self, name: str, accent: str) -> Row:
        with self.database.writing() as sql:
            key = new_id()
            sql.execute("INSERT INTO patients VALUES (?, ?, ?, ?)", [key, name, accent, now()])
            return self.find("patient", key)

    def insert_analysis(
        self, patient_id: str | None, summary: str, result: str, audio: bytes | None
    ) -> str:
        row = new_id(), patient_id, now(), summary, result, audio
        with self.database.writing() as sql:
            if patient_id:  # who may have been deleted while the recording was scored
                self.find("patient", patient_id)
            sql.execute("INSERT INTO analyses VALUES (?, ?, ?, ?, ?, ?)", row)
        return row[0]

    def insert_attempt(self, analysis_id: str, exercise_id: str, accuracy: float) -> None:
        row = analysis_id, exercise_id, accuracy
        with self.database.writing() as sql:
            self.find("exercise", exercise_id)
            sql.execute("INSERT INTO attempts VALUES (?, ?, ?)", row)

    def insert_exercises(self, analysis_id: str, exercises: list[tuple[Any, str]]) -> None:
        """Each is its id and its JSON."""
        rows = [(key, analysis_id, now(), exercise) for key, exercise in exercises]
        with self.database.writing() as sql:
            self.find("analysis", analysis_id)
            sql.executemany("INSERT INTO exercises VALUES (?, ?, ?, ?)", rows)

    def patient_rows(self) -> list[Row]:
        return self.database.rows("SELECT id AS patient_id, * FROM patients ORDER BY rowid")

    def history_rows(self, patient_id: str) -> list[Row]:
        query = """SELECT id AS analysis_id, created, summary, exercise_id, accuracy FROM analyses
            LEFT JOIN attempts ON attempts.analysis_id = id
            WHERE patient_id = ? ORDER BY analyses.rowid"""
        with self.database.reading():
            self.find("patient", patient_id)
            return self.database.rows(query, patient_id)

    def attempt_rows(self, patient_id: str | None, analysis_id: str | None) -> list[Row]:
        """An exercise with no attempt has one row, whose accuracy is null."""
        query = f"""SELECT exercise, accuracy FROM analyses
            JOIN exercises ON exercises.analysis_id = analyses.id
            LEFT JOIN attempts ON exercise_id = exercises.id
            WHERE analyses.{"patient_id" if patient_id else "id"} = ?
            ORDER BY exercises.rowid, attempts.rowid"""
        return self.database.rows(query, patient_id or analysis_id)

    def delete_patient(self, patient_id: str) -> None:
        with self.database.writing() as sql:
            self.find("patient", patient_id)
            sql.execute("DELETE FROM patients WHERE id = ?", [patient_id])

    def delete_analysis(self, analysis_id: str) -> None:
        """Its exercises go with it, and so do the recordings of attempts at them."""
        with self.database.writing() as sql:
            self.find("analysis", analysis_id)
            sql.execute(
                """WITH RECURSIVE derived(id) AS (VALUES (?) UNION SELECT attempts.analysis_id
                FROM derived JOIN exercises ON exercises.analysis_id = derived.id
                JOIN attempts ON exercise_id = exercises.id)
                DELETE FROM analyses WHERE id IN derived""",
                [analysis_id],
            )
