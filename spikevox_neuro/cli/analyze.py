"""`analyze`: a score for each sound of a recording."""

import json
from pathlib import Path
from typing import Any

import click

from spikevox_neuro import api
from spikevox_neuro.apps.audio.decoding import decode
from spikevox_neuro.cli import options, speech_options
from spikevox_neuro.errors import InputError
from spikevox_neuro.reporting.document import printable


@click.command()
@click.argument("audio", type=options.FILE, required=False)
@click.option(
    "--text", help="The prompt. Without it the recording is scored against its transcript."
)
@speech_options.manifest
@click.option("--backend", type=options.BACKEND, default="sim")
@speech_options.accent
@speech_options.analyser
@click.option("--save", is_flag=True, help="Store the analysis, for `therapy` and `feedback`.")
@click.option("--patient", "patient_id", help="Store it in this patient's history.")
@click.option("--exercise", "exercise_id", help="Store it as an attempt at this exercise.")
@click.option("--keep-audio", is_flag=True, help="Store the recording with it.")
@options.json
def analyze(
    audio: Path | None,
    text: str | None,
    manifest: Path | None,
    backend: str,
    accent: Any,
    front_end: Any,
    scorer: str | None,
    acoustic_model: Path | None,
    precision: Any,
    save: bool,
    as_json: bool,
    **storing: Any,
) -> None:
    """Score each sound of a recording."""
    stored = save or any(storing.values())
    if bool(audio) == bool(manifest):
        raise InputError("Give one recording, or --manifest.")
    if manifest and (text or stored):
        raise InputError("A manifest's rows bring their own text, and are not stored.")

    samples = decode(audio) if audio else None  # a wrong file is refused before any model loads
    models = {"acoustic_model": acoustic_model, "precision": precision, "front_end": front_end}
    with api.Practice(None, scorer, **models) as practice:
        if samples is None:
            assert manifest is not None
            _batch(practice.analyser(), manifest, backend, accent or "rhotic", as_json)
        elif stored:
            result = practice.analyze(
                samples, text, backend, accent=accent, front_end=front_end, **storing
            )
            _print(result, as_json)
            click.echo(f"Stored as {result.analysis_id}.", err=True)
        else:
            _print(practice.analyser().analyze(samples, text, backend, accent or "rhotic"), as_json)


def _print(analysis: api.Analysis, as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(analysis.model_dump()))
    else:
        from spikevox_neuro.apps.speech.terminal import show_analysis

        show_analysis(analysis)


def _batch(
    analyser: api.Analyser, manifest: Path, backend: str, accent: Any, as_json: bool
) -> None:
    rows = failed = 0
    for row in api.analyze_manifest(analyser, manifest, backend, accent):
        rows, failed = rows + 1, failed + (row.analysis is None)
        place = {"line": row.line, "audio": row.audio} | ({"note": row.note} if row.note else {})
        if as_json:
            outcome = row.analysis.model_dump() if row.analysis else {"error": row.error}
            click.echo(json.dumps(place | outcome))
        elif found := row.analysis:
            summary = f"{found.score:.0f}, {found.issues} flagged, {found.severity}"
            summary += "" if found.prompted else ", but without a prompt it finds little"
            summary += "".join(f". {n.text[:-1]}" for n in found.notes if n.kind != "unprompted")
            click.echo(printable(f"{row.audio}: {summary}" + f". {row.note}" * bool(row.note)))
        else:
            click.echo(printable(f"{row.audio or manifest}: {row.error}"))
    if failed == rows:
        raise InputError(f"No row of {manifest} could be scored.")
    click.echo(f"Scored {rows - failed:,} of {rows:,} recordings.", err=True)
