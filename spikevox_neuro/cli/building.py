"""The commands that make a model file: `convert` and `train`."""

import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from spikevox_neuro.cli import options
from spikevox_neuro.errors import InputError, first_problem
from spikevox_neuro.lm import defaults
from spikevox_neuro.training.recipe import Recipe

if TYPE_CHECKING:
    from spikevox_neuro.models.model import Model
    from spikevox_neuro.training.trainer import Update

_REPORT_EVERY_S = 10.0


def _model_file(context: click.Context, parameter: click.Parameter, path: Path) -> Path:
    if path.suffix.lower() != ".h5":
        raise click.BadParameter("a model file's name ends in .h5.")
    return path


_out = click.option(
    "-o",
    "--out",
    type=options.NEW_FILE,
    required=True,
    callback=_model_file,
    help="The .h5 file to write.",
)
_twin = click.option("--twin", metavar="MODEL", help="The dense model that reports compare with.")


@click.command()
@click.argument("source", metavar="CHECKPOINT")
@_out
@options.checkpoint
@click.option(
    "--calibrate",
    type=options.FILE,
    help="Text to calibrate on.  [default: the model's own samples]",
)
@click.option(
    "--coding",
    type=options.choice("graded", "spikes"),
    default="graded",
    help="With spikes, every projection only accumulates.",
)
@click.option(
    "--levels", default=defaults.LEVELS, help="Mean count in spike coding: more spikes, less loss."
)
@click.option(
    "--max-error", default=defaults.MAX_ERROR, help="Refuse a layer with a larger relative error."
)
@click.option(
    "--compact", is_flag=True, help="Keep the matrices only as int8, in a fifth of the space."
)
@_twin
@options.json
def convert(
    source: str,
    out: Path,
    dialect: Any,
    tokenizer: str | None,
    calibrate: Path | None,
    twin: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Convert a checkpoint or a model to the integer graph."""
    from spikevox_neuro.lm import conversion
    from spikevox_neuro.lm.loading import load_model, with_twin
    from spikevox_neuro.lm.sequences import from_text
    from spikevox_neuro.models.storage import MODEL_FILE, save_model

    model = with_twin(options.tell(load_model(source, dialect, tokenizer)), twin)
    options.check_outputs("out", MODEL_FILE, model.path, model.twin)
    model = conversion.convert(
        model, from_text(model, calibrate) if calibrate else None, **settings
    )
    save_model(model, out)
    _print_model(model, out, as_json)


def _recipe_options(command: Callable[..., None]) -> Callable[..., None]:
    for name, field in reversed(Recipe.model_fields.items()):
        many = isinstance(field.default, tuple)
        choices = () if many else get_args(field.annotation)
        command = click.option(
            f"--{name.replace('_', '-')}",
            type=options.choice(*choices) if choices else None,
            default=field.default,
            multiple=many,
            help=field.description,
        )(command)
    return command


@click.command()
@click.argument("text", type=options.FILE)
@_out
@_recipe_options
@click.option("--tokenizer", help="Use this file's or model's tokenizer rather than learn one.")
@click.option("--teacher", metavar="MODEL", help="Distil from this model.")
@click.option("--start-from", metavar="MODEL", help="Go on from this model's weights.")
@_twin
@click.option("--device", help="The torch device.  [default: cuda if there is one, else cpu]")
@options.json
def train(
    text: Path,
    out: Path,
    tokenizer: str | None,
    teacher: str | None,
    start_from: str | None,
    twin: str | None,
    device: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Train a model on a text file. The same command resumes a stopped run."""
    from pydantic import ValidationError

    try:
        recipe = Recipe(**settings)
    except ValidationError as error:
        raise InputError(f"--{first_problem(error).replace('_', '-')}.") from None

    from spikevox_neuro.lm import training
    from spikevox_neuro.lm.loading import load_model, load_tokenizer
    from spikevox_neuro.models.storage import MODEL_FILE

    options.check_outputs("out", MODEL_FILE)
    model = training.train(
        text,
        out,
        recipe,
        tokenizer=load_tokenizer(tokenizer) if tokenizer else None,
        teacher=options.tell(load_model(teacher)) if teacher else None,
        start_from=options.tell(load_model(start_from)) if start_from else None,
        twin=twin,
        device=device,
        report=_Progress(),
    )
    _print_model(model, out, as_json)


class _Progress:
    """A line on standard error every few seconds, which reads as well in a log as on a screen."""

    def __init__(self) -> None:
        self._losses: list[float] = []
        self._last: float | None = None

    def __call__(self, update: Update) -> None:
        self._losses.append(update.loss)
        now = time.monotonic()
        if self._last and now - self._last < _REPORT_EVERY_S and update.done < update.total:
            return
        line = (
            f"update {update.done:,} of {update.total:,}: loss "
            f"{sum(self._losses) / len(self._losses):.3f}"
        )
        if update.rate:
            line += f", {update.rate:.3f} accumulates per synapse"
        if self._last:
            left = (now - self._last) / len(self._losses) * (update.total - update.done)
            line += f", {left / 60:.1f} min left"
        click.echo(line, err=True)
        self._losses, self._last = [], now


def _print_model(model: Model, out: Path, as_json: bool) -> None:
    from spikevox_neuro.reporting.document import show
    from spikevox_neuro.reporting.summaries import conversion_summary

    if as_json:
        layers = [asdict(layer) for layer in model.layers]
        config = model.config.model_dump()
        options.print_json({"path": str(out), "config": config, **model.history, "layers": layers})
    else:
        show([*conversion_summary(model), f"Wrote {out}."])
