"""`run`: perplexity or accuracy, speed and traces."""

from pathlib import Path
from typing import Any

import click

from spikevox_neuro.cli import options
from spikevox_neuro.errors import InputError
from spikevox_neuro.pipeline.backends import open_backend
from spikevox_neuro.pipeline.run import score
from spikevox_neuro.pipeline.traces import TRACE_FILE
from spikevox_neuro.reporting.units import accuracy_words, extent, figure

_SHOWN_OUTPUTS = 20


@click.command()
@options.model
@options.network
@options.inputs
@options.backend
@options.stepwise
@click.option("--trace", type=options.NEW_FILE, help="Write logits and spikes to this HDF5 file.")
@options.device
@options.lava
@options.json
def run(
    backend: str | None, stepwise: bool, trace: Path | None, as_json: bool, **settings: Any
) -> None:
    """Measure speed, with perplexity on text or accuracy on labelled --inputs."""
    model, lines, _ = options.opened(settings)
    options.check_outputs("trace", TRACE_FILE)
    if lines is None:
        if not model.reads_tokens:
            raise InputError("Give the samples to run, with --inputs.")
        raise InputError("Give the tokens to run, with --text or --ids, or else --inputs.")
    with open_backend(model, backend, **settings) as running:
        result = score(model, running, lines, stepwise, trace)
    if as_json:
        options.print_json(result)
        return
    scored = f"perplexity {figure(result.perplexity)}, " if result.perplexity else ""
    if result.accuracy is not None:
        scored = f"{accuracy_words(result.accuracy, result.labelled, result.undecided)}, "
    unit, samples = ("token", None) if model.reads_tokens else ("step", result.sequences)
    click.echo(
        f"{extent(result.tokens, samples)} on {result.backend}: {scored}"
        f"{figure(result.tokens_per_s)} {unit}s/s (measured)."
    )
    if totals := result.output_totals:
        shown = " ".join(f"{total:.6g}" for total in totals[:_SHOWN_OUTPUTS])
        click.echo(f"Each output's total: {shown}{' …' * (len(totals) > _SHOWN_OUTPUTS)}")
