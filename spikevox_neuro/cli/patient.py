"""`patient`: the people whose progress is kept."""

import json
from typing import Any

import click

from spikevox_neuro import api
from spikevox_neuro.cli import options, speech_options
from spikevox_neuro.reporting.document import Table, show


@click.group()
def patient() -> None:
    """Add, list, export and delete the people whose progress is kept."""


@patient.command()
@click.argument("name")
@click.option("--accent", type=options.choice("rhotic", "non-rhotic"), default="rhotic")
def add(**given: str) -> None:
    """Add a patient, and print the id."""
    new = speech_options.checked(api.NewPatient, **given)
    click.echo(speech_options.practice().records.add_patient(new).patient_id)


@patient.command("list")
@options.json
def list_patients(as_json: bool) -> None:
    """List the patients."""
    columns = ["patient_id", "name", "accent", "created"]
    _print_rows(speech_options.practice().records.patients(), columns, as_json)


@patient.command()
@click.argument("patient_id")
@options.json
def history(patient_id: str, as_json: bool) -> None:
    """Show the scores of a patient's recordings."""
    columns = ["analysis_id", "created", "prompt", "score", "accuracy"]
    _print_rows(speech_options.practice().records.history(patient_id), columns, as_json)


@patient.command()
@click.argument("patient_id")
def export(patient_id: str) -> None:
    """Print everything stored about a patient, as JSON."""
    options.print_json(speech_options.practice().records.export(patient_id))


@patient.command()
@click.argument("patient_id")
@click.confirmation_option(prompt="Erase this patient and all their results for good?")
def delete(patient_id: str) -> None:
    """Erase a patient with all analyses, exercises, attempts and recordings."""
    speech_options.practice().records.delete_patient(patient_id)
    click.echo("Erased.")


def _print_rows(rows: list[Any], columns: list[str], as_json: bool) -> None:
    values = [row.model_dump() for row in rows]
    if as_json:
        click.echo(json.dumps(values))
    else:
        cells = [["" if row[c] is None else str(row[c]) for c in columns] for row in values]
        show([Table(columns, cells, len(columns))])
