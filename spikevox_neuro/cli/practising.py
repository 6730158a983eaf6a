"""The commands around practice: `therapy`, `feedback`, `patient` and `serve`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spikevox_neuro.cli import options, speech_options
from spikevox_neuro.errors import InputError, first_problem
from spikevox_neuro.lm import defaults

if TYPE_CHECKING:
    from spikevox_neuro.service.practice import Practice


def _practice(**settings: Any) -> Practice:
    from spikevox_neuro.service.practice import Practice

    return click.get_current_context().with_resource(Practice(**settings))


def _checked(kind: Any, **values: Any) -> Any:
    from pydantic import ValidationError

    try:
        return kind(**values)
    except ValidationError as error:
        raise InputError(f"{first_problem(error)}.") from None


@click.command()
@click.argument("analysis_id", required=False)
@click.option("--category", type=options.choice("r", "s", "th", "l", "cluster", "vowel"))
@click.option("--sound", help='One ARPAbet phone, or a cluster such as "S T".')
@click.option("--level", type=options.choice("easy", "medium", "hard"))
@click.option("--count", default=5)
@click.option("--seed", default=0)
@click.option("--repeat", is_flag=True, help="Allow exercises that were given before.")
@click.option(
    "--backend", type=options.choice(*defaults.BACKENDS), help="[default: the analysis's, or sim]"
)
@speech_options.language_model
@options.json
def therapy(analysis_id: str | None, model: str, as_json: bool, **wishes: Any) -> None:
    """Make exercises for a stored analysis, or for a category or sound."""
    from spikevox_neuro.reporting.document import show
    from spikevox_neuro.reporting.speech import therapy_parts
    from spikevox_neuro.therapy.wishes import Wishes

    result = _practice(model=model).therapy(analysis_id, _checked(Wishes, **wishes))
    if as_json:
        options.print_json(result.model_dump())
    else:
        show(therapy_parts(result))


@click.command()
@click.argument("analysis_id")
@click.option(
    "--diagrams",
    type=options.FOLDER,
    help="A folder for the SVG diagrams.",
)
@options.json
def feedback(analysis_id: str, diagrams: Path | None, as_json: bool) -> None:
    """Give guidance on a stored analysis or attempt."""
    from spikevox_neuro.outputs import FileKind, write_file
    from spikevox_neuro.reporting.document import show
    from spikevox_neuro.reporting.speech import feedback_parts

    result = _practice().feedback(analysis_id)
    if diagrams:
        drawing = FileKind.holding("an SVG drawing", rb"<svg\b")
        for diagram in result.diagrams:
            write_file(diagrams / f"{diagram.sound}.svg", diagram.svg, drawing)
    if as_json:
        options.print_json(result.model_dump())
    else:
        show(feedback_parts(result))


@click.group()
def patient() -> None:
    """Add, list, export and delete the people whose progress is kept."""


@patient.command()
@click.argument("name")
@click.option("--accent", type=options.choice("rhotic", "non-rhotic"), default="rhotic")
def add(**given: str) -> None:
    """Add a patient, and print the id."""
    from spikevox_neuro.service.records import NewPatient

    click.echo(_practice().records.add_patient(_checked(NewPatient, **given)).patient_id)


@patient.command("list")
@options.json
def list_patients(as_json: bool) -> None:
    """List the patients."""
    _print_rows(
        _practice().records.patients(), ["patient_id", "name", "accent", "created"], as_json
    )


@patient.command()
@click.argument("patient_id")
@options.json
def history(patient_id: str, as_json: bool) -> None:
    """Show the scores of a patient's recordings."""
    columns = ["analysis_id", "created", "prompt", "score", "accuracy"]
    _print_rows(_practice().records.history(patient_id), columns, as_json)


@patient.command()
@click.argument("patient_id")
def export(patient_id: str) -> None:
    """Print everything stored about a patient, as JSON."""
    options.print_json(_practice().records.export(patient_id))


@patient.command()
@click.argument("patient_id")
@click.confirmation_option(prompt="Erase this patient and all their results for good?")
def delete(patient_id: str) -> None:
    """Erase a patient with all analyses, exercises, attempts and recordings."""
    _practice().records.delete_patient(patient_id)
    click.echo("Erased.")


def _print_rows(rows: list[Any], columns: list[str], as_json: bool) -> None:
    from spikevox_neuro.reporting.document import Table, show

    values = [row.model_dump() for row in rows]
    if as_json:
        click.echo(json.dumps(values))
    else:
        cells = [["" if row[c] is None else str(row[c]) for c in columns] for row in values]
        show([Table(columns, cells, len(columns))])


@click.command()
@click.option("--host", default="127.0.0.1", help="Any address but loopback needs a token.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000)
@click.option(
    "--token",
    envvar="SPIKEVOX_TOKEN",
    show_envvar=True,
    help="What every API call must send. Prefer the variable: others can list a command's options.",
)
@click.option("--certificate", type=options.FILE, help="A PEM certificate, to serve HTTPS.")
@click.option("--key", type=options.FILE, help="Its private key, if that is in another file.")
@speech_options.analyser
@speech_options.language_model
@click.option("--voice", help="A Piper voice's name or .onnx file, for spoken examples.")
def serve(
    host: str,
    port: int,
    token: str | None,
    certificate: Path | None,
    key: Path | None,
    **models: Any,
) -> None:
    """Serve the REST API and the dashboard."""
    from spikevox_neuro.server import serving

    serving.serve(
        _practice(**models),
        host,
        port,
        token,
        certificate,
        key,
        lambda line: click.echo(line, err=True),
    )
