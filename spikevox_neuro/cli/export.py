"""`export`: a graph in another tool's format."""

from pathlib import Path
from typing import Any

import click

from spikevox_neuro.cli import options
from spikevox_neuro.converters.exporters.nir import NIR_FILE, export_nir
from spikevox_neuro.errors import InputError
from spikevox_neuro.models.loading import is_nir
from spikevox_neuro.pipeline.convert import converted
from spikevox_neuro.reporting.document import Part
from spikevox_neuro.reporting.profile import reason_table


@click.command()
@options.model
@click.option("-o", "--out", type=options.NEW_FILE, required=True, help="The .nir file to write.")
@options.network
@click.option("--partial", is_flag=True, help="Leave out the ops that NIR cannot express.")
@options.json
def export(out: Path, partial: bool, as_json: bool, **settings: Any) -> None:
    """Write a model's integer graph as NIR, with a time step of --dt seconds."""
    if not is_nir(out):
        raise InputError("A NIR file's name ends in .nir.")
    options.check_outputs("out", NIR_FILE)
    dt = settings["dt"] if is_nir(settings["source"]) else settings.pop("dt")
    model, _, _ = options.opened(settings)
    result = export_nir(converted(model).require_graph(), out, 1.0 if dt is None else dt, partial)
    left_out: list[Part] = [reason_table("Left out", result.left_out)] if result.left_out else []
    wrote = f"Wrote {result.nodes:,} nodes to {out}, for time steps of {result.dt:g} s."
    options.print_result(result, [*left_out, wrote], as_json)
