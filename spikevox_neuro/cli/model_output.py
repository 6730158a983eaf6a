"""What the commands that write a model file share."""

from dataclasses import asdict
from pathlib import Path

import click

from spikevox_neuro.cli import options
from spikevox_neuro.models.model import Model
from spikevox_neuro.reporting.summaries import conversion_summary


def _model_file(context: click.Context, parameter: click.Parameter, path: Path) -> Path:
    if path.suffix.lower() != ".h5":
        raise click.BadParameter("a model file's name ends in .h5.")
    return path


out = click.option(
    "-o",
    "--out",
    type=options.NEW_FILE,
    required=True,
    callback=_model_file,
    help="The .h5 file to write.",
)
baseline = click.option(
    "--baseline", "--twin", metavar="MODEL", help="The dense model that reports compare with."
)


def print_model(model: Model, path: Path, as_json: bool) -> None:
    layers = [asdict(layer) for layer in model.layers]
    config = {"architecture": model.config.architecture, **model.config.model_dump()}
    result = {"path": str(path), "config": config, **model.history, "layers": layers}
    options.print_result(result, [*conversion_summary(model), f"Wrote {path}."], as_json)
